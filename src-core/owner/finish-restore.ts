import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Paths } from "../ipc/paths.ts";
import { DEFAULT_POLICY_TEXT } from "../policy/schema.ts";
import { moveFile } from "../system/busy-file.ts";
import { rewriteUserFile, syncFile, syncFolder } from "../system/files.ts";
import { removeTree } from "../system/remove.ts";

/** Where the parts of a restore lie in its folder, until a core that starts moves them into place. */
export function stagedIn(folder: string): Record<"ledger" | "config" | "fleet" | "before", string> {
  const [ledger, config, fleet] = [join(folder, "ledger.db"), join(folder, "config.json"), join(folder, "fleet.url")];
  return { ledger, config, fleet, before: join(folder, "before") };
}

/** False if the owner has written a config.json of their own, which a restore leaves as it is. */
export function mayTakePolicy({ config }: Paths): boolean {
  return !existsSync(config) || readFileSync(config, "utf8") === DEFAULT_POLICY_TEXT;
}

/**
 * Puts a restore that has been decided in place. The caller holds the lock, and has no ledger open. Each step can be done
 * again, so after a kill the next core finishes it. The ledger that was here is moved aside.
 */
export async function finishRestore(paths: Paths): Promise<void> {
  removeTree(paths.scratch);
  if (!existsSync(paths.restoring)) return;
  const staged = stagedIn(paths.restoring);
  if (existsSync(staged.ledger)) {
    if (existsSync(staged.config) && mayTakePolicy(paths)) {
      rewriteUserFile(paths.config, readFileSync(staged.config, "utf8"));
      await syncFile(paths.config);
      await syncFolder(paths.dataDir);
    }
    if (existsSync(staged.fleet) && !existsSync(paths.fleet)) moveFile(staged.fleet, paths.fleet);
    mkdirSync(staged.before, { recursive: true, mode: 0o700 });
    for (const old of [paths.ledger, `${paths.ledger}-wal`, `${paths.ledger}-shm`, paths.anchor, paths.content])
      if (existsSync(old)) moveFile(old, join(staged.before, basename(old)));
    // The old write-ahead log must be gone for good, or SQLite would apply it to the new file.
    await syncFolder(paths.private);
    moveFile(staged.ledger, paths.ledger);
    await syncFolder(paths.private);
  }
  if (existsSync(staged.before)) moveFile(staged.before, join(paths.private, `before-restore-${Date.now()}`));
  removeTree(paths.restoring);
}
