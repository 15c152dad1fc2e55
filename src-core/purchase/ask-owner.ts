import { formatUsd } from "../money/usd.ts";
import type { Payment } from "../payment/payment.ts";
import { ASK_REASONS, decide } from "../policy/decide.ts";
import { GET_TRAY } from "../system/get-tray.ts";
import { DENIAL_STICKS_MS } from "../system/limits.ts";
import { approvalExpiresAt } from "./approvals.ts";
import { LEFT } from "./attempt.ts";
import type { Ending } from "./call.ts";
import type { Rules } from "./deps.ts";
import { AGAIN, type Errand, type StepResult } from "./errand.ts";

function pending(payment: Payment, trayIsOpen: boolean): string {
  const why = payment.asks.map((reason) => ASK_REASONS[reason]).join(" and ");
  const how = trayIsOpen
    ? "Tell them that it is waiting in the Purser tray"
    : `The tray is not open: ask them to open the Purser app, or to run \`purser tray\`. ${GET_TRAY}`;
  const until = new Date(approvalExpiresAt(payment)).toISOString();
  return `The owner has to approve ${formatUsd(payment.offer.priceMicroUsd)}, because ${why}. ${how}. Then repeat the same call, before ${until}.`;
}

export function refuseAsDenied({ attempt }: Errand, payment: Payment): Ending {
  attempt.concerns(payment);
  const message = "The owner denied this payment. Do not ask again unless they tell you to.";
  return attempt.refuse({
    code: "approval_denied",
    rule: "owner",
    message,
    retryAt: payment.changedAt + DENIAL_STICKS_MS,
  });
}

/** Waits for the owner's answer for as long as the call may. The request outlives the call. */
export async function awaitOwner(errand: Errand, payment: Payment, rules: Rules): Promise<StepResult> {
  const { attempt, deps, approvals, handovers } = errand;
  if (!errand.signer) return errand.unlockWallet();
  // This caller may not be the one that asked, and should not wait for an answer that it could not use.
  const decision = decide(rules.policies, errand.facts(payment.offer, payment.target, rules, null));
  // The owner has since raised the threshold, which answers the only question that was asked.
  if (decision.verdict === "pay" && payment.asks.every((reason) => reason === "threshold")) {
    deps.ledger.update(payment.id, { state: "expired" });
    return AGAIN;
  }
  attempt.concerns(payment);
  if (decision.verdict === "refuse") return attempt.refuse(decision.refusal);
  if (attempt.call.mode !== "pay")
    return attempt.end("dry_run", "This request is already waiting for the owner.", { decision: "would_ask" });

  deps.ledger.bindIntent(attempt.receipt.intentId, payment.id);
  errand.endTurn();
  const queued = rules.policies.some(({ approval }) => approval.mode === "queue");
  const attendance = handovers.attend(payment.id, errand.request.headersHash);
  const { answered, stop } = approvals.watch(payment.id);
  try {
    attempt.call.onProgress?.({ stage: "approval" });
    const trayIsOpen = await attempt.until(deps.summonOwner());
    const stillWaiting = (): boolean => deps.ledger.payments.get(payment.id)?.state === "waiting";
    if (trayIsOpen === true && !queued && stillWaiting()) await attempt.until(answered);
    if (stillWaiting())
      return attempt.end(
        queued ? "approval_queued" : "approval_pending",
        pending(payment, trayIsOpen === true || trayIsOpen === LEFT),
      );
  } finally {
    stop();
    attendance.lost();
  }
  if (deps.clock.now() < approvalExpiresAt(payment)) return AGAIN;
  return attempt.end("approval_timeout", "The owner did not answer within an hour. Repeat the call to ask again.");
}
