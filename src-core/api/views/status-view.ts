import { formatUnits } from "viem";
import type { Asker } from "../../content/read-again.ts";
import { adviceOn, placeOf, sourceOf } from "../../ipc/outflow-words.ts";
import type { BalanceView, StatusView, TallyView } from "../../ipc/views.ts";
import { unseenAfter, unseenOutflows } from "../../ledger/outflows.ts";
import { unresumedRestoration } from "../../ledger/restoration.ts";
import { least, leftOf, type Tally, usedOf } from "../../money/budget.ts";
import { networkOf } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import { countedMicroUsd, isDelivered, tallyOf } from "../../payment/payment.ts";
import { strictestCaps } from "../../policy/check-budgets.ts";
import { PAUSED } from "../../policy/decide.ts";
import type { MandateClaim, Tightening } from "../../policy/facts.ts";
import type { Policy } from "../../policy/schema.ts";
import { formatSpan } from "../../policy/span.ts";
import type { AutoDenial } from "../../policy/strikes.ts";
import { countWaiting } from "../../purchase/ask.ts";
import { priceOf } from "../../rails/funds.ts";
import { railOf } from "../../rails/rails.ts";
import { inert } from "../../system/inert.ts";
import type { Core } from "../core.ts";
import { chainProblems, viewOn } from "./chain-problems.ts";
import { isOwn } from "./discretion.ts";
import { grantView } from "./grant-view.ts";
import { outflowView } from "./receipt-view.ts";
import { drawableUsd } from "./reserve-view.ts";
import { isAlarmAboutRetired } from "./withdrawal-view.ts";

/** A status is read by a model, so its lists are short. The totals count everything. */
const MAX_LISTED = 50;

export const EMPTY_STATUS: Omit<StatusView, "date" | "problems"> = {
  test: false,
  paused: false,
  day: { spentUsd: 0, heldUsd: 0, remainingUsd: 0, capUsd: 0 },
  total: { spentUsd: 0, heldUsd: 0, remainingUsd: 0, capUsd: 0 },
  perHost: {},
  windows: [],
  grantedToday: { spentUsd: 0, heldUsd: 0 },
  grants: [],
  perCallUsd: 0,
  approvalThresholdUsd: 0,
  holds: [],
  autoDenied: [],
  resting: [],
  recentPayments: [],
  waitingApprovals: 0,
  policyEditPending: false,
  wallet: null,
  balances: [],
  networks: [],
  unexplainedOutflows: [],
};

function tallyView(tally: Tally, cap: bigint): TallyView {
  return {
    spentUsd: toUsd(tally.spent),
    heldUsd: toUsd(tally.held),
    remainingUsd: toUsd(leftOf(cap, usedOf(tally))),
    capUsd: toUsd(cap),
  };
}

/** The networks that a connection can pay on. With a broken file, those that it could before. */
export function payableNetworks(core: Core, testOnly: boolean): string[] {
  const [{ accepted }, rules] = [core.policies.current(), core.rules()];
  const policies = "code" in rules ? [] : rules.policies;
  const enabled = [...(accepted?.policy.networks.keys() ?? [])].filter((id) =>
    policies.every(({ networks }) => networks.has(id)),
  );
  return enabled.filter((id) => !testOnly || networkOf(id).test);
}

function windowsOf(
  core: Core,
  policies: readonly Policy[],
  test: boolean,
  claim: MandateClaim | null,
): StatusView["windows"] {
  const { inWindow } = core.ledger.tallies.spent({ test, day: "", host: "", agent: "", now: core.clock.now() });
  const budgets = policies.flatMap(({ caps, mandates }) => {
    const own = claim && ("limits" in claim ? claim.limits : mandates.get(claim.id))?.budget;
    return [
      ...caps.windows.map((budget) => ({ ...budget, mandate: undefined })),
      ...(own ? [{ ...own, mandate: claim.id }] : []),
    ];
  });
  const views = budgets.map(({ usd, span, mandate }) => {
    const { spentUsd, remainingUsd, capUsd } = tallyView({ spent: inWindow(span, { mandate }), held: 0n }, usd);
    return { span: formatSpan(span), mandate: mandate ?? null, usedUsd: spentUsd, remainingUsd, capUsd };
  });
  return [...new Map(views.map((view) => [JSON.stringify(view), view])).values()];
}

