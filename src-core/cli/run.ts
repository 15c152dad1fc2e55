import { constants } from "node:os";
import { type Command, InvalidArgumentError } from "commander";
import type { RunSpending } from "../ipc/agent-methods.ts";
import { dollars } from "../ipc/display.ts";
import { runNoteOf } from "../ipc/run-environment.ts";
import { type HostPattern, parseHostPattern } from "../policy/hosts.ts";
import { codeOf } from "../system/errors.ts";
import { warn } from "./output.ts";
import { collect, parseUsd } from "./request-flags.ts";

interface Options {
  agent?: string;
  maxUsd?: number;
  budget?: number;
  host?: HostPattern[];
  cacert?: string[];
}

/** A shell stops a loop on Ctrl-C only if its command really died of the signal. */
const RAISED_AGAIN = ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"];

const UNUSED =
  "No request came through Purser's proxy. A program that ignores the proxy or its certificate can pay through /pay/URL: see `purser serve --help`.";

/** A script that sets a limit and passes its own arguments on keeps that limit. */
function lowerLimit(text: string, earlier = Infinity): number {
  return Math.min(parseUsd(text), earlier);
}

function addHost(text: string, earlier: HostPattern[] = []): HostPattern[] {
  const pattern = parseHostPattern(text);
  if (pattern) return [...earlier, pattern];
  throw new InvalidArgumentError("Give one host, like api.example.com, *.example.com or localhost:8080.");
}

function describeSpending(spent: RunSpending | undefined): string {
  if (!spent) return "Purser's core could not say what this run spent. See `purser receipts`.";
  const { usd, testUsd, payments } = spent;
  const amounts = [
    ...(usd > 0 || testUsd === 0 ? [dollars(usd)] : []),
    ...(testUsd > 0 ? [`${dollars(testUsd)} of test money`] : []),
  ];
  return `Purser spent ${amounts.join(" and ")} in ${payments} payment${payments === 1 ? "" : "s"}.`;
}

async function run(
  command: string[],
  { agent, maxUsd, budget, host, cacert = [] }: Options,
  self: Command,
): Promise<void> {
  // PowerShell removes `--`, so it is not required. But without it, a limit that comes too late would be lost unnoticed.
  const late = self.options.find(({ long }) => command.some((word) => word.split("=")[0] === long));
  if (late && process.argv.at(-command.length - 1) !== "--")
    self.error(
      `${late.long} could be Purser's or the command's. Put \`--\` before the command, and Purser's own options before that. In PowerShell, write it as '--'.`,
    );
  // The policy may hold that name to a budget or a pause.
  const outer = runNoteOf(process.env)?.runs[0]?.agent;
  const named = outer ?? process.env.PURSER_AGENT?.trim();
  if (agent && named && agent !== named)
    self.error(
      `${outer ? "An outer `purser run`" : "PURSER_AGENT"} makes this the agent ${named}, which --agent cannot change.`,
    );
  const { runPaying } = await import("../proxy/run.ts");
  const refusals = new Map<string, number>();
  try {
    const { ending, spent, usedProxy } = await runPaying(command, {
      agent,
      maxUsd,
      budgetUsd: budget,
      hosts: host ?? true,
      rootFiles: cacert,
      onApproval: (url) => warn(`Waiting for the owner's approval in the Purser tray, to pay ${new URL(url).host}.`),
      onRefusal({ code, message }) {
        // Many programs hide why a connection was refused.
        if (code.startsWith("host_") && !refusals.has(code)) warn(message);
        refusals.set(code, (refusals.get(code) ?? 0) + 1);
      },
    });
    // The command may have left its last line unfinished.
    if (process.stderr.isTTY) warn("");
    if (!usedProxy && spent?.payments === 0) warn(UNUSED);
    const refused = [...refusals].map(([code, count]) => `${count} ${code}`).join(", ");
    warn(`${describeSpending(spent)}${refused && ` Not served: ${refused}.`}`);
    process.exitCode = ending.signal ? 128 + constants.signals[ending.signal] : ending.code;
    if (ending.signal && RAISED_AGAIN.includes(ending.signal)) process.kill(process.pid, ending.signal);
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).syscall?.startsWith("spawn")) throw error;
    const isMissing = codeOf(error) === "ENOENT";
    warn(`${command[0]} ${isMissing ? "was not found" : `cannot be run (${codeOf(error)})`}.`);
    process.exitCode = isMissing ? 127 : 126;
  }
}

export function addRun(program: Command): void {
  const command = program
    .command("run")
    .description("run a program behind a proxy that pays the 402s that it meets")
    .usage("[options] -- <command...>")
    .argument("<command...>")
    .option("--budget <dollars>", "the most for the whole run", lowerLimit)
    .option("--max-usd <dollars>", "refuse a higher price", lowerLimit)
    .option("--agent <name>", 'the name that receipts show; PURSER_AGENT or "run" unless given')
    .option("--host <host>", "open up and pay only this host's connections; may be repeated", addHost)
    .option("--cacert <file>", "trust the roots in this PEM file too; may be repeated", collect)
    .addHelpText(
      "after",
      "\nIt exits as the command does.\n\nExamples:\n  purser run -- curl https://api.example.com/report\n  purser run --budget 0.50 --host api.example.com -- python research.py",
    )
    .action(run);
  // Commander allows this only once the program's own options are positional.
  program.hook("preSubcommand", () => void command.passThroughOptions());
}
