import { resolve } from "node:path";
import type { Command } from "commander";
import type { VerificationView } from "../ipc/owner-methods.ts";
import { toJson } from "../system/inert.ts";
import { withOwner } from "./core-link.ts";
import { confirm, EXIT, type JsonOption, print, progressLine, say } from "./output.ts";

function describe({ fault, records, head, chain }: VerificationView): string[] {
  const ledger = fault
    ? [fault.message]
    : [
        `${records.toLocaleString("en-US")} records are intact.`,
        ...(head.seq > 0 ? [`The newest is ${head.hash}`] : []),
      ];
  if (!chain) return ledger;
  return [
    ...ledger,
    ...(chain.ok
      ? [
          `Every payment and withdrawal agrees with the chain. Payments compared: ${chain.compared}. Still open: ${chain.open}.`,
        ]
      : chain.differences),
    ...chain.seen,
  ];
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
      print(verification, options, describe);
      if (!verification.ok) process.exitCode = EXIT.failed;
    });

  program
    .command("backup <file>")
    .description("write a consistent copy of the ledger; the key is not in it")
    .action(async (file: string) => {
      await withOwner((call) => call("backup", { path: resolve(file) }));
      say(`The ledger is copied to ${resolve(file)}`);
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
