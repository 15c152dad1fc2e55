import { usedOf } from "../money/budget.ts";
import { lowerAddress } from "../money/catalog.ts";
import { isHeld, isReserved, isStrike, movedAt, type Payment, tallyOf } from "../payment/payment.ts";
import { resumableUntil } from "../payment/resumable.ts";
import { DAY } from "../system/limits.ts";
import type { Packed } from "./pack.ts";
import { type Key, keyOf, pack, shortKeyOf, unpack } from "./pack.ts";
import { standingOf } from "./status.ts";

export type Columns = Record<string, Key | number | bigint | null>;

export function isSameValue(ours: unknown, stored: unknown): boolean {
  if (ours instanceof Buffer) return stored instanceof Buffer && ours.equals(stored);
  return ours === stored || (typeof ours === "bigint" && Number(ours) === stored);
}

/** A payment is written several times in a row, and is never changed in place, so what follows from it can be kept. */
export function oncePerPayment<T>(derive: (payment: Payment) => T): (payment: Payment) => T {
  const known = new WeakMap<Payment, T>();
  return (payment) => {
    if (!known.has(payment)) known.set(payment, derive(payment));
    return known.get(payment) as T;
  };
}

function holds(payment: Payment): boolean {
  return isHeld(payment) || payment.finding?.rest === "held";
}

/** When nothing more is expected to happen to a payment. */
export function closesAt(payment: Payment): number {
  return holds(payment) ? Infinity : resumableUntil(payment);
}

export function columnsOf(payment: Payment): Columns {
  const { id, state, test, host, agent, mandate, offer, reservation, finding } = payment;
  const { spent, held } = tallyOf(payment);
  const settled = state === "settled";
  return {
    id: keyOf(id),
    test: Number(test),
    host,
    agent,
    mandate,
    network: offer.token.network,
    pay_to: keyOf(offer.payTo),
    payer: reservation && keyOf(reservation.payer),
    nonce_key: reservation && shortKeyOf(reservation.nonce),
    tx_key: finding?.txHash ? shortKeyOf(lowerAddress(finding.txHash)) : null,
    reserved_at: reservation?.at ?? null,
    day: reservation && Date.parse(reservation.day) / DAY,
    moved_at: isReserved(payment) ? movedAt(payment) : null,
    spent: settled ? spent : null,
    counted: settled || holds(payment) ? usedOf({ spent, held }) : null,
    settled_block: settled ? (finding?.block ?? null) : null,
    standing: standingOf(payment),
    first_receipt: reservation && reservation.receiptId !== id ? keyOf(reservation.receiptId) : null,
    struck: Number(isStrike(payment)),
  };
}

export function openColumnsOf(payment: Payment): Columns {
  const closing = closesAt(payment);
  return {
    ...columnsOf(payment),
    state: payment.state,
    holds: Number(holds(payment)),
    transfer: payment.offer.transfer,
    valid_before: payment.reservation?.validBefore ?? null,
    request_hash: resumableUntil(payment) > 0 ? payment.requestHash : null,
    sending: Number(payment.sending !== null),
    unreceived: Number(payment.delivery === "delivered"),
    closes_at: closing === Infinity ? null : closing,
  };
}

export function encodePayment(payment: Payment): string {
  const { amountAtomic, maxFeeAtomic, priceMicroUsd } = payment.offer;
  const amounts = { amountAtomic: String(amountAtomic), priceMicroUsd: String(priceMicroUsd) };
  const offer = { ...payment.offer, ...amounts, maxFeeAtomic: maxFeeAtomic?.toString() };
  return JSON.stringify({ ...payment, offer });
}

/** An `intentId` that was paid for and got nothing has its one more try for good, so that payment keeps its `wire`. */
export function packPayment(payment: Payment): Packed {
  const mayResend = payment.intentIds.length > 0 && payment.reservation && payment.delivery !== "received";
  return pack(encodePayment(mayResend ? payment : { ...payment, offer: { ...payment.offer, wire: undefined } }));
}

export function decodePayment(body: Packed): Payment {
  const payment: Payment = JSON.parse(unpack(body));
  payment.offer.amountAtomic = BigInt(payment.offer.amountAtomic);
  if (payment.offer.maxFeeAtomic !== undefined) payment.offer.maxFeeAtomic = BigInt(payment.offer.maxFeeAtomic);
  payment.offer.priceMicroUsd = BigInt(payment.offer.priceMicroUsd);
  return payment;
}

/** One query over the open payments and the closed ones. It takes named parameters. */
export function fromBoth(select: (table: string) => string): string {
  return `${select("open_payments")} UNION ALL ${select("closed_payments")}`;
}
