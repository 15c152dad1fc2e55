import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Paths } from "../ipc/paths.ts";
import type { RecoveryMethods, RecoverySaved } from "../ipc/recovery-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { RecoveryNote } from "../ledger/recovery-note.ts";
import { versionOf } from "../policy/parse-policy.ts";
import type { Chain } from "../rails/reconciler.ts";
import type { Clock } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import { editJsonText } from "../system/json-text.ts";
import { writeNewFile } from "../system/new-file.ts";
import { RECOVERY_FORMAT } from "../wallet/recovery/contents.ts";
import { recoveryWorker } from "../wallet/recovery/worker.ts";
import type { Wallet } from "../wallet/wallet.ts";
import { mergeEdits } from "./merge-edits.ts";
import type { Passphrase } from "./passphrase.ts";
import { withScratch } from "./recovery-scratch.ts";

interface Saving {
  paths: Paths;
  clock: Clock;
  ledger: Ledger;
  wallet: Wallet;
  passphrase: Passphrase;
  reconciler: Chain;
}

/** The accepted policy, as it will be once the owner has turned that network on too. */
function policyToSave(ledger: Ledger, turningOn: string | undefined): { policy: string | null; networks: string[] } {
  const accepted = ledger.settings.get("acceptedPolicy");
  if (accepted === undefined) return { policy: null, networks: [] };
  let saved = versionOf(accepted);
  if (turningOn !== undefined && !saved.policy.networks.has(turningOn))
    saved = versionOf(editJsonText(accepted, mergeEdits(saved, [{ path: ["networks", turningOn], value: {} }], false)));
  return { policy: saved.text, networks: [...saved.policy.networks.keys()] };
}

/** Writes the keys, the policy and the ledger to one file, under the owner's passphrase. */
export async function saveRecoveryFile(
  core: Saving,
  { path, passphrase, turningOn }: Parameters<RecoveryMethods["saveRecoveryFile"]>[0],
): Promise<RecoverySaved> {
  const { paths, clock, ledger, wallet } = core;
  // Read first, so that a change during the save leaves the file stale.
  const change = ledger.settings.get("recoveryChange") ?? null;
  const fleetMember = ledger.settings.get("fleetMember");
  await core.passphrase.require(passphrase);
  const { missingKeys, ...keys } = await wallet.keysToRecover();
  const { policy, networks } = policyToSave(ledger, turningOn);
  // A restore tells what has left from the last reading of each network, and a new wallet or network has none yet.
  await Promise.all(
    networks.map((network) => {
      const account = wallet.accountOn(network);
      return account && core.reconciler.refresh(network, account);
    }),
  );
  const note: RecoveryNote = { savedTs: clock.now(), wallet: keys.wallet, networks, change, fleetMember };
  const contents = {
    purserRecovery: RECOVERY_FORMAT,
    savedTs: note.savedTs,
    ...keys,
    policy,
    fleetUrl: existsSync(paths.fleet) ? readFileSync(paths.fleet, "utf8") : null,
  } as const;
  await ledger.durable();
  await withScratch(paths, (folder) =>
    writeNewFile(path, async (draft) => {
      const copy = join(folder, "ledger.db");
      await recoveryWorker.run("save", { path: draft, copy, ledger: paths.ledger, passphrase, contents });
      if (wallet.address !== keys.wallet)
        throw new UserError("The wallet was replaced while the file was being written. Save it again.");
    }),
  );
  ledger.transaction(() => {
    ledger.settings.set("recoveryFile", JSON.stringify(note));
    ledger.settings.set("keyBackedUp", keys.wallet);
    ledger.noteOwner("back_up_key", keys.wallet);
  });
  return { hasKey: keys.key !== null, missingKeys };
}
