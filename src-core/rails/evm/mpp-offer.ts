import { keccak256, stringToHex } from "viem";
import { asObject } from "../../invoice/decode.ts";
import type { Flaw, Offer, Terms } from "../../invoice/offer.ts";
import { flaw, isFlaw } from "../../invoice/offer.ts";
import { checkDecimals, readAmount, readExpiry } from "../../invoice/terms.ts";
import type { Token } from "../../money/catalog.ts";
import { DEFAULT_LIFETIME_SECONDS, SECOND } from "../../system/limits.ts";
import { readPayee, readToken } from "./read-terms.ts";
import type { OfferDetail } from "./scheme.ts";

export function readMppOffer(
  { challenge, request, description }: Extract<Terms, { protocol: "mpp" }>,
  tokens: readonly Token[],
  now: number,
): Offer | Flaw {
  const details = asObject(request.methodDetails) ?? {};
  if (!Array.isArray(details.credentialTypes) || !details.credentialTypes.includes("authorization")) {
    return flaw(
      "unsupported_transfer_method",
      "`credentialTypes` lacks `authorization`, the only one that Purser signs.",
    );
  }
  if (Array.isArray(details.splits) && details.splits.length > 0) {
    return flaw("unsupported_mpp_splits", "One authorization cannot pay `splits`.");
  }
  const chainId = typeof details.chainId === "number" || typeof details.chainId === "string" ? details.chainId : "";
  const token = readToken(`eip155:${chainId}`, request.currency, "currency", tokens);
  if (isFlaw(token)) return token;
  if (token.onlyTransfer) return flaw("unsupported_transfer_method", "This token has no EIP-3009.");
  const amountAtomic = checkDecimals(details.decimals, token) ?? readAmount(request.amount, "amount");
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = readPayee(request.recipient, "recipient", token);
  if (isFlaw(payTo)) return payTo;
  const expiresAt = readExpiry(challenge.expires, now);
  if (isFlaw(expiresAt)) return expiresAt;
  return {
    scheme: "exact",
    transfer: "eip3009",
    token,
    amountAtomic,
    payTo,
    lifetimeSeconds: expiresAt === null ? DEFAULT_LIFETIME_SECONDS : Math.floor((expiresAt - now) / SECOND),
    expiresAt,
    detail: { nonce: keccak256(stringToHex(JSON.stringify([challenge.id, challenge.realm]))) } satisfies OfferDetail,
    description,
    wire: { format: "mpp", challenge },
  };
}
