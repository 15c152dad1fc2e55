import type { Offer } from "../../invoice/offer.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { SECOND, TEMPO_GAS, TEMPO_LIFETIME_SECONDS } from "../../system/limits.ts";
import { CHALLENGE_REUSED } from "../evm/authorize.ts";
import type { Funds } from "../rail.ts";
import { validityOf } from "../validity.ts";
import { type AuthorizationDetail, gasFor, type OfferDetail } from "./detail.ts";

const TOO_SHORT: Refusal = {
  code: "unsupported_terms",
  message: `A merchant that pays the fee on Tempo wants a payment that lives for ${TEMPO_LIFETIME_SECONDS.leastSponsored} s, and its invoice or the policy's maxAuthorizationSeconds allows less.`,
};

export function authorize(offer: Offer, funds: Funds): Authorization | Refusal {
  const { memo, sponsored } = offer.detail as OfferDetail;
  if (funds.isUsed(memo)) return CHALLENGE_REUSED;
  const validity = validityOf(offer, funds.now, funds.lifetimeSeconds);
  if ("code" in validity) return validity;
  const lifeSeconds = validity.validBefore - Math.floor(funds.now / SECOND);
  if (sponsored && lifeSeconds < TEMPO_LIFETIME_SECONDS.leastSponsored) return TOO_SHORT;
  return {
    payer: funds.payer,
    nonce: memo,
    // `validAfter` is not signed. It only says from when on the chain is searched.
    ...validity,
    draws: {},
    detail: {
      gas: String(gasFor(offer.splits ?? [], sponsored)),
      maxFeePerGas: String(TEMPO_GAS.price),
    } satisfies AuthorizationDetail,
  };
}
