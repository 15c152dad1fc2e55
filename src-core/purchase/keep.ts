import type { Answer, Broken } from "../carriers/carrier.ts";
import { Spool } from "../content/spool.ts";
import { isCeiling } from "../invoice/offer.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { notePayment } from "../ledger/sign-ins.ts";
import { formatUsd } from "../money/usd.ts";
import type { Fault, Payment } from "../payment/payment.ts";
import type { Outcome, Receipt } from "../payment/receipt.ts";
import { aboutPayment, describeAnswer, draftReceipt } from "../payment/receipt.ts";
import type { Happening } from "../payment/transition.ts";
import { transition } from "../payment/transition.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Handover, Result } from "./call.ts";
import { chargedFor, type Purchase, refusedResult, resultOf } from "./context.ts";
import { customerAt } from "./sign-in.ts";

/** How a try that left the process ended: an answer, a failure, or an answer that broke off. */
export type Arrival = { spool: Spool } & ({ answer: Answer; broken?: Broken } | { answer?: undefined; broken: Broken });

const SAFE_TO_REPEAT = "Repeating the same call is safe: it sends the same payment again, never a second one.";

export function isSuccess({ verdict }: Answer): boolean {
  return verdict === "delivered" || verdict === "provisional";
}

function adviceOnDelivery({ offer, intentIds }: Payment, { verdict, isJob }: Answer): string {
  const price = `${isCeiling(offer) ? "up to " : ""}${formatUsd(offer.priceMicroUsd)}`;
  const again = `The same call again would ${intentIds.length > 0 ? "give this answer, free" : "be a new purchase"}.`;
  const where = "Its headers or body may say where the result will be.";
  if (verdict === "provisional")
    return `The merchant has accepted the job, and has not said that it took the ${price}. ${where} Until it takes the money, the same call sends the same payment again.`;
  return `${isJob ? `The merchant has accepted the job, for ${price}. ${where}` : `Delivered for ${price}.`} ${again}`;
}

function describeFailure(payment: Payment, { answer, broken, spool }: Arrival): { outcome: Outcome; next: string } {
  const partial =
    broken && spool.isKept ? ` The ${spool.size} bytes that did arrive can be read with read_purchase.` : "";
  const job = payment.answer
    ? ` It had accepted the job, in the answer under receipt ${payment.answer.receiptId}.`
    : "";
  const what =
    (broken
      ? broken.refusal.message + partial
      : `${payment.host} answered the payment with ${answer?.summary ?? `HTTP ${answer?.status}`}.`) + job;
  const retryAt = payment.failure?.retryAt;
  const when = retryAt ? ` Not before ${new Date(retryAt).toISOString()}, as the merchant asks.` : "";
  if (payment.finding?.feeOnly) {
    const next = `${what} The payment failed on the chain, and cost only the network's fee. The same call again is a new purchase.`;
    return { outcome: "payment_rejected", next };
  }
  if (payment.state === "settled") {
    const advice = payment.lastTryUsed
      ? "Do not repeat it: tell the owner, or use another source."
      : SAFE_TO_REPEAT + when;
    return { outcome: "paid_not_delivered", next: `${what} The chain shows that the payment went through. ${advice}` };
  }
  const next = `${what} The chain has not yet shown whether it took the money. ${SAFE_TO_REPEAT}${when}`;
  if ((broken ?? answer)?.claim(null)?.success) return { outcome: "paid_not_delivered", next };
  return { outcome: broken || answer?.verdict === "failed" ? "unknown_settlement" : "payment_rejected", next };
}

function faultOf(ledger: Ledger, payment: Payment, { answer, broken }: Arrival): Fault | null {
  if (broken) return broken.fault;
  // A host that has delivered before is believed when it says that the request was wrong.
  return answer?.verdict !== "failed" && ledger.merchants.hasDelivered(payment) ? "request" : "merchant";
}

/** Ends a try with its receipt. If the disk is full the caller still gets the result, and the ledger catches up when it can. */
async function close(
  it: Purchase,
  receipt: Receipt,
  happening: Happening,
  more?: (payment: Payment) => void,
): Promise<Pick<Result, "receipt" | "payment" | "charged">> {
  const { ledger, clock } = it.services;
  const paymentId = receipt.paymentId as string;
  const expected = transition(ledger.payments.get(paymentId) as Payment, { ...happening, paymentId, at: clock.now() });
  const isRecorded = await ledger.owed.write(() => {
    ledger.append(receipt);
    const payment = ledger.apply(paymentId, happening);
    more?.(payment);
  });
  const notes = isRecorded ? receipt.notes : [...receipt.notes, "receipt_not_recorded"];
  return { receipt: { ...receipt, notes }, payment: expected, charged: chargedFor(expected) };
}

/** Nothing left the process this time. If nothing ever has, the hold goes. */
export async function endUnsent(it: Purchase, draft: Receipt, refusal: Refusal): Promise<Result> {
  const result = refusedResult(draft, refusal, it.services.clock.now());
  const closed = await close(it, result.receipt, { type: "stopped" });
  return { ...result, ...closed, ...(closed.payment?.state === "released" && { charged: chargedFor(it.earlier) }) };
}

