import type { Answer } from "../carriers/carrier.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { notePayment } from "../ledger/sign-ins.ts";
import { intentIdIn } from "../payment/intent.ts";
import type { Fault, Payment } from "../payment/payment.ts";
import { aboutPayment, describeAnswer, draftReceipt, type Receipt } from "../payment/receipt.ts";
import { type Happening, transition } from "../payment/transition.ts";
import type { Refusal } from "../policy/refusal.ts";
import { type Arrival, adviceOnDelivery, describeFailure, SAFE_TO_REPEAT } from "./advice.ts";
import type { Result } from "./call.ts";
import { chargedFor, type Purchase, refusedResult, resultOf } from "./context.ts";
import { customerAt } from "./sign-in-rules.ts";

export function isSuccess({ verdict }: Answer): boolean {
  return verdict === "delivered" || verdict === "provisional";
}

function faultOf(ledger: Ledger, payment: Payment, { answer, broken }: Arrival): Fault | null {
  if (broken) return broken.fault;
  // A host that has delivered before is believed when it says that the request was wrong.
  return answer?.verdict !== "failed" && ledger.merchants.hasDelivered(payment) ? "request" : "merchant";
}

/** Undefined if another core has taken the ledger over, and has ended this try as it would after a crash. */
function stillSending(ledger: Ledger, { id, sending }: Payment): Payment | undefined {
  const row = ledger.payments.get(id);
  return row?.sending?.receiptId === sending?.receiptId ? row : undefined;
}

/** Ends a try with its receipt. If the disk is full the caller still gets the result, and the ledger catches up when it can. */
async function close(
  purchase: Purchase,
  before: Payment,
  receipt: Receipt,
  happening: Happening,
  more?: (payment: Payment) => void,
): Promise<Pick<Result, "receipt" | "payment" | "charged">> {
  const { ledger, clock } = purchase.services;
  const paymentId = receipt.paymentId as string;
  const expected = transition(before, { ...happening, paymentId, at: clock.now() });
  const isRecorded = await ledger.owed.write(() => {
    ledger.append(receipt);
    const payment = ledger.apply(paymentId, happening);
    more?.(payment);
  });
  const notes = isRecorded ? receipt.notes : [...receipt.notes, "receipt_not_recorded"];
  return { receipt: { ...receipt, notes }, payment: expected, charged: chargedFor(expected) };
}

/** Nothing left the process this time. If nothing ever has, the hold goes. */
export async function endUnsent(
  purchase: Purchase,
  reserved: Payment,
  draft: Receipt,
  refusal: Refusal,
): Promise<Result> {
  const result = refusedResult(draft, refusal, purchase.services.clock.now());
  const closed = await close(purchase, stillSending(purchase.services.ledger, reserved) ?? reserved, result.receipt, {
    type: "stopped",
  });
  return {
    ...result,
    ...closed,
    ...(closed.payment?.state === "released" && { charged: chargedFor(purchase.earlier) }),
  };
}

/** Stores what arrived, and in the same commit says what became of the try. */
export async function keep(purchase: Purchase, reserved: Payment, draft: Receipt, arrival: Arrival): Promise<Result> {
  const { ledger, content, clock } = purchase.services;
  const { answer, broken, spool } = arrival;
  const [now, paymentId] = [clock.now(), draft.paymentId as string];
  // A core that can no longer write still owes its caller the answer.
  const before = stillSending(ledger, reserved) ?? transition(reserved, { type: "sent", paymentId, at: now });
  const { status, retryAt, resultAt, considered, claim: claimOf } = broken ?? (answer as Answer);
  const delivered = answer && !broken && isSuccess(answer) ? answer : undefined;
  const errorBody = answer && !isSuccess(answer) && spool.place === "memory" ? spool.bytes : null;
  const claim = claimOf(errorBody);
  const refused = answer?.verdict === "rejected" || answer?.verdict === "declined";
  const fault = delivered ? null : faultOf(ledger, before, arrival);
  const happening: Happening = delivered
    ? { type: "delivered", claim, provisional: delivered.verdict === "provisional" }
    : { type: "failed", claim, retryAt, resultAt, usedTry: considered, refused, fault };

  // A demand for payment is no answer, and may quote the signature.
  spool.isKept =
    answer !== undefined && answer.verdict !== "rejected" && spool.place !== undefined && (!broken || spool.size > 0);
  const after = transition(before, { ...happening, paymentId, at: now });
  const { outcome, next, repeatAt } = delivered
    ? { outcome: "paid_delivered" as const, next: adviceOnDelivery(after, delivered), repeatAt: null }
    : describeFailure(purchase, after, arrival, errorBody);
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
      status === null
        ? null
        : describeAnswer(status, answer?.head.headers, broken ? null : spool, now - purchase.startedAt),
  };
  const closed = await close(purchase, before, receipt, happening, (payment) => {
    if (answer && spool.isKept) content.keepAnswer(paymentId, receipt.id, answer.head, spool, !broken, now);
    notePayment(ledger, customerAt(purchase, payment.target), payment);
    if (delivered) ledger.merchants.noteDelivery(payment, now);
  });
  if (spool.isKept && spool.place === "file") content.sync(receipt.id).catch(() => {});
  const response = answer && !broken ? { ...answer.head, body: spool, ageMs: null } : null;
  return resultOf(receipt, next, { ...closed, response, retryAt: repeatAt });
}

/** Writes the receipt of a try that a crash cut short. */
export function endInterrupted(ledger: Ledger, payment: Payment, now: number): void {
  const { agent, method, url, mandate, reason, sending, intentIds } = payment;
  const receipt = draftReceipt({
    ...aboutPayment(payment),
    ...{ agent, method, url, mandate, reason },
    id: sending?.receiptId as string,
    ts: now,
    intentId: intentIdIn(intentIds[0]),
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