function balancesOf(core: Core, networks: string[]): BalanceView[] {
  return core
    .tokens()
    .filter(({ network }) => networks.includes(network))
    .map((token) => {
      const view = viewOn(core, token.network);
      const amountAtomic = view?.problem === null ? (view.balances.get(token.address)?.balance ?? null) : null;
      const worth = amountAtomic === null ? undefined : priceOf({ token, amountAtomic }, view, core.clock.now());
      const { name: networkName, test } = networkOf(token.network);
      const balance = amountAtomic === null ? null : formatUnits(amountAtomic, token.decimals);
      return {
        network: token.network,
        networkName,
        test,
        symbol: token.symbol,
        balance,
        balanceUsd: worth === undefined ? null : toUsd(worth),
        drawableUsd: drawableUsd(core, token),
      };
    });
}

/** Whether a restore could explain all that left: nothing is paid yet, and the backup knew of no loss. */
function mayBeForgotten({ ledger }: Core): boolean {
  const restoration = unresumedRestoration(ledger);
  return restoration !== undefined && unseenAfter(ledger, restoration.seq).length === unseenOutflows(ledger).length;
}

function alarmOf(core: Core): string {
  const unseen = unseenOutflows(core.ledger, MAX_LISTED);
  if (sourceOf(unseen) === "wallet" && isAlarmAboutRetired(core))
    return "Money left a retired wallet without a Purser payment. The present wallet has another key, and is not affected.";
  const advice = adviceOn(unseen, "move the wallet's money to a new key with `purser wallet replace`");
  const alarm = `Money left ${placeOf(unseen)} without a Purser payment. Unless the owner sent it, ${advice}`;
  if (!mayBeForgotten(core)) return alarm;
  return `${alarm} But a restored ledger has forgotten the payments made after its backup. If that is what left, the owner says so with \`purser clear-outflows\`, which counts it as spent today.`;
}

export function listedOutflows(ledger: Core["ledger"]): StatusView["unexplainedOutflows"] {
  const unseen = new Set(ledger.hasUnseenOutflow() ? unseenOutflows(ledger).map(({ id }) => id) : []);
  return ledger.records
    .outflows(MAX_LISTED)
    .map((outflow) => ({ ...outflowView(outflow), ...(!unseen.has(outflow.id) && { seen: true }) }));
}

function problemsOf(core: Core, networks: string[], tightening: Tightening): StatusView["problems"] {
  const rules = core.rules();
  const { address, problem: walletProblem } = core.wallet.view;
  const problems = [
    core.ledger.fault && { code: "ledger_unavailable", message: core.ledger.fault.message },
    "code" in rules && rules,
    core.ledger.settings.get("paused") !== undefined && PAUSED,
    tightening.barred,
    core.fleet.problem,
    networks
      .map((id) => {
        const account = core.wallet.accountOn(id);
        return account && core.purchases.time.read(id, account).refusal;
      })
      .find(Boolean),
    address === null && core.wallet.missing,
    walletProblem !== null && { code: "wallet_locked", message: walletProblem },
    core.ledger.hasUnseenOutflow() && {
      code: "unexplained_outflow",
      message: alarmOf(core),
    },
    ...chainProblems(core, networks),
  ];
  return problems.flatMap((problem) => (problem ? { code: problem.code, message: inert(problem.message) } : []));
}

