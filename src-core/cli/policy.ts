import { basename } from "node:path";
import type { Command } from "commander";
import type { PolicyView } from "../ipc/owner-methods.ts";
import { withAgent } from "../library/connection.ts";
import { parseHostPattern } from "../policy/hosts.ts";
import { UserError } from "../system/errors.ts";
import { toJson } from "../system/inert.ts";
import { paths, pausePayments, withOwner } from "./core-link.ts";
import { loosen, requestLoosening } from "./loosen.ts";
import { confirm, EXIT, type JsonOption, print, say, table } from "./output.ts";
import { type PassphraseOption, withPassphraseOption } from "./passphrase.ts";

export function describeChanges({ changes }: PolicyView): string[] {
  return table([
    ["KEY", "ACCEPTED", "IN THE FILE"],
    ...changes.map(({ key, before, after }) => [key, before ?? "(none)", after ?? "(none)"]),
  ]);
}

function describe(policy: PolicyView): string[] {
  const edit = [
    "",
    "config.json differs. A payment must pass both until `purser policy accept`.",
    ...describeChanges(policy),
  ];
  return [
    ...toJson(policy.accepted, 2).split("\n"),
    ...(policy.changes.length > 0 ? edit : []),
    ...(policy.problem ? ["", ...policy.problem.split("\n")] : []),
  ];
}

async function check(file: string | undefined, options: JsonOption): Promise<void> {
  const [{ readPolicyFile }, { showPolicy }] = await Promise.all([
    import("../owner/policy-store.ts"),
    import("../policy/show-policy.ts"),
  ]);
  // The core writes the first policy, so there is one to check.
  if (!file) await withOwner((call) => call("state"));
  const path = file ?? paths().config;
  const { parsed } = readPolicyFile(path, basename(path));
  const result =
    "problem" in parsed ? { ok: false, problem: parsed.problem } : { ok: true, policy: showPolicy(parsed.policy) };
  print(result, options, ({ problem }) => problem?.split("\n") ?? [`${path} is a valid policy.`]);
  if (!result.ok) process.exitCode = EXIT.failed;
}

function accept(options: PassphraseOption & { yes?: boolean }): Promise<void> {
  return withOwner(async (call) => {
    const { policy } = await call("state");
    if (policy.problem) throw new UserError(policy.problem);
    if (policy.changes.length === 0) return say("There is no edit to accept.");
    say(...describeChanges(policy));
    const asks = process.stdin.isTTY && !options.yes && options.passphraseFile === undefined;
    if (asks && !(await confirm("Accept this?"))) return say("Nothing was accepted.");
    await loosen(call, { action: "accept_policy", fileHash: policy.fileHash }, options, "The edit is accepted.");
  });
}

export function addPolicy(program: Command): void {
  const policy = program.command("policy").description("show, check or accept the spending policy");
  policy
    .command("show")
    .description("the accepted policy with its defaults, and any edit that is waiting")
    .option("--json", "print JSON")
    .action(async (options: JsonOption) => print((await withOwner((call) => call("state"))).policy, options, describe));
  policy
    .command("check [file]")
    .description("check config.json, or another file, and name any mistake")
    .option("--json", "print JSON")
    .action(check);
  withPassphraseOption(policy.command("accept"))
    .description("accept the edit in config.json")
    .option("-y, --yes", "ask only for the passphrase")
    .action(accept);

  // They ask nothing else, but a script may give every owner's command the same options.
  const loosening = (name: string): Command =>
    withPassphraseOption(program.command(name)).option("-y, --yes", "ask only for the passphrase");
  program
    .command("pause")
    .description("stop all signing at once")
    .action(async () => {
      await pausePayments();
      say("Payments are paused.");
    });
  loosening("resume")
    .description("let payments go on")
    .action((options: PassphraseOption) =>
      withOwner(async (call) =>
        (await call("state")).status.paused
          ? loosen(call, { action: "resume" }, options, "Payments are resumed.")
          : say("Payments are not paused."),
      ),
    );
  loosening("clear-outflows")
    .description("mark the money that left without a payment as seen")
    .action((options: PassphraseOption) =>
      withOwner(async (call) =>
        (await call("state")).status.problems.some(({ code }) => code === "unexplained_outflow")
          ? loosen(call, { action: "clear_outflows" }, options, "It is marked as seen.")
          : say("There is nothing to mark."),
      ),
    );
  loosening("count-as-spent")
    .description("end the holds that the chain has not decided, at their full amount")
    .action((options: PassphraseOption) =>
      withOwner(async (call) => {
        // Unlike the owner's state, an agent's status waits for a core that has just started to read the chain.
        const { problems } = await withAgent({}, "cli", (ask) => ask("status"));
        return problems.some(({ code }) => code === "hold_undecided")
          ? loosen(call, { action: "count_as_spent" }, options, "They are counted as spent.")
          : say("No hold is overdue.");
      }),
    );
  loosening("clear-autodeny <host>")
    .description("end the block or rest of a host that took payments and delivered nothing")
    .option("--json", "print JSON")
    .action((given: string, options: JsonOption & PassphraseOption) =>
      withOwner(async (call) => {
        const host = parseHostPattern(given)?.host ?? given;
        const { autoDenied, resting } = (await call("state")).status;
        const blocked = [...autoDenied, ...resting].some((entry) => entry.host === host);
        if (!blocked) return print({ host, cleared: false }, options, () => [`${host} is not blocked or resting.`]);
        if (!options.json)
          return loosen(call, { action: "clear_autodeny", host }, options, `${host} can be paid again.`);
        const cleared = (await requestLoosening(call, { action: "clear_autodeny", host }, options)) === "done";
        console.log(toJson({ host, cleared }, 2));
      }),
    );
}
