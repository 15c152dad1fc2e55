import type { InvoiceEntry, Offer, Wire } from "./offer.ts";
import { wholeNumber } from "./terms.ts";

/** An entry of an invoice that asks for nothing. The merchant only wants to know whose wallet this is, so it is a sign-in. */
export interface ZeroInvoice {
  network: string;
  wire: Wire;
  /** Whom the signature names. Unlike a sign-in message, it need not name the origin that asked for it. */
  audience: { payTo: string } | { realm: string };
  /** Set where the wallet signs a transfer of nothing, and not a proof. */
  offer?: Offer;
}

/** What is signed for a zero invoice, as the gate is told it. It has no amount: the gate allows only zero. */
export type ZeroTerms =
  | { challengeId: string; realm: string }
  | (Pick<Offer, "token" | "payTo"> & { nonce: string; validAfter: number; validBefore: number });

/** x402 has two names for the amount, and each that is given must say zero. */
export function isZero(terms: InvoiceEntry): boolean {
  const named =
    terms.protocol === "mpp" ? [terms.request.amount] : [terms.accepted.amount, terms.accepted.maxAmountRequired];
  const amounts = named.filter((amount) => amount != null);
  return amounts.length > 0 && amounts.every((amount) => wholeNumber(amount) === 0n);
}