/** The real tally, unless the connection can pay only on test networks. */
export function statusView(core: Core, tightening: Tightening, asker: Asker): StatusView {
  const { ledger, wallet, clock } = core;
  const [{ changes }, rules] = [core.policies.current(), core.rules()];
  const policies = "code" in rules ? [] : rules.policies;
  const networks = payableNetworks(core, tightening.testOnly);
  const test = tightening.testOnly || (networks.length > 0 && networks.every((id) => networkOf(id).test));
  const date = ledger.today();
  // A policy that cannot be read allows nothing.
  const cap = (of: (policy: Policy) => bigint): bigint => (policies.length > 0 ? least(policies.map(of)) : 0n);
  const budgets = policies.length > 0 ? strictestCaps(policies) : { day: 0n, host: 0n, total: 0n };
  const total = tallyView(ledger.tallies.of(test, "total"), budgets.total ?? 0n);
  const hosts = ledger.tallies
    .hostsOn(test, date)
    .map((host) => [host, tallyView(ledger.tallies.of(test, `host ${date} ${host}`), budgets.host)] as const);
  const granted = ledger.tallies.of(test, `granted ${date}`);
  const payer = wallet.address;
  const denied = policies.some(({ autoDeny }) => autoDeny.enabled) ? ledger.merchants.autoDenied(clock.now()) : [];
  const hostsUnder = (wanted: AutoDenial["kind"]): StatusView["resting"] =>
    denied.flatMap(({ kind, ...entry }) => (kind === wanted ? entry : []));
  return {
    date,
    test,
    paused: ledger.settings.get("paused") !== undefined,
    problems: problemsOf(core, networks, tightening),
    day: tallyView(ledger.tallies.of(test, `day ${date}`), budgets.day),
    total: budgets.total === null ? { ...total, remainingUsd: null, capUsd: null } : total,
    perHost: Object.fromEntries(hosts.sort(([, a], [, b]) => a.remainingUsd - b.remainingUsd).slice(0, MAX_LISTED)),
    windows: windowsOf(core, policies, test, tightening.mandate),
    grantedToday: { spentUsd: toUsd(granted.spent), heldUsd: toUsd(granted.held) },
    grants: ledger.grants.inState("given", clock.now()).map((grant) => grantView(ledger, grant, asker)),
    perCallUsd: toUsd(cap(({ caps }) => caps.perCallUsd)),
    approvalThresholdUsd: toUsd(cap(({ approval }) => approval.thresholdUsd)),
    ...(policies.some(({ approval }) => approval.mode === "deny") && { refusesAboveThreshold: true }),
    holds: ledger.payments.held(test, MAX_LISTED).map((payment) => ({
      holdId: isOwn(asker, payment) ? payment.id : "",
      amountUsd: toUsd(tallyOf(payment).held),
      host: payment.host,
      validBeforeTs: payment.reservation.validBefore,
    })),
    autoDenied: hostsUnder("block"),
    resting: hostsUnder("rest"),
    recentPayments: ledger.payments.recent(test, 10).map((payment) => ({
      receiptId: isOwn(asker, payment) ? payment.reservation.receiptId : "",
      host: payment.host,
      amountUsd: toUsd(countedMicroUsd(payment)),
      outcome: isDelivered(payment)
        ? "paid_delivered"
        : payment.state === "settled"
          ? "paid_not_delivered"
          : "unknown_settlement",
      state: payment.state,
      ts: payment.reservation.at,
    })),
    waitingApprovals: countWaiting(ledger, clock.now()),
    policyEditPending: changes.length > 0,
    wallet: wallet.view.address === null ? null : { address: wallet.view.address, source: wallet.view.source ?? "" },
    balances: payer ? balancesOf(core, networks) : [],
    networks: networks.map((id) => {
      const account = wallet.accountOn(id);
      const view = payer === null ? null : viewOn(core, id);
      const { name, test: isTest } = networkOf(id);
      return {
        id,
        name,
        test: isTest,
        address: account && railOf(id).showAddress(account),
        readable: view ? view.problem === null : null,
        blockTs: view?.head ? view.head.timestamp * 1000 : null,
        unread: view?.unread ?? null,
      };
    }),
    unexplainedOutflows: listedOutflows(ledger),
    ...(core.fleet.joined && { fleet: core.fleet.status(test) }),
  };
}
