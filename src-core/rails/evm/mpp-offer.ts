import { keccak256, stringToHex } from "viem";
import { asObject, decodeHeader } from "../../invoice/decode.ts";
import { credentialHeader } from "../../invoice/mpp-terms.ts";
import type { Flaw, InvoiceEntry, Offer } from "../../invoice/offer.ts";
import { flaw, isFlaw } from "../../invoice/offer.ts";
import { checkDecimals, readExpiry, readTotal } from "../../invoice/terms.ts";
import type { Token } from "../../money/catalog.ts";
import { DEFAULT_LIFETIME_SECONDS, SECOND } from "../../system/limits.ts";
import { readPayee, readToken } from "./read-fields.ts";
import type { OfferDetail } from "./scheme.ts";

/**
 * The spec, and mppx before 0.13, hash a challenge's id joined to its realm. Later mppx hashes a JSON array of the two.
 * A server takes only its own, and does not say which. But from 0.13.4 mppx leaves its mark in `opaque`.
 */
function readNonce(challenge: Record<string, string>): Pick<Offer, "detail" | "doubtful"> {
  const { id, realm, opaque } = challenge;
  const isNewMppx = decodeHeader(opaque)?._mppx_nonce !== undefined;
  const nonce = keccak256(stringToHex(isNewMppx ? JSON.stringify([id, realm]) : `${id}${realm}`));
  // With `requiresAuth`, mppx names another header, and its `evm` method still reads only Authorization.
  const isSure = isNewMppx && credentialHeader(challenge) === "authorization";
  return { detail: { nonce } satisfies OfferDetail, ...(!isSure && { doubtful: true }) };
}

type MppTerms = Extract<InvoiceEntry, { protocol: "mpp" }>;

/** What a charge says, however its token moves. */
export function readCharge(
  { challenge, request, description }: MppTerms,
  token: Token,
  now: number,
): Omit<Offer, "transfer" | "detail"> | Flaw {
  const amountAtomic =
    checkDecimals(asObject(request.methodDetails)?.decimals, token) ?? readTotal(request.amount, "amount");
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = readPayee(request.recipient, "recipient", token);
  if (isFlaw(payTo)) return payTo;
  const expiresAt = readExpiry(challenge.expires, now);
  if (isFlaw(expiresAt)) return expiresAt;
  return {
    scheme: "exact",
    token,
    amountAtomic,
    payTo,
    lifetimeSeconds: expiresAt === null ? DEFAULT_LIFETIME_SECONDS : Math.floor((expiresAt - now) / SECOND),
    expiresAt,
    description,
    wire: { format: "mpp", challenge },
  };
}

export function readMppOffer(terms: MppTerms, tokens: readonly Token[], now: number): Offer | Flaw {
  const { request } = terms;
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
  const charge = readCharge(terms, token, now);
  return isFlaw(charge) ? charge : { ...charge, transfer: "eip3009", ...readNonce(terms.challenge) };
}
