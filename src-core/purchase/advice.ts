import type { Answer, Broken } from "../carriers/carrier.ts";
import type { Spool } from "../content/spool.ts";
import { isCeiling, isFlaw, mostAtomic } from "../invoice/offer.ts";
import { formatUsd } from "../money/usd.ts";
import { isHeld, type Payment, type ReservedPayment } from "../payment/payment.ts";
import type { Outcome } from "../payment/receipt.ts";
import type { Refused } from "../payment/same-purchase.ts";
import type { Refusal } from "../policy/refusal.ts";
import { POLL_BUSY_MS, SECOND } from "../system/limits.ts";
import type { Purchase } from "./context.ts";
import { hasSameTerms } from "./terms.ts";

/** What a caller is told of a payment that was signed: what happened, and whether and when to repeat the call. */

/** How a try that left the process ended: an answer, a failure, or an answer that broke off. */
export type Arrival = { spool: Spool } & ({ answer: Answer; broken?: Broken } | { answer?: undefined; broken: Broken });

export const SAFE_TO_REPEAT = "Repeating the same call is safe: it sends the same payment again, never a second one.";

export function describePrice(offer: Payment["offer"]): string {
  return `${isCeiling(offer) ? "up to " : ""}${formatUsd(offer.priceMicroUsd)}`;
}

export function adviceOnDelivery({ offer, test, intentIds }: Payment, { verdict, isJob }: Answer): string {
  const price = `${describePrice(offer)}${test ? " of test money" : ""}`;
  const again = `The same call again would ${intentIds.length > 0 ? "give this answer, free" : "be a new purchase"}.`;
  const where = "Its headers or body may say where the result will be.";
  if (verdict === "provisional")
    return `The merchant has accepted the job, and has not said that it took the ${price}. ${where} Until it takes the money, the same call sends the same payment again.`;
  return `${isJob ? `The merchant has accepted the job, for ${price}. ${where}` : `Delivered for ${price}.`} ${again}`;
}

export function adviceOnRepeat({ test }: Payment): string {
  return `This is its answer, and nothing more was paid.${test ? " It was bought with test money." : ""}`;
}

/** The merchant answered with an invoice that this payment does not meet, so sending it again is of no use. */
function wantsOtherTerms({ offer }: Payment, answer: Answer | undefined, errorBody: Uint8Array | null): boolean {
  const invoice = answer?.invoice?.(errorBody);
  if (!invoice || isFlaw(invoice)) return false;
  return !invoice.offers.some((one) => hasSameTerms(offer, one.offer) && mostAtomic(one.offer) === mostAtomic(offer));
}

export function describeFailure(
  purchase: Purchase,
  payment: Payment,
  { answer, broken, spool }: Arrival,
  errorBody: Uint8Array | null,
): { outcome: Outcome; next: string; repeatAt: number | null } {
  const partial =
    broken && spool.isKept ? ` The ${spool.size} bytes that did arrive can be read with read_purchase.` : "";
  const job = payment.answer
    ? ` It had accepted the job, in the answer under receipt ${payment.answer.receiptId}.`
    : "";
  const what =
    (broken
      ? broken.refusal.message + partial
      : `${payment.host} answered the payment with ${answer?.summary ?? `HTTP ${answer?.status}`}.`) + job;
  const repeatAt = payment.failure?.retryAt ?? null;
  const when = repeatAt ? ` Not before ${new Date(repeatAt).toISOString()}, as the merchant asks.` : "";
  const blamesRequest = answer?.verdict === "declined" && !repeatAt;
  const mend =
    " It found fault with the request, so read its answer first. A corrected request is a new purchase, and needs a new intentId.";
  const repeat = SAFE_TO_REPEAT + when + (blamesRequest ? mend : "");
  if (payment.finding?.feeOnly) {
    const next = `${what} The payment failed on the chain, and cost only the network's fee. The same call again is a new purchase.`;
    return { outcome: "payment_rejected", next, repeatAt };
  }
  if (payment.state === "settled") {
    const giveUp = "Do not repeat it: tell the owner, or use another source.";
    const next = `${what} The chain shows that the payment went through. ${payment.lastTryUsed ? giveUp : repeat}`;
    return { outcome: "paid_not_delivered", next, repeatAt };
  }
  const claimsMoney = (broken ?? answer)?.claim(null)?.success;
  if (isHeld(payment) && !claimsMoney && wantsOtherTerms(payment, answer, errorBody)) {
    const lapse = Math.max(lapsesAt(purchase, payment as ReservedPayment), repeatAt ?? 0);
    const next = `${payment.host} refused the payment, and now names other terms. It could still take the first payment, so Purser signs no other until that has expired. ${comeBack(lapse)}, or use another source.`;
    return { outcome: "payment_rejected", next, repeatAt: lapse };
  }
  const next = `${what} The chain has not yet shown whether it took the money. ${repeat}`;
  if (claimsMoney) return { outcome: "paid_not_delivered", next, repeatAt };
  const outcome = broken || answer?.verdict === "failed" ? "unknown_settlement" : "payment_rejected";
  return { outcome, next, repeatAt };
}

