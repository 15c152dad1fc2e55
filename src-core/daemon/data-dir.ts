import { chmodSync, closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import type { Paths } from "../ipc/paths.ts";
import { type Lock, takeLock } from "../ledger/lock.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { downloadsMode, isSharedWithGroup } from "../system/platform.ts";
import { nodeProblem } from "../system/supported-node.mjs";

/** Makes the directory if need be, and locks it. Undefined if another core has it. */
export function claimDataDir(paths: Paths): Lock | undefined {
  // The lock is the first use of SQLite, and the library gets here without the commands' own check.
  const tooOld = nodeProblem();
  if (tooOld) throw new UserError(tooOld);
  try {
    for (const folder of [paths.private, paths.agent]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    chmodSync(paths.private, 0o700);
    const mode = downloadsMode(isSharedWithGroup(paths.agent));
    mkdirSync(paths.downloads, { recursive: true, mode });
    // Only if need be: a chmod by someone outside the folder's group drops the bit that passes that group on.
    if ((statSync(paths.downloads).mode & 0o777) !== mode) chmodSync(paths.downloads, 0o2000 | mode);
    // Only if it is new: closing any handle to a file drops this process's locks on it.
    if (!existsSync(paths.lock)) closeSync(openSync(paths.lock, "a", 0o600));
  } catch (error) {
    const isDenied = codeOf(error) === "EACCES" || codeOf(error) === "EPERM";
    const hint = isDenied ? " If it is another user's, they have to start the core." : "";
    throw new UserError(`The data directory ${paths.dataDir} cannot be used (${codeOf(error)}).${hint}`);
  }
  return takeLock(paths.lock);
}
