import type { Ledger } from "../ledger/ledger.ts";
import { nextRecord } from "../ledger/next-record.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import { formatUsd } from "../money/usd.ts";
import type { Payment } from "../payment/payment.ts";
import { approvalExpiresAt } from "../payment/payment.ts";
import { ASK_REASONS, decide } from "../policy/decide.ts";
import type { AskReason } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { GET_TRAY, PAIR_TRAY } from "../system/get-tray.ts";
import { MAX_WAITING_APPROVALS, SECOND } from "../system/limits.ts";
import { adopt } from "./adopt.ts";
import type { Result, Rules } from "./call.ts";
import type { Purchase } from "./context.ts";

/** Oldest first. */
export function waitingForOwner(ledger: Ledger, now: number): Payment[] {
  return ledger.payments.asked().filter((payment) => payment.state === "waiting" && now < approvalExpiresAt(payment));
}

/** Payments and requests for a budget together. */
export function countWaiting(ledger: Ledger, now: number): number {
  return waitingForOwner(ledger, now).length + ledger.grants.inState("waiting", now).length;
}

export const TOO_MANY_APPROVALS: Refusal = {
  code: "too_many_approvals",
  message: `${MAX_WAITING_APPROVALS} requests are already waiting for the owner. Wait for their answers before asking for more.`,
};

export function deniedByOwner(note: string | null | undefined): Refusal {
  const words = note ? ` They wrote: ${JSON.stringify(note)}` : "";
  return {
    code: "approval_denied",
    rule: "owner",
    message: `The owner denied this. Do not ask again unless they tell you to.${words}`,
  };
}

export function howToReachOwner(trayIsOpen: boolean): string {
  return trayIsOpen
    ? "Tell them that it is waiting in the Purser tray"
    : `The tray is not open: ask them to open the Purser app, or to run \`purser tray\`. ${PAIR_TRAY}. ${GET_TRAY}`;
}

export function whyAsked(asks: readonly AskReason[]): string {
  return asks.map((reason) => ASK_REASONS[reason]).join(" and ");
}

/** A grant or a raised threshold answers this question, and no other. */
export function asksOnlyThreshold({ asks }: Payment): boolean {
  return asks.every((reason) => reason === "threshold");
}

function pending(payment: Payment, trayIsOpen: boolean): string {
  const why = whyAsked(payment.asks);
  const until = new Date(approvalExpiresAt(payment)).toISOString();
  return `The owner has to approve ${formatUsd(payment.offer.priceMicroUsd)}, because ${why}. ${howToReachOwner(trayIsOpen)}. Then repeat the same call, before ${until}.`;
}

export function patienceOf({ policies }: Rules): number {
  return Math.min(...policies.map(({ timeouts }) => timeouts.callSeconds)) * SECOND;
}

/** Waits for the owner's answer for as long as the call may. The request outlives the call. Undefined once it is answered. */
export async function ask(purchase: Purchase, payment: Payment): Promise<Result | undefined> {
  const { ledger, clock, summonOwner, stopping } = purchase.services;
  const isWaiting = (): boolean => ledger.payments.get(payment.id)?.state === "waiting";
  purchase.concerns(payment);
  if (purchase.call.mode === "pay") purchase.takeUp(adopt(purchase, payment));
  const rules = purchase.rules();
  if ("kind" in rules) return rules;
  if (!isWaiting()) return undefined;
  purchase.chainReads.clear();

  // This caller may not be the one that asked, and should not wait for an answer that it could not use.
  const decision = decide(rules.policies, purchase.facts(payment, rules, null));
  if (decision.verdict === "refuse") return purchase.refuse(decision.refusal);
  // The owner has since raised the threshold or given a grant, which answers the only question that was asked.
  if (decision.verdict === "pay" && asksOnlyThreshold(payment))
    return void ledger.apply(payment.id, { type: "expired" });
  if (purchase.call.mode !== "pay")
    return purchase.end("dry_run", "This request is already waiting for the owner.", { decision: "would_ask" });

  const queued = rules.policies.some(({ approval }) => approval.mode === "queue");
  purchase.call.onProgress?.({ stage: "approval" });
  const trayIsOpen = await purchase.until(summonOwner());
  if (trayIsOpen === true && !queued && isWaiting()) {
    const isAnswer = (record: LedgerRecord): boolean => record.kind === "payment" && record.paymentId === payment.id;
    const patience = {
      clock,
      ms: purchase.call.patient ? undefined : patienceOf(rules),
      signals: [stopping, purchase.call.signal],
    };
    await purchase.until(nextRecord(ledger, isAnswer, patience));
  }
  if (isWaiting())
    return purchase.end(queued ? "approval_queued" : "approval_pending", pending(payment, trayIsOpen !== false));
  if (clock.now() < approvalExpiresAt(payment)) return undefined;
  return purchase.end("approval_timeout", "The owner did not answer within an hour. Repeat the call to ask again.");
}
