import type { Command } from "commander";
import { monthFiles } from "../import/payfetch-files.ts";
import { dollars } from "../ipc/display.ts";
import { clientSettingsOf, payfetchDirOf } from "../ipc/environment.ts";
import type { OwnerState } from "../ipc/owner-methods.ts";
import type { StatusView } from "../ipc/views.ts";
import { withAgent } from "../library/connection.ts";
import { FAUCET_URL, networkOf } from "../money/catalog.ts";
import { messageOf } from "../system/errors.ts";
import { MINUTE, SECOND } from "../system/limits.ts";
import { NEEDED_NODE } from "../system/supported-node.mjs";
import { VERSION } from "../system/version.ts";
import { NO_LIBRARY } from "../wallet/keychain.ts";
import { paths, withOwner } from "./core-link.ts";
import { EXIT, type JsonOption, print } from "./output.ts";

interface Check {
  name: string;
  /** A warning stops no payment by itself. */
  status: "ok" | "warn" | "fail";
  detail: string;
  fix?: string;
}

const ok = (name: string, detail: string): Check => ({ name, status: "ok", detail });
const warning = (name: string, detail: string, fix: string): Check => ({ name, status: "warn", detail, fix });
const failure = (name: string, detail: string, fix: string): Check => ({ name, status: "fail", detail, fix });

/** Further off than this, an authorization's five minutes begin to matter. */
const CLOCK_TOLERANCE_MS = MINUTE;

const FIXES: Readonly<Record<string, [name: string, fix: string]>> = {
  ledger_unavailable: [
    "ledger",
    "Free some disk space, or restore a backup as docs/reference/ledger.md describes. `purser verify` names any damage.",
  ],
  paused: ["pause", "Run `purser resume`. A fleet is resumed by its admin, with `purser fleet resume`."],
  clock_wrong: ["clock", "Turn on the system's automatic time. Payments resume by themselves."],
  fleet_unavailable: ["fleet", "Check the database and the network. Purser reconnects by itself."],
  hold_undecided: ["holds", "Add an endpoint that has the old blocks, or run `purser count-as-spent`."],
  unexplained_outflow: ["outflows", "`purser status` lists them. If they were yours, run `purser clear-outflows`."],
};

function checkWallet({ wallet }: OwnerState): Check {
  if (!wallet.address)
    return failure(
      "keychain",
      "There is no wallet.",
      "Run `purser wallet create`, or on a machine with no keychain `purser wallet create --key-file FILE`.",
    );
  if (wallet.problem?.startsWith(NO_LIBRARY))
    return failure("keychain", wallet.problem, "Install that library, and run `purser doctor` again.");
  if (wallet.problem)
    return failure("keychain", wallet.problem, "Unlock the keychain, by logging in to the desktop or opening its app.");
  return ok(
    "keychain",
    wallet.source === "keychain"
      ? `It holds ${wallet.address}.`
      : `It is not needed: ${wallet.address} comes from ${wallet.source?.replace("_", " ")}.`,
  );
}

function checkPassphrase({ hasPassphrase }: OwnerState, trayHasConnected: boolean): Check {
  if (hasPassphrase) return ok("passphrase", "It is set.");
  return warning(
    "passphrase",
    "None is set, so nothing can be loosened, paired or withdrawn at a terminal.",
    trayHasConnected
      ? "Set one in the app, under Wallet."
      : "The owner sets one, as docs/reference/passphrase.md describes.",
  );
}

function checkTray({ pairedTrays }: OwnerState, { refusesAboveThreshold }: StatusView, isOpenHere: boolean): Check {
  const remote = pairedTrays.find(({ connected }) => connected);
  if (isOpenHere || remote) return ok("tray", isOpenHere ? "It is open." : `The one on ${remote?.name} is connected.`);
  if (refusesAboveThreshold) return ok("tray", "It is not needed: the policy refuses instead of asking.");
  return warning(
    "tray",
    "It is not open, so payments above the threshold wait.",
    pairedTrays[0]
      ? `Open the Purser app on ${pairedTrays[0].name}.`
      : "Run `purser tray` on a desktop, or `purser tray --remote user@host` on another machine's.",
  );
}

function checkPolicy({ policy }: OwnerState): Check {
  if (policy.problem)
    return failure("policy", policy.problem, `Edit ${policy.path}; \`purser policy check\` checks it again.`);
  if (policy.changes.length > 0)
    return warning("policy", "config.json has an edit that is not accepted.", "Run `purser policy accept`.");
  return ok("policy", `${policy.path} is valid and accepted.`);
}

function checkNotices({ policy, notices: { failure: cause, deliveredTs } }: OwnerState): Check[] {
  const url = policy.accepted?.notify.url;
  if (!url) return [];
  const fix = "Purser keeps trying. `purser notify test` tries now.";
  if (cause) return [warning("notices", `The last one was not delivered: ${cause}`, fix)];
  const last =
    deliveredTs === null ? "None has been sent yet" : `The last went at ${new Date(deliveredTs).toISOString()}`;
  return [ok("notices", `They go to ${url}. ${last}.`)];
}

