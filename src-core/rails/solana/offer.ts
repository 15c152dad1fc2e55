import { type Flaw, flaw, type InvoiceEntry, isFlaw, type Offer } from "../../invoice/offer.ts";
import { checkDecimals, readLifetime, readPrice } from "../../invoice/terms.ts";
import type { Token } from "../../money/catalog.ts";
import { SOLANA_LIFETIME_SECONDS } from "../../system/limits.ts";
import { findToken } from "../find-token.ts";
import { type OfferDetail, TRANSFER } from "./detail.ts";
import { readMppOffer } from "./mpp-offer.ts";
import { checkCountable, readFeePayer, readMemo, readPayee, trimmed } from "./read-fields.ts";

/** The merchant's blockhash, decimals and token program are never used, so an invoice cannot shape what is signed. */
export function readOffer(terms: InvoiceEntry, tokens: readonly Token[], now: number): Offer | Flaw {
  if (terms.protocol === "mpp") return readMppOffer(terms, tokens, now);
  const { version, scheme, accepted, extra, resource, extensions, paymentFlow, description } = terms;
  const token = findToken(String(accepted.network).trim(), trimmed(accepted.asset), "asset", tokens);
  if (isFlaw(token)) return token;
  if (scheme !== "exact")
    return flaw(`unsupported_scheme_${scheme}`, "On Solana, Purser pays only the `scheme` exact.");
  const amountAtomic = readPrice(accepted, version);
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = checkCountable(amountAtomic) ?? readPayee(accepted.payTo, "payTo", token);
  if (isFlaw(payTo)) return payTo;
  const timeout = readLifetime(accepted.maxTimeoutSeconds);
  if (isFlaw(timeout)) return timeout;
  const feePayer = checkDecimals(extra.decimals, token) ?? readFeePayer(extra.feePayer, "extra.feePayer");
  if (isFlaw(feePayer)) return feePayer;
  const words = readMemo(extra.memo, "extra.memo");
  if (isFlaw(words)) return words;
  return {
    scheme,
    transfer: TRANSFER,
    token,
    amountAtomic,
    payTo,
    // The merchant's timeout has no place in the transaction, which lives as long as its blockhash.
    lifetimeSeconds: SOLANA_LIFETIME_SECONDS,
    expiresAt: null,
    ...(paymentFlow && { paymentFlow }),
    detail: { feePayer, ...words } satisfies OfferDetail,
    description,
    wire: version === 1 ? { format: "x402v1", accepted } : { format: "x402v2", accepted, resource, extensions },
  };
}
