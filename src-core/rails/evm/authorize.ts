import { randomBytes } from "node:crypto";
import type { Offer } from "../../invoice/offer.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { currentBalance } from "../funds.ts";
import type { Funds } from "../rail.ts";
import { validityOf } from "../validity.ts";
import { bindToRoute } from "./mppx-route.ts";
import type { OfferDetail } from "./scheme.ts";
import { checkWalletCode } from "./wallet-code.ts";
import type { EvmTokenBalance } from "./watch/chain-reader.ts";

type Funding = Pick<Authorization, "draws" | "detail">;

export const CHALLENGE_REUSED: Refusal = {
  code: "nonce_reused",
  message: "The merchant keeps sending a challenge that another purchase has paid. Try again later for a new one.",
};

function fundPermit2(offer: Offer, { view, held }: Funds): Funding | Refusal {
  const ofToken = currentBalance(offer.token, view) as EvmTokenBalance | undefined;
  const draws = { permit2: String(offer.amountAtomic) };
  const { symbol } = offer.token;
  const busy: Refusal = {
    code: "permit_busy",
    message: `An earlier Permit2 payment in ${symbol} is still open, and a permit would undo its allowance. Try again when it has settled or expired.`,
  };
  if (held("permits") > 0n) return busy;
  if (ofToken?.permit2Allowance == null) {
    return {
      code: "permit2_allowance_required",
      message:
        "This offer is paid through Permit2, and the chain cannot be read to check the allowance. Try again later.",
    };
  }
  if (ofToken.permit2Allowance - held("permit2") >= offer.amountAtomic) return { draws, detail: {} };
  if (offer.detail.takesPermit && ofToken.permitNonce !== null)
    return held("permit2") > 0n
      ? busy
      : { draws: { ...draws, permits: "1" }, detail: { permitNonce: String(ofToken.permitNonce) } };
  return {
    code: "permit2_allowance_required",
    message: `The wallet has not allowed Permit2 enough ${symbol}, and the merchant takes no gasless permit. Purser sends no transactions for a payment; the owner can give the allowance from another wallet app.`,
  };
}

export function authorize(offer: Offer, funds: Funds): Authorization | Refusal {
  const { payer, now, view, isUsed } = funds;
  const { nonce: dictated }: OfferDetail = offer.detail;
  if (dictated && isUsed(dictated)) return CHALLENGE_REUSED;
  const unsettleable = checkWalletCode(offer, view);
  if (unsettleable) return unsettleable;
  const funding = offer.transfer === "permit2" ? fundPermit2(offer, funds) : { draws: {}, detail: {} };
  if ("code" in funding) return funding;
  const validity = validityOf(offer, now, funds.lifetimeSeconds);
  if ("code" in validity) return validity;
  const newestBlock = (view?.problem === null ? view.head?.timestamp : undefined) ?? Infinity;
  return {
    payer,
    nonce: dictated ?? `0x${randomBytes(32).toString("hex")}`,
    // A facilitator tries the payment out on the newest block, which on an idle chain may be hours old.
    validAfter: Math.min(validity.validAfter, newestBlock - 1),
    validBefore: validity.validBefore,
    ...funding,
    ...bindToRoute(offer),
  };
}
