import type { Command } from "commander";
import { dollars, otherAccounts, usedUsd } from "../ipc/display.ts";
import { placeOf } from "../ipc/outflow-words.ts";
import type { OwnerStatusView } from "../ipc/owner-methods.ts";
import type { OutflowView, TallyView } from "../ipc/views.ts";
import { onNetwork } from "../money/catalog.ts";
import { type Field, fieldTable, type JsonOption, print, time } from "./output.ts";
import { withReading } from "./reading.ts";

function tally({ spentUsd, heldUsd, remainingUsd, capUsd }: TallyView<number | null>): string {
  const held = heldUsd > 0 ? `, ${dollars(heldUsd)} held` : "";
  return `${dollars(spentUsd)} spent${held}${capUsd === null ? "" : `, ${dollars(remainingUsd ?? 0)} of ${dollars(capUsd)} left`}`;
}

function outflowRow(outflow: OutflowView): Field {
  const { ts, amount, symbol, network, to, txHash, source, seen } = outflow;
  const what = `${time(ts)}: ${amount} ${symbol} ${onNetwork(network)}`;
  const where = txHash ? `to ${to} in ${txHash}` : source ? `left ${placeOf([outflow])}` : "by the balance alone";
  if (seen) return ["Marked as seen", `${what} ${where}`];
  // The audit reads the wallet's transfers, and none of the reserve's.
  const lookUp = source
    ? "a block explorer shows its transaction"
    : "`purser verify --chain` looks for its transaction";
  return ["No receipt", `${what} ${where}${txHash ? "" : `; ${lookUp}`}`];
}

/** A restore can mark many at once, and they need nothing more of the owner, so only the newest of those gets a row. */
function outflowRows(outflows: OutflowView[]): Field[] {
  const earlier = outflows.filter(({ seen }) => seen).slice(1);
  return [
    ...outflows.filter((outflow) => !earlier.includes(outflow)).map(outflowRow),
    ["", earlier.length > 0 && "`purser status --json` lists earlier ones that are marked as seen"],
  ];
}

function describeReserve({ balanceUsd, networkName, state }: NonNullable<OwnerStatusView["reserve"]>): string {
  const holds = balanceUsd === null ? "unknown" : dollars(balanceUsd);
  return `${holds} on ${networkName}${state === "going_home" ? ", on its way home" : ""}`;
}

export function describeStatus(status: OwnerStatusView): string[] {
  const { fleet, grantedToday, problems, warnings = [] } = status;
  const underGrants = tally({ ...grantedToday, remainingUsd: null, capUsd: null });
  const leftInFleet = fleet?.dayRemainingUsd == null ? "not reachable" : `${dollars(fleet.dayRemainingUsd)} left today`;
  const rows = fieldTable([
    ["Money", status.test ? "test money" : "real money"],
    ["Wallet", status.wallet ? `${status.wallet.address} (${status.wallet.source.replace("_", " ")})` : "none"],
    ...otherAccounts(status).map<Field>(([address, names]) => ["", `${address} on ${names}`]),
    ...status.balances.map<Field>(({ balance, symbol, networkName, drawableUsd }) => [
      "Balance",
      `${balance ?? "unknown"} ${symbol} on ${networkName}${drawableUsd === undefined ? "" : `, and ${dollars(drawableUsd)} more from the reserve today`}`,
    ]),
    ["Reserve", status.reserve && describeReserve(status.reserve)],
    ["Today", `${tally(status.day)} (${status.date} UTC)`],
    ...Object.entries(status.perHost).map<Field>(([host, spent]) => ["", `${host}: ${tally(spent)}`]),
    ...status.windows.map<Field>(({ span, mandate, remainingUsd, capUsd }) => [
      `Any ${span}`,
      `${dollars(remainingUsd)} of ${dollars(capUsd)} left${mandate ? ` (mandate ${mandate})` : ""}`,
    ]),
    ["Under grants", usedUsd(grantedToday) > 0 && `${underGrants} today, besides the above`],
    ...status.grants.map<Field>(({ agent, hosts, remainingUsd, amountUsd, expiresTs }) => [
      "Grant",
      `${agent} at ${hosts.join(", ")}: ${dollars(remainingUsd)} of ${dollars(amountUsd)} left, until ${time(expiresTs)}`,
    ]),
    ["Lifetime", tally(status.total)],
    ["Fleet", fleet && `${fleet.member}: ${leftInFleet}`],
    [
      "One payment",
      `up to ${dollars(status.perCallUsd)}; above ${dollars(status.approvalThresholdUsd)} ${status.refusesAboveThreshold ? "is refused" : "needs approval"}`,
    ],
    ["Waiting", status.waitingApprovals > 0 && `${status.waitingApprovals} for approval in the tray`],
    ["Policy", status.policyEditPending && "config.json has an edit that the owner has not accepted"],
    ...status.autoDenied.map<Field>(({ host, untilTs }) => ["Blocked", `${host} until ${time(untilTs)}`]),
    ...status.resting.map<Field>(({ host, untilTs }) => [
      "Resting",
      `${host} gets no new payment until ${time(untilTs)}`,
    ]),
    ...outflowRows(status.unexplainedOutflows),
    ...status.networks.map<Field>(({ name, unread }) => [
      "Not read",
      unread &&
        `${name}, blocks ${unread.fromBlock} to ${unread.toBlock}: Purser was away, and compares only the balance`,
    ]),
  ]);
  return [...[...problems, ...warnings].flatMap(({ message }) => [`! ${message}`, ""]), ...rows];
}

export function addStatus(program: Command): void {
  program
    .command("status")
    .description("today's spending, the wallet, and anything that stops payments")
    .option("--json", "print JSON")
    // A person may have just sent money. A script that polls must not use up an endpoint's requests.
    .action(async (options: JsonOption) =>
      print(await withReading(({ status }) => status(!options.json)), options, describeStatus),
    );
}
