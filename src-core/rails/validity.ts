import type { Offer } from "../invoice/offer.ts";
import type { Authorization } from "../payment/payment.ts";
import type { Refusal } from "../policy/refusal.ts";
import { CLOCK_SKEW_SECONDS, SECOND } from "../system/limits.ts";

/** When an authorization that is signed at `now`, by the chain's clock, is valid. It does not outlive its invoice. */
export function validityOf(
  { expiresAt }: Offer,
  now: number,
  lifetimeSeconds: number,
): Pick<Authorization, "validAfter" | "validBefore"> | Refusal {
  const seconds = Math.floor(now / SECOND);
  const validBefore = Math.min(seconds + lifetimeSeconds, Math.floor((expiresAt ?? Infinity) / SECOND));
  return validBefore > seconds
    ? { validAfter: seconds - CLOCK_SKEW_SECONDS, validBefore }
    : { code: "unsupported_terms", message: "The merchant's invoice has expired. Try again for a new one." };
}
