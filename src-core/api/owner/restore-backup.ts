import { join } from "node:path";
import * as z from "zod";
import type { RestoreOutcome } from "../../ipc/recovery-methods.ts";
import { RESTORE_HINT } from "../../ledger/errors.ts";
import { restore } from "../../owner/restore.ts";
import { readText } from "../../system/files.ts";
import { Keychain } from "../../wallet/keychain.ts";
import { KeychainProgram } from "../../wallet/keychain-program.ts";
import { kindOfBackup } from "../../wallet/recovery/file-kind.ts";
import { type BrokenCore, type Core, working } from "../core.ts";

const restoreRequest = z.object({
  path: z.string(),
  passphrase: z.string(),
  keyFile: z.string().optional(),
  clientKey: z.string().optional(),
});

/** For this machine's tray and the command line. */
export async function restoreBackup(core: Core | BrokenCore, params: unknown): Promise<RestoreOutcome> {
  const request = restoreRequest.parse(params);
  if (kindOfBackup(request.path) === "key") {
    const { wallet } = working(core);
    await wallet.import(readText(request.path), { mayReplace: false });
    return { wallet: wallet.view.address, keyIn: "keychain", notes: [] };
  }
  // A ledger that is only from a newer Purser, or on a full disk, is better than any backup of it.
  const isLost = "fault" in core && core.fault.message.includes(RESTORE_HINT);
  const present = isLost ? undefined : working(core);
  const keychain = new Keychain(
    join(import.meta.dirname, "keychain-helper.js"),
    () => core.desktop.environment(),
    new KeychainProgram(core.paths.keychainProgram),
  );
  return restore({ paths: core.paths, keychain, present }, request);
}
