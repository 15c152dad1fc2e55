import { describeWire } from "../invoice/describe-wire.ts";
import type { Payment } from "../ledger/payment.ts";
import type { Receipt, RecordedQuote } from "../ledger/record.ts";
import type { PricedOffer } from "../policy/facts.ts";

export type ReceiptSubject = Pick<Receipt, "id" | "agent" | "method" | "url" | "host"> & Partial<Receipt>;

/** A receipt with nothing found out yet. */
export function draftReceipt(subject: ReceiptSubject): Receipt {
  return {
    kind: "receipt",
    ts: 0,
    test: false,
    dryRun: false,
    intentId: null,
    mandate: null,
    reason: null,
    outcome: "fetch_error",
    denyCode: null,
    rule: null,
    explanation: null,
    verdictPath: [],
    quote: null,
    passedOver: [],
    budgets: null,
    guards: [],
    paymentId: null,
    http: null,
    claim: null,
    notes: [],
    ...subject,
  };
}

export function recordQuote({
  scheme,
  token,
  payTo,
  amountAtomic,
  priceMicroUsd,
  lifetimeSeconds,
  description,
  wire,
}: PricedOffer): RecordedQuote {
  return {
    ...describeWire(wire),
    scheme,
    network: token.network,
    asset: token.address,
    symbol: token.symbol,
    payTo,
    amountAtomic: String(amountAtomic),
    priceMicroUsd: String(priceMicroUsd),
    lifetimeSeconds,
    description,
  };
}

/** What a receipt says of the payment that its call had to do with. */
export function aboutPayment({
  id,
  host,
  test,
  offer,
  rule,
  guards,
}: Payment): Pick<Receipt, "paymentId" | "host" | "test" | "quote" | "rule" | "guards"> {
  return { paymentId: id, host, test, quote: recordQuote(offer), rule, guards };
}
