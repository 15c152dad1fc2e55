import { writeFileSync } from "node:fs";
import { getAddress } from "viem";
import type { Paths } from "../ipc/paths.ts";
import type { RestoreOutcome, RestoreRequest } from "../ipc/recovery-methods.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { RecoveryNote } from "../ledger/recovery-note.ts";
import type { Restoration } from "../ledger/restoration.ts";
import { type CopyFacts, changeCopy } from "../ledger/restored-copy.ts";
import { type Address, networkOf, usesSecondKey } from "../money/catalog.ts";
import { dropMasks } from "../policy/mask-urls.ts";
import { parsePolicy, versionOf } from "../policy/parse-policy.ts";
import { moveFile } from "../system/busy-file.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { syncFile, syncFolder } from "../system/files.ts";
import type { Keychain } from "../wallet/keychain.ts";
import { knownWallets, nameWallets } from "../wallet/own-wallet.ts";
import type { Contents } from "../wallet/recovery/contents.ts";
import { kindOfBackup } from "../wallet/recovery/file-kind.ts";
import { placeKeys } from "../wallet/recovery/place-keys.ts";
import { recoveryWorker } from "../wallet/recovery/worker.ts";
import type { Controls } from "./controls.ts";
import { mayTakePolicy, stagedIn } from "./finish-restore.ts";
import type { Passphrase } from "./passphrase.ts";
import { withScratch } from "./recovery-scratch.ts";

export interface Restoring {
  paths: Paths;
  keychain: Keychain;
  /** Absent where the ledger is lost or damaged. */
  present?: { ledger: Ledger; passphrase: Passphrase; controls: Controls };
}

type Opened = CopyFacts & { contents?: Contents };

const ELSEWHERE = "A restore overwrites nothing, so it needs an empty data directory: name one in PURSER_DATA_DIR.";
const KEPT_CONFIG =
  "config.json was here already, and is left as it is. Where it differs from the restored policy, that is an edit to accept or reject.";
const LOST_URL_KEYS =
  "A plain backup does not hold the keys in the policy's URLs, so put those of your endpoints and notices back in config.json.";

function refuseIfUsed(ledger: Ledger): void {
  const paid = "SELECT 1 FROM open_payments UNION ALL SELECT 1 FROM closed_payments LIMIT 1";
  const moved = "SELECT 1 FROM records WHERE tag IN ('withdrawal', 'replacement') LIMIT 1";
  const reserved = "SELECT 1 FROM records WHERE tag = 'reserve' LIMIT 1";
  if (ledger.settings.get("restored") || [paid, moved, reserved].some((query) => ledger.sql.value(query)))
    throw new UserError(`This data directory is in use, with a ledger of its own. ${ELSEWHERE}`);
}

/** As `knownWallets` reads them from an open ledger. */
function walletsOf({ settings, contents }: Opened): Address[] {
  const own = contents?.wallet ?? settings.keychainWallet ?? settings.ownWallet;
  const watched = Object.keys(settings).flatMap((key) => /^cursor \S+ (0x[0-9a-f]{40})$/.exec(key)?.[1] ?? []);
  return (own ? [own] : [...new Set(watched)]) as Address[];
}

function refuseIfAnother(ledger: Ledger, opened: Opened): void {
  const [here, theirs] = [knownWallets(ledger), walletsOf(opened)];
  const retired = opened.contents?.retired.map(({ wallet }) => wallet) ?? [];
  if (here.some((wallet) => ![...theirs, ...retired].includes(wallet)))
    throw new UserError(
      `This data directory pays from ${nameWallets(here)}, and the file's wallet is ${nameWallets(theirs) || "unknown"}. ${ELSEWHERE}`,
    );
}

/** The accepted policy as it is to be restored, and what the owner has to know of it. */
function policyOf(
  { settings, contents }: Opened,
  paths: Paths,
): { text: string | undefined; networks: string[]; notes: string[] } {
  const saved = contents?.policy ?? settings.acceptedPolicy;
  if (saved === undefined) return { text: saved, networks: [], notes: [] };
  const { policy } = versionOf(saved, parsePolicy(saved, "The file's policy, at"));
  const networks = [...policy.networks.keys()];
  if (!mayTakePolicy(paths)) return { text: saved, networks, notes: [KEPT_CONFIG] };
  const text = dropMasks(saved);
  return { text, networks, notes: text === saved ? [] : [LOST_URL_KEYS] };
}

