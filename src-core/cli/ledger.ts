import { resolve } from "node:path";
import type { Command } from "commander";
import type { VerificationView } from "../ipc/owner-methods.ts";
import { toJson } from "../system/inert.ts";
import { withOwner } from "./core-link.ts";
import { confirm, EXIT, type JsonOption, print, progressLine, say } from "./output.ts";
import { askPassphrase, type PassphraseOption, withPassphraseOption } from "./passphrase.ts";

function describeRecords({ fault, records, head }: VerificationView): string[] {
  if (fault) return [fault.message];
  const newest = head.seq > 0 ? [`The newest is ${head.hash}`] : [];
  return [`${records.toLocaleString("en-US")} records are intact.`, ...newest];
}

function describeChain({ chain }: VerificationView): string[] {
  if (!chain) return [];
  const agrees = `Every payment and withdrawal agrees with the chain. Payments compared: ${chain.compared}. Still open: ${chain.open}.`;
  return [...(chain.ok ? [agrees] : chain.differences), ...chain.seen];
}

async function saveRecoveryFile(path: string, options: PassphraseOption): Promise<void> {
  const { hasKey, missingKeys } = await withOwner(async (call) =>
    call("saveRecoveryFile", { path, passphrase: await askPassphrase(call, options) }),
  );
  say(
    `The recovery file is ${path}`,
    "It opens only with your passphrase. Keep it off this machine; `purser restore` reads it.",
    ...(hasKey ? [] : ["Purser does not hold this wallet's key, so the file has none. Keep its credentials too."]),
    ...missingKeys.map(
      (wallet) => `The key of the retired wallet ${wallet} cannot be read here, so the file lacks it.`,
    ),
  );
}

export function addLedger(program: Command): void {
  program
    .command("verify")
    .description("check that no record was edited, removed or reordered")
    .option("--chain", "also compare every payment and withdrawal with the chain")
    .option("--json", "print JSON")
    .action(async (options: JsonOption & { chain?: boolean }) => {
      const progress = progressLine();
      const verification = await withOwner((call) => call("verify", { chain: options.chain ?? false }), {
        progress: ({ network, done, total = 0 }) =>
          progress.show(`${network}: ${done.toLocaleString("en-US")} of ${total.toLocaleString("en-US")} blocks`),
      }).finally(progress.clear);
      print(verification, options, (view) => [...describeRecords(view), ...describeChain(view)]);
      if (!verification.ok) process.exitCode = EXIT.failed;
    });

  withPassphraseOption(program.command("backup <file>"))
    .description("write a consistent copy of the ledger, or with --with-keys a recovery file")
    .option("--with-keys", "add the keys and the policy, and encrypt it all with the owner's passphrase")
    .option("-y, --yes", "for scripts; nothing but the passphrase is ever asked")
    .action(async (file: string, options: PassphraseOption & { withKeys?: boolean }) => {
      if (options.withKeys) return saveRecoveryFile(resolve(file), options);
      await withOwner((call) => call("backup", { path: resolve(file) }));
      say(`The ledger is copied to ${resolve(file)}`, "It is not encrypted, and has no key. --with-keys does both.");
    });

  program
    .command("report <receipt>")
    .description("send the guard service a signed report of how a purchase went")
    .option("-y, --yes", "send it without asking")
    .action((id: string, { yes }: { yes?: boolean }) =>
      withOwner(async (call) => {
        const { url, report } = await call("outcomeReport", { id });
        say(`This would go to ${url}. It links the wallet to this URL.`, ...toJson(report, 2).split("\n"));
        if (!yes && !(await confirm("Send it?"))) return say("Nothing was sent.");
        await call("sendOutcomeReport");
        say("The report was sent.");
      }),
    );
}