/** Stores what arrived, and in the same commit says what became of the try. */
export async function keep(it: Purchase, draft: Receipt, arrival: Arrival): Promise<Result> {
  const { ledger, content, clock } = it.services;
  const { answer, broken, spool } = arrival;
  const [now, paymentId] = [clock.now(), draft.paymentId as string];
  const before = ledger.payments.get(paymentId) as Payment;
  const { status, retryAt, resultAt, considered, claim: claimOf } = broken ?? (answer as Answer);
  const delivered = answer && !broken && isSuccess(answer) ? answer : undefined;
  const claim = claimOf(answer && !isSuccess(answer) && spool.place === "memory" ? spool.bytes : null);
  const refused = answer?.verdict === "rejected" || answer?.verdict === "declined";
  const happening: Happening = delivered
    ? { type: "delivered", claim, provisional: delivered.verdict === "provisional" }
    : {
        type: "failed",
        claim,
        retryAt,
        resultAt,
        usedTry: considered,
        refused,
        fault: faultOf(ledger, before, arrival),
      };

  // A demand for payment is no answer, and may quote the signature.
  spool.isKept =
    answer !== undefined && answer.verdict !== "rejected" && spool.place !== undefined && (!broken || spool.size > 0);
  const after = transition(before, { ...happening, paymentId, at: now });
  const { outcome, next } = delivered
    ? { outcome: "paid_delivered" as const, next: adviceOnDelivery(after, delivered) }
    : describeFailure(after, arrival);
  const receipt: Receipt = {
    ...draft,
    ts: now,
    outcome,
    explanation: delivered ? null : next,
    claim,
    notes: [
      ...draft.notes,
      ...(resultAt ? ["redirected_after_payment"] : []),
      ...(broken ? [broken.refusal.code] : []),
      ...(spool.place ? [] : ["content_not_kept"]),
    ],
    http:
      status === null ? null : describeAnswer(status, answer?.head.headers, broken ? null : spool, now - it.startedAt),
  };
  const closed = await close(it, receipt, happening, (payment) => {
    if (answer && spool.isKept) content.keepAnswer(paymentId, receipt.id, answer.head, spool, !broken, now);
    notePayment(ledger, customerAt(it, payment.target), payment);
    if (delivered) ledger.merchants.noteDelivery(payment, now);
  });
  if (spool.isKept && spool.place === "file") content.sync(receipt.id).catch(() => {});
  const response = answer && !broken ? { ...answer.head, body: spool, ageMs: null } : null;
  return resultOf(receipt, next, { ...closed, response, retryAt: delivered ? null : retryAt, history: it.history });
}

/** Writes the receipt of a try that a crash cut short. */
export function endInterrupted(ledger: Ledger, payment: Payment, now: number): void {
  const { agent, method, url, mandate, reason, sending, intentIds } = payment;
  const receipt = draftReceipt({
    ...aboutPayment(payment),
    ...{
      id: sending?.receiptId as string,
      ts: now,
      agent,
      method,
      url,
      mandate,
      reason,
      intentId: intentIds[0] ?? null,
    },
    outcome: "unknown_settlement",
    explanation: `Purser was interrupted while paying. ${SAFE_TO_REPEAT}`,
    notes: ["interrupted"],
    // Which client made the call went with the core.
    ...(!payment.forAnyPayer && { privateTo: "" }),
  });
  ledger.transaction(() => {
    ledger.append(receipt);
    ledger.apply(payment.id, { type: "interrupted" });
  });
}

/**
 * Learns whether the caller got its answer. An answer is received once a caller has been given all of its bytes,
 * even if it did not wait to be told that there were no more.
 */
export function handoverOf(it: Purchase, result: Result, onDone: () => void): Handover {
  const { receipt, payment } = result;
  let { response } = result;
  const { ledger, content } = it.services;
  const isAnswer = response && receipt.outcome === "paid_delivered";
  const paid =
    isAnswer && payment?.delivery === "delivered" && payment.answer ? { id: payment.id, ...payment.answer } : undefined;
  let state: "open" | "received" | "lost" = "open";
  const finish = (): void => {
    it.release();
    onDone();
  };
  const handover: Handover = {
    async received() {
      if (state !== "open") return;
      state = "received";
      if (paid) await ledger.owed.write(() => ledger.apply(paid.id, { type: "received", receiptId: paid.receiptId }));
      // A handover is kept for a while in case it is taken back. That needs the answer only if the store is about to lose it.
      if (!paid || !content.isOverLimit) response = null;
      finish();
    },
    lost() {
      const before = state;
      if (before === "open" && response && response.body.size > 0 && it.call.bytesGiven?.() === response.body.size)
        return void handover.received();
      state = "lost";
      if (before === "open") finish();
      if (before !== "received" || !paid) return;
      void ledger.owed.write(() => {
        ledger.apply(paid.id, { type: "taken_back", receiptId: paid.receiptId });
        // Under a policy that keeps nothing it has just been removed.
        if (!response) return;
        const { body, ageMs: _, ...head } = response;
        if (body instanceof Spool && body.place === "memory")
          content.keepAnswer(paid.id, paid.receiptId, head, body, true, paid.at);
      });
    },
  };
  return handover;
}