function checkNetworks({ networks, balances, problems, wallet }: StatusView): Check[] {
  return networks.flatMap(({ id, name, test, readable, blockTs, address }) => {
    if (!wallet) return warning("rpc", `${name} is not read until there is a wallet.`, "Make a wallet first.");
    if (!address)
      return warning("rpc", `The wallet has no account on ${name}.`, "Use a wallet whose key Purser holds.");
    if (!readable) {
      const detail =
        problems.find(({ code, message }) => code === "chain_unreadable" && message.startsWith(`${name} `))?.message ??
        `${name} did not answer in time.`;
      return failure("rpc", detail, `Set networks."${id}".rpcUrl to an endpoint that works, or to a list of them.`);
    }
    const worth = balances
      .filter(({ network }) => network === id)
      .reduce((all, { balanceUsd, drawableUsd = 0 }) => all + (balanceUsd ?? 0) + drawableUsd, 0);
    const skew = Date.now() - (blockTs ?? 0);
    const offBy = `This machine's clock is ${Math.round(Math.abs(skew) / SECOND)} s ${skew > 0 ? "ahead of" : "behind"} ${name}'s newest block.`;
    return [
      ok("rpc", `${name} can be read.`),
      worth > 0
        ? ok("balance", `${dollars(worth)} on ${name}.`)
        : warning(
            "balance",
            `The wallet is empty on ${name}.`,
            test && networkOf(id).rail !== "tempo"
              ? `Get test USDC for ${address} at ${FAUCET_URL}`
              : `Send ${balances.find(({ network }) => network === id)?.symbol} on ${name} to ${address}`,
          ),
      Math.abs(skew) < CLOCK_TOLERANCE_MS
        ? ok("clock", `It agrees with ${name}.`)
        : warning(
            "clock",
            offBy,
            "Turn on the system's automatic time. If that is right, the endpoint is behind: use another.",
          ),
    ];
  });
}

async function checkClients(agents: string[]): Promise<Check[]> {
  const clients = (await import("../mcp-clients/connect.ts")).listClients(paths().dataDir, process.env);
  const configured = clients.filter(({ connected }) => connected).map(({ name }) => name);
  const detail = `Configured: ${configured.join(", ") || "none"}. Connected now: ${[...new Set(agents)].join(", ") || "none"}.`;
  return [
    configured.length + agents.length > 0
      ? ok("clients", detail)
      : warning(
          "clients",
          "No client is configured or connected.",
          "Run `purser connect CLIENT`; `purser connect --help` lists them.",
        ),
    ...clients
      .filter(({ stale }) => stale)
      .map(({ id, name }) =>
        failure("clients", `${name} starts a program that is no longer there.`, `Run \`purser connect ${id}\`.`),
      ),
    ...clients
      .filter(({ unattendedUnasked }) => unattendedUnasked)
      .map(({ id, name }) =>
        warning(
          "clients",
          `${name} sends requests through Purser without asking you, as an earlier Purser set it up to.`,
          `Run \`purser connect ${id}\` to have it ask, or add --unattended to keep it so.`,
        ),
      ),
  ];
}

function checkPayfetch(dir: string): Check[] {
  if (clientSettingsOf(process.env).payfetchDir === undefined && monthFiles(dir).length === 0) return [];
  const fix = "Run `purser import payfetch`, or `purser import payfetch --skip`.";
  return [warning("payfetch", `${dir} is not imported, so clients with PAYFETCH_ variables cannot pay.`, fix)];
}

async function checkCore(): Promise<Check[]> {
  // This waits for the keychain and the chain, which the owner's state does not.
  const status = await withAgent({}, "cli", (call) => call("status"));
  const faults = status.problems.flatMap(({ code, message }) =>
    FIXES[code] ? failure(FIXES[code][0], message, FIXES[code][1]) : [],
  );
  const core = ok("core", `Version ${VERSION}, in ${paths().dataDir}. Its log is ${paths().log}`);
  if (status.problems.some(({ code }) => code === "ledger_unavailable")) return [core, ...faults];
  const payfetchDir = payfetchDirOf(process.env);
  const { state, diagnosis } = await withOwner(async (call) => ({
    state: await call("state"),
    diagnosis: await call("diagnose", { payfetchDir }),
  }));
  return [
    core,
    ...faults,
    checkWallet(state),
    checkPassphrase(state, diagnosis.trayHasConnected),
    checkPolicy(state),
    ...(status.fleet?.reachable ? [ok("fleet", `This machine is its member ${status.fleet.member}.`)] : []),
    ...checkNotices(state),
    ...checkNetworks(status),
    checkTray(state, status, diagnosis.trayOpen),
    ...(await checkClients(diagnosis.agents.filter((agent) => agent !== "cli"))),
    ...(diagnosis.payfetchChosen ? [] : checkPayfetch(payfetchDir)),
  ];
}

export function addDoctor(program: Command): void {
  program
    .command("doctor")
    .description("check everything that a payment needs, and say how to put it right")
    .option("--json", "print JSON")
    .action(async (options: JsonOption) => {
      const rest = await checkCore().catch((error: unknown) => [
        failure("core", messageOf(error), `Put that right, and see ${paths().log} for more.`),
      ]);
      const checks = [ok("node", `Version ${process.versions.node}. Purser needs ${NEEDED_NODE}.`), ...rest];
      const report = { ok: checks.every(({ status }) => status !== "fail"), checks };
      print(report, options, () =>
        checks.flatMap(({ name, status, detail, fix }) => [
          `${status.padEnd(5)} ${name.padEnd(10)} ${detail}`,
          ...(fix ? [`${"".padEnd(16)} Fix: ${fix}`] : []),
        ]),
      );
      if (!report.ok) process.exitCode = EXIT.failed;
    });
}
