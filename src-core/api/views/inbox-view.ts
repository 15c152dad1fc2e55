import type { AnsweredView, BudgetRequestView } from "../../ipc/owner-methods.ts";
import { formatUsd, toUsd } from "../../money/usd.ts";
import type { Grant } from "../../payment/grant.ts";
import type { Payment } from "../../payment/payment.ts";
import { settingsOfAgent } from "../../policy/agents.ts";
import type { Core } from "../core.ts";
import { grantView } from "./grant-view.ts";
import { obstacleToGrant } from "./obstacle.ts";

/** The limits that a grant does not lift, where they are less than was asked for. */
function limitsThatStay({ policies, fleet }: Core, { agent, amountMicroUsd, maxPriceMicroUsd }: Grant): string[] {
  const policy = policies.current().accepted?.policy;
  if (!policy) return [];
  const limits = [
    [settingsOfAgent(policy, agent)?.dailyUsd, "This agent's own daily budget"],
    [policy.caps.totalUsd, "Your limit on all spending"],
    [fleet.policy?.caps.dailyUsd, "The fleet's daily limit"],
    [fleet.policy?.caps.perHostDailyUsd, "The fleet's daily limit at one host"],
    [fleet.policy?.caps.perCallUsd, "The fleet's limit on one payment", maxPriceMicroUsd],
    [fleet.policy?.approval.thresholdUsd, "The price above which the fleet asks you", maxPriceMicroUsd],
  ] as const;
  return limits.flatMap(([cap, name, asked = amountMicroUsd]) =>
    cap != null && cap < BigInt(asked) ? `${name}, ${formatUsd(cap)}, still applies.` : [],
  );
}

export function budgetRequestView(core: Core, grant: Grant): BudgetRequestView {
  return {
    ...grantView(core.ledger, grant, "owner"),
    kind: "budget",
    id: grant.id,
    awaited: core.grantRequests.isAwaited(grant.id),
    obstacle: obstacleToGrant(core, grant.agent),
    warnings: limitsThatStay(core, grant),
  };
}

/** The owner's answers that can still be taken back, newest first. */
export function answeredViews({ approvals, ledger, clock }: Core): AnsweredView[] {
  const ofPayment = ({ id, state, agent, method, url, offer, test, changedAt }: Payment): AnsweredView => ({
    id,
    verdict: state === "approved" ? "approved" : "denied",
    agent,
    subject: `${method} ${url}`,
    amountUsd: toUsd(offer.priceMicroUsd),
    test,
    answeredTs: changedAt,
  });
  const ofGrant = ({ id, agent, hosts, amountMicroUsd, testOnly, changedAt }: Grant): AnsweredView => ({
    id,
    verdict: "denied",
    agent,
    subject: `A grant at ${hosts.join(", ")}`,
    amountUsd: toUsd(BigInt(amountMicroUsd)),
    test: testOnly,
    answeredTs: changedAt,
  });
  return [
    ...[...approvals.open().filter(({ state }) => state === "approved"), ...approvals.denied()].map(ofPayment),
    ...ledger.grants.inState("denied", clock.now()).map(ofGrant),
  ].sort((a, b) => b.answeredTs - a.answeredTs);
}
