import { parseEnv } from "node:util";
import type { Command } from "commander";
import { agentpayEdits, agentpayKey, PINNED_MANDATE } from "../import/agentpay.ts";
import { dollars } from "../ipc/display.ts";
import { payfetchDirOf } from "../ipc/environment.ts";
import type { ImportReport, PolicyView } from "../ipc/owner-methods.ts";
import { readText } from "../system/files.ts";
import { withOwner } from "./core-link.ts";
import { loosen } from "./loosen.ts";
import { EXIT, type JsonOption, print, progressLine, say } from "./output.ts";
import { type PassphraseOption, withPassphraseOption } from "./passphrase.ts";
import { describeChanges } from "./policy.ts";
import { type KeyFileOption, storeKey } from "./wallet.ts";

function describeProposal(policy: PolicyView, thirdParties: string[]): string[] {
  const sent = thirdParties.length > 0 ? thirdParties : ["Nothing would be sent to a third party."];
  if (policy.changes.length === 0) return ["The policy needs no change.", ...sent];
  return [
    "",
    "The policy is proposed. What is stricter applies now, and the rest after `purser policy accept`.",
    ...describeChanges(policy),
    ...sent,
  ];
}

function describe(report: ImportReport, policy: PolicyView): string[] {
  const { receipts, alreadyThere, spentUsd, heldUsd, autoDenied } = report;
  return [
    `${receipts.toLocaleString("en-US")} receipts were imported${alreadyThere > 0 ? `, and ${alreadyThere.toLocaleString("en-US")} were already here` : ""}.`,
    `payfetch had spent ${dollars(spentUsd)} and was holding ${dollars(heldUsd)}. Both count against Purser's caps.`,
    ...(autoDenied.length > 0 ? [`Still blocked: ${autoDenied.join(", ")}.`] : []),
    ...report.integrity,
    ...report.problems.map((problem) => `! ${problem}`),
    ...describeProposal(policy, report.thirdParties),
  ];
}

function fromPayfetch(
  given: string | undefined,
  options: JsonOption & PassphraseOption & { skip?: boolean },
): Promise<void> {
  const progress = progressLine();
  const dir = payfetchDirOf(given === undefined ? process.env : { PAYFETCH_DATA_DIR: given });
  return withOwner(
    async (call) => {
      if (options.skip)
        return loosen(
          call,
          { action: "skip_import", dir },
          options,
          "payfetch's ledger is left out, and Purser's own policy and budget apply.",
        );
      const report = await call("importPayfetch", { dir });
      progress.clear();
      const { policy } = await call("state");
      print({ ...report, policyChanges: policy.changes }, options, () => describe(report, policy));
      if (!report.complete) process.exitCode = EXIT.failed;
    },
    { progress: ({ done }) => progress.show(`${done.toLocaleString("en-US")} receipts`) },
  );
}

async function fromAgentpay({ dotenv, keyFile }: KeyFileOption & { dotenv?: string }): Promise<void> {
  const environment = { ...process.env, ...(dotenv && parseEnv(readText(dotenv))) };
  const [edits, key] = [agentpayEdits(environment), agentpayKey(environment)];
  await withOwner(async (call) => {
    await call("proposePolicy", { edits });
    say(...describeProposal((await call("state")).policy, []), "");
  });
  if (environment.MANDATE?.trim() === "1")
    say(`Set PURSER_MANDATE=${PINNED_MANDATE} for each client, and for \`purser serve --http\`.`);
  say(...(key ? (await storeKey(key, keyFile)).lines : ["No wallet was found in PAYER_PK or WALLET_FILE."]));
}

export function addImport(program: Command): void {
  const command = program.command("import").description("bring in what payfetch or agentpay-proxy has");
  withPassphraseOption(command.command("payfetch [dir]"), "with --skip, read the owner's passphrase from this file")
    .description("receipts, spending, holds, blocked hosts and the policy; safe to repeat")
    .option("--skip", "go on without payfetch's limits and spending")
    .option("--json", "print JSON")
    .action(fromPayfetch);
  command
    .command("agentpay")
    .description("its limits and wallet, from the environment that it runs in")
    .option("--dotenv <file>", "also read variables from this file")
    .option("--key-file <file>", "keep the key in this new file, not in the keychain")
    .action(fromAgentpay);
}