/** What has left is told from the backup's last reading of a network, so without one nothing can be. */
function unwatchedNotes({ settings }: Opened, networks: string[], wallet = ""): string[] {
  const isWatched = (id: string): boolean =>
    Object.keys(settings).some((key) => key.startsWith(`cursor ${id} ${usesSecondKey(id) ? "" : wallet}`));
  return networks
    .filter((id) => !isWatched(id))
    .map(
      (id) =>
        `${networkOf(id).name} had not been read when the file was saved, so Purser cannot list what has left there.`,
    );
}

/** Makes a whole restore ready in `folder`. Of what is outside it, only keys are added. */
async function stage(core: Restoring, request: RestoreRequest, folder: string): Promise<[RestoreOutcome, Opened]> {
  const [{ paths, keychain, present }, staged] = [core, stagedIn(folder)];
  const passphrase = kindOfBackup(request.path) === "recovery" ? request.passphrase : undefined;
  if (passphrase === "") throw new UserError("A recovery file needs its passphrase, and none was given.");
  const opened = await recoveryWorker.run("open", { path: request.path, copy: staged.ledger, passphrase });
  const { settings, contents, seq } = opened;
  if (present) {
    refuseIfAnother(present.ledger, opened);
    // Whoever has the key of the wallet here is its owner. Anyone else could bring a passphrase and a policy of their own.
    const hasKey = contents?.key && knownWallets(present.ledger).includes(contents.wallet);
    if (!hasKey) await present.passphrase.requireIfSet(request.passphrase);
  }
  const policy = policyOf(opened, paths);
  const { wallet, keyIn } = await placeKeys({
    ...{ keychain, keyFile: request.keyFile, clientKey: request.clientKey, retiredKeys: paths.retiredKeys },
    ...{ ledgerId: settings.ledgerId as string, wallets: walletsOf(opened), keys: contents },
  });
  const savedTs = contents?.savedTs ?? null;
  const restored: Restoration = { savedTs, at: Date.now(), seq, countedSeq: seq, isResumed: false };
  const note: RecoveryNote | undefined = contents && {
    savedTs: contents.savedTs,
    wallet: contents.wallet,
    networks: policy.networks,
    change: settings.recoveryChange ?? null,
    fleetMember: settings.fleetMember,
  };
  const here = present?.ledger.settings;
  changeCopy(staged.ledger, {
    paused: "yes",
    isBackup: "1",
    restored: JSON.stringify(restored),
    acceptedPolicy: policy.text,
    ownWallet: wallet,
    keychainWallet: keyIn === "keychain" ? wallet : undefined,
    passphrase: (contents ? undefined : here?.get("passphrase")) ?? settings.passphrase,
    passphraseGuesses: undefined,
    pairedTrays: here?.get("pairedTrays"),
    trayHasConnected: here ? here.get("trayHasConnected") : settings.trayHasConnected,
    ...(note && { recoveryFile: JSON.stringify(note), keyBackedUp: note.wallet }),
  });
  if (policy.text !== undefined) writeFileSync(staged.config, policy.text, { mode: 0o600, flush: true });
  if (contents?.fleetUrl) writeFileSync(staged.fleet, contents.fleetUrl, { mode: 0o600, flush: true });
  await syncFile(staged.ledger);
  await syncFolder(folder);
  const notes = [...policy.notes, ...unwatchedNotes(opened, policy.networks, wallet)];
  return [{ wallet: wallet ? getAddress(wallet) : null, keyIn, notes }, opened];
}

/**
 * Restores a recovery file or a plain backup. One rename decides it: before that the data directory is as it was, and
 * after it this core stops, and `finishRestore` does the rest as the next one starts.
 */
export async function restore(core: Restoring, request: RestoreRequest): Promise<RestoreOutcome> {
  const { paths, present } = core;
  if (present) refuseIfUsed(present.ledger);
  const outcome = await withScratch(paths, async (folder) => {
    try {
      const [ready, opened] = await stage(core, request, folder);
      // An agent may have paid, or a wallet have been made, while the file was being read.
      if (present) refuseIfUsed(present.ledger);
      if (present) refuseIfAnother(present.ledger, opened);
      moveFile(folder, paths.restoring);
      return ready;
    } catch (error) {
      if (!(error instanceof UserError) && !codeOf(error)) throw error;
      const cause = error instanceof UserError ? error.message : `The restore failed (${codeOf(error)}).`;
      throw new UserError(cause.includes("Nothing was changed") ? cause : `${cause} Nothing was changed.`);
    }
  });
  await Promise.all([present?.controls.pause(), syncFolder(paths.private)]);
  return outcome;
}
