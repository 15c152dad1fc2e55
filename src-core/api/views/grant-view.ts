import type { Asker } from "../../content/read-again.ts";
import type { BudgetAnswerView, GrantView } from "../../ipc/views.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { leftOf, usedOf } from "../../money/budget.ts";
import { formatUsd, toUsd } from "../../money/usd.ts";
import type { BudgetAnswer } from "../../owner/grant-requests.ts";
import type { Grant } from "../../payment/grant.ts";
import { grantEndsAt } from "../../payment/grant.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { deniedByOwner, howToReachOwner } from "../../purchase/ask.ts";
import { inert } from "../../system/inert.ts";
import { SECOND } from "../../system/limits.ts";
import { isOwn } from "./discretion.ts";

/** Another agent's grant shows whose it is, where and how much, as its payments do. */
export function grantView(ledger: Ledger, grant: Grant, asker: Asker): GrantView {
  const { id, state, agent, hosts, minutes, testOnly, createdAt } = grant;
  const [tally, amount, own] = [ledger.grants.tally(id), BigInt(grant.amountMicroUsd), isOwn(asker, grant)];
  return {
    grantId: own ? id : "",
    state,
    agent: inert(agent),
    hosts,
    testOnly,
    amountUsd: toUsd(amount),
    maxPriceUsd: toUsd(grant.maxPriceMicroUsd),
    minutes,
    spentUsd: toUsd(tally.spent),
    heldUsd: toUsd(tally.held),
    remainingUsd: toUsd(leftOf(amount, usedOf(tally))),
    createdTs: createdAt,
    expiresTs: grantEndsAt(grant) || grant.changedAt,
    // One agent name may serve many people, so its words are for the owner alone.
    reason: asker === "owner" ? inert(grant.reason) : null,
  };
}

/** What `request_budget` answers. */
export function budgetAnswerView(ledger: Ledger, answer: BudgetAnswer, asker: Asker, now: number): BudgetAnswerView {
  const refused = ({ code, message, retryAt }: Refusal): BudgetAnswerView => ({
    outcome: code === "approval_denied" ? code : "policy_denied",
    denyCode: code,
    next: message,
    ...(retryAt && { retryAfterSeconds: Math.ceil((retryAt - now) / SECOND) }),
  });
  if ("code" in answer) return refused(answer);
  const { grant, trayIsOpen } = answer;
  const until = new Date(grantEndsAt(grant)).toISOString();
  switch (grant.state) {
    case "waiting":
      return {
        outcome: "approval_pending",
        next: `The owner has to approve this budget. ${howToReachOwner(trayIsOpen)}. Then repeat the same call, before ${until}.`,
      };
    case "denied":
      return refused({ ...deniedByOwner(grant.note), retryAt: grantEndsAt(grant) });
    case "given": {
      const [amount, price] = [grant.amountMicroUsd, grant.maxPriceMicroUsd].map((micro) => formatUsd(BigInt(micro)));
      const next = `The owner allows ${amount} at these hosts, up to ${price} a payment, until ${until}. Call paid_fetch as usual.`;
      return { outcome: "granted", grant: grantView(ledger, grant, asker), next };
    }
    case "expired":
    case "ended":
      return {
        outcome: "approval_timeout",
        next: "The request has ended with no budget to spend. Repeat the call to ask again.",
      };
  }
}
