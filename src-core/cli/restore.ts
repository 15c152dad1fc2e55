import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { keyFileOf, walletOf } from "../ipc/environment.ts";
import { readKeyText } from "../ipc/key-text.ts";
import type { Link } from "../ipc/link.ts";
import { adviceOn, placeOf } from "../ipc/outflow-words.ts";
import { COUNTS_AS_SPENT, FORGOTTEN, type RestoredView, type RestoreOutcome } from "../ipc/recovery-methods.ts";
import { UserError } from "../system/errors.ts";
import { readText } from "../system/files.ts";
import { POLL_BUSY_MS, RESTORE_LOOK_MS } from "../system/limits.ts";
import { kindOfBackup } from "../wallet/recovery/file-kind.ts";
import { type OwnerCall, withOwner } from "./core-link.ts";
import { requestLoosening } from "./loosen.ts";
import { confirm, progressLine, say, time } from "./output.ts";
import { askPassphrase, type PassphraseOption, readPassphrase, withPassphraseOption } from "./passphrase.ts";
import { storeKey } from "./wallet.ts";

interface RestoreOptions extends PassphraseOption {
  keyFile?: string;
  yes?: boolean;
}

function describeKey({ wallet, keyIn }: RestoreOutcome, keyFile: string | undefined): string {
  const name = wallet ?? "the wallet";
  return {
    keychain: `The key of ${name} is in the keychain.`,
    key_file: `The key of ${name} is in ${keyFile}. To pay from it, export PURSER_KEY_FILE with that path.`,
    client: `The key of ${name} is the one in PURSER_PRIVATE_KEY.`,
    missing: `The key of ${name} is not in the file, and was not found here. Run \`purser wallet import\`, or name the wallet as you did before, for example in PURSER_KEY_FILE.`,
  }[keyIn];
}

export function describeLeft({ savedTs, left, isLooking, unread }: RestoredView): string[] {
  const since = savedTs === null ? "since the backup was made" : `since ${time(savedTs)}, when the file was saved`;
  return [
    left.length > 0
      ? `This has left ${placeOf(left)} ${since}:`
      : `So far nothing is seen to have left the wallet ${since}.`,
    ...left.map((one) => `  ${one.amount} ${one.symbol} ${one.to ? `to ${one.to}` : `from ${placeOf([one])}`}`),
    ...(isLooking ? ["The newest blocks are still being read. `purser status` shows what turns up."] : []),
    ...(unread.length > 0 ? [`Not read in full: ${unread.join(", ")}. \`purser status\` shows what turns up.`] : []),
    ...(left.length > 0 ? [COUNTS_AS_SPENT] : []),
  ];
}

async function look(call: OwnerCall): Promise<RestoredView | null> {
  const progress = progressLine();
  for (const giveUpAt = performance.now() + RESTORE_LOOK_MS; ; await sleep(POLL_BUSY_MS)) {
    progress.show("Looking for what has left the wallet…");
    await call("status", { readBalances: true });
    const { restored } = (await call("state")).recovery;
    if (restored?.isLooking && performance.now() < giveUpAt) continue;
    progress.clear();
    return restored;
  }
}

/** Only a person can recognise a payment, so `--yes` never clears what may be a theft. */
async function review(call: OwnerCall, options: RestoreOptions, passphrase: string): Promise<void> {
  const restored = await look(call);
  // The core is still bringing the ledger of an old backup up to date.
  if (!restored) return say("`purser status` will show what has left the wallet since the backup was made.");
  say(...describeLeft(restored));
  if (restored.left.length === 0) return;
  if (
    !options.yes &&
    process.stdin.isTTY &&
    (await confirm("Was all of it spent or withdrawn by you or your agents?"))
  ) {
    const loosening = { action: "clear_outflows" } as const;
    const outcome = await (passphrase
      ? call("request", { loosening, passphrase })
      : requestLoosening(call, loosening, options));
    if (outcome === "done") return say("It counts as spent today.");
  }
  say(
    `If it was yours, run \`purser clear-outflows\`. If not, ${adviceOn(restored.left, "run `purser wallet replace`")}`,
  );
}

async function restore(file: string, options: RestoreOptions): Promise<void> {
  const path = resolve(file);
  const kind = kindOfBackup(path);
  if (kind === "key") return say(...(await storeKey(readKeyText(readText(path), path), options.keyFile)).lines);
  const keyFile = options.keyFile === undefined ? keyFileOf(process.env) : resolve(options.keyFile);
  const claim = keyFile === undefined ? walletOf(process.env) : undefined;
  if (!options.yes && process.stdin.isTTY && !(await confirm(`${FORGOTTEN} Restore it?`)))
    throw new UserError("Nothing was changed.");

  const putInPlace = async (call: OwnerCall, link: Link): Promise<{ passphrase: string; outcome: RestoreOutcome }> => {
    const passphrase = await (kind === "recovery"
      ? readPassphrase(options, "The file's passphrase")
      : askPassphrase(call, options));
    const clientKey = claim?.kind === "key" ? claim.key : undefined;
    const outcome = await call("restore", { path, passphrase, keyFile, clientKey });
    await link.closed;
    return { passphrase, outcome };
  };
  // It names no wallet, or the core would take that for its own before the file is read.
  const { passphrase, outcome } = await withOwner(putInPlace, {}, {});
  const report = async (call: OwnerCall): Promise<void> => {
    const isKnown = outcome.keyIn !== "missing" || claim !== undefined;
    say("The ledger and the policy are restored.", ...outcome.notes, FORGOTTEN);
    if (!claim || outcome.keyIn !== "missing") say(describeKey(outcome, keyFile));
    if (isKnown) await review(call, options, passphrase);
    say("Payments are paused. Once the old machine has stopped paying, run `purser resume`.");
  };
  await withOwner(report, {}, keyFile ? { PURSER_KEY_FILE: keyFile } : process.env);
}

export function addRestore(program: Command): void {
  withPassphraseOption(program.command("restore <file>"), "read the file's passphrase from this file")
    .description("bring back a recovery file, a backup of the ledger or a key; it overwrites nothing")
    .option("--key-file <file>", "keep the key in this file, not in the keychain; one that exists is read")
    .option("-y, --yes", "ask nothing")
    .action(restore);
}