/** About how long after its expiry the chain shows a payment as lapsed. */
const LAPSE_DELAY_MS = 6 * SECOND + 2 * POLL_BUSY_MS;

/** By this machine's clock, when a payment that is not taken will be known to have lapsed. */
function lapsesAt(purchase: Purchase, payment: ReservedPayment): number {
  const leftMs = payment.reservation.validBefore * SECOND - purchase.chainNow(payment);
  return purchase.services.clock.now() + Math.max(leftMs, 0) + LAPSE_DELAY_MS;
}

function comeBack(retryAt: number): string {
  return `Repeat the same call after ${new Date(retryAt).toISOString()}`;
}

/** What the caller named its purchase with. */
function nameKind({ call }: Purchase): string {
  return call.intentId === undefined ? "Idempotency-Key" : "intentId";
}

export function refusalOfName(purchase: Purchase, kind: "intent_conflict" | "intent_taken"): Refusal {
  const name = nameKind(purchase);
  if (kind === "intent_conflict")
    return {
      code: kind,
      message: `This \`${name}\` already names a request with another method, URL or body. Use a new one.`,
    };
  const message = `This ${name} was already paid for, by another agent or client or with other headers, and its answer goes only to that request. A new Authorization is accepted only if both calls gave the same \`client\` and \`user\`. To buy it for this one, use a new ${name}.`;
  return { code: "duplicate_intent", message };
}

export function refusalFor(purchase: Purchase, kind: Refused, payment: ReservedPayment): Refusal {
  const { host, reservation, failure, delivery, answer } = payment;
  const name = nameKind(purchase);
  const duplicate = (fate: string): Refusal => ({
    code: "duplicate_intent",
    message: `This ${name} was ${fate}. To buy it again, use a new ${name}.`,
  });
  switch (kind) {
    case "duplicate":
      return duplicate(`already bought and delivered (receipt ${answer?.receiptId})`);
    case "content_gone":
      return delivery === "received"
        ? duplicate("paid for, and was received, and the kept copy has expired or was deleted")
        : duplicate("paid for, but nobody collected the answer, and it has expired or was deleted");
    case "paid_for_nothing":
      return {
        code: "already_paid",
        message: `This ${name} was paid for, and ${host} did not deliver. It will not be paid again. An error page that it sent can be read under receipt ${reservation.receiptId}. Tell the owner, or use another source.`,
      };
    case "retry_after": {
      const retryAt = failure?.retryAt as number;
      const message = `${host} asked for a pause before the payment is sent again. ${comeBack(retryAt)}.`;
      return { code: "retry_after", retryAt, message };
    }
    case "expiring": {
      const retryAt = lapsesAt(purchase, payment);
      const message = `An earlier payment for this request is too near its expiry to send again, and may still go through. ${comeBack(retryAt)}, when the chain has decided.`;
      return { code: "authorization_expiring", retryAt, message };
    }
  }
}
