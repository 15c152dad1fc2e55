import type { JsonObject, Offer } from "../invoice/offer.ts";
import type { Address } from "../money/catalog.ts";
import { describeFailure, EndpointsFailed, ignoreEndpointFailure } from "./failover.ts";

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

/**
 * Asks each endpoint about the holds that those before it left undecided, since one that answers may be stalled or lack
 * old blocks. `prove` yields the endings that one endpoint proves.
 */
export async function gatherEndings<E extends { name: string }>(
  endpoints: readonly E[],
  holds: AbandonedHold[],
  prove: (endpoint: E, holds: AbandonedHold[]) => AsyncIterable<[AbandonedHold, NonNullable<HoldEnding>]>,
): Promise<HoldEnding[]> {
  const endings = new Map<AbandonedHold, HoldEnding>();
  const reasons: string[] = [];
  for (const endpoint of endpoints) {
    const rest = holds.filter((hold) => !endings.has(hold));
    if (rest.length === 0) break;
    try {
      for await (const [hold, ending] of prove(endpoint, rest)) endings.set(hold, ending);
    } catch (error) {
      ignoreEndpointFailure(error);
      reasons.push(describeFailure(endpoint, error));
    }
  }
  if (reasons.length === endpoints.length) throw new EndpointsFailed(reasons);
  return holds.map((hold) => endings.get(hold));
}
