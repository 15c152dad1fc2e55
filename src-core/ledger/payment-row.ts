import type { Payment } from "../payment/payment.ts";

/**
 * A payment is stored as two JSON documents. Most indexes are on `body`, and SQLite rewrites an index whenever the
 * document behind it is written, so what changes with each sending stands apart.
 */
export interface PaymentRow {
  body: string;
  sending: string;
}

const SENDING = [
  "openReceiptId",
  "lastAttemptAt",
  "retryAt",
  "resentSettled",
  "resultAt",
  "delivery",
  "content",
  "claim",
] as const satisfies (keyof Payment)[];

const WITHOUT_SENDING = Object.fromEntries(SENDING.map((field) => [field, undefined]));

export function onlySending(changes: Partial<Payment>): boolean {
  return Object.keys(changes).every((field) => field in WITHOUT_SENDING);
}

export function encodeSending(payment: Payment): string {
  const sending: Record<string, unknown> = {};
  for (const field of SENDING) sending[field] = payment[field];
  return JSON.stringify(sending);
}

export function encodeBody(payment: Payment): string {
  const { amountAtomic, priceMicroUsd } = payment.offer;
  const offer = { ...payment.offer, amountAtomic: String(amountAtomic), priceMicroUsd: String(priceMicroUsd) };
  return JSON.stringify({ ...payment, ...WITHOUT_SENDING, offer });
}

export function decodePayment({ body, sending }: PaymentRow): Payment {
  const payment: Payment = Object.assign(JSON.parse(body), JSON.parse(sending));
  payment.offer.amountAtomic = BigInt(payment.offer.amountAtomic);
  payment.offer.priceMicroUsd = BigInt(payment.offer.priceMicroUsd);
  return payment;
}
