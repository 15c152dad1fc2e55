import type { JsonObject, Offer } from "../invoice/offer.ts";
import type { Address } from "../money/catalog.ts";

/** What a member tells its fleet of a payment, so that the admin can find it on the chain once the member's ledger is gone. */
export interface AbandonedHold {
  network: string;
  token: Address;
  transfer: Offer["transfer"];
  payer: Address;
  nonce: string;
  validBefore: number;
  /** From the rail's `traceOf`. */
  trace?: JsonObject;
}

/** Undefined where the chain has not decided. */
export type HoldEnding = "settled" | "lapsed" | undefined;
