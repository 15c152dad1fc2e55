import { plainName } from "../../invoice/decode.ts";
import { type Flaw, flaw, isFlaw, type Offer, type Terms } from "../../invoice/offer.ts";
import { checkDecimals, readLifetime, readPrice } from "../../invoice/terms.ts";
import { findNetwork, type Token } from "../../money/catalog.ts";
import { SOLANA_LIFETIME_SECONDS, SOLANA_MAX_MEMO_BYTES } from "../../system/limits.ts";
import { isAddress, NOBODYS, PROGRAMS } from "./address.ts";
import { type OfferDetail, TRANSFER } from "./terms.ts";

function trimmed(value: unknown): unknown {
  return typeof value === "string" ? value.trim() : value;
}

function readToken(networkName: string, asset: unknown, tokens: readonly Token[]): Token | Flaw {
  const network = findNetwork(networkName);
  if (!network) return flaw("unsupported_network", `Purser does not know the network ${plainName(networkName)}.`);
  const named = tokens.filter(({ address }) => address === asset);
  const token = named.find((known) => known.network === network.id);
  if (token) return token;
  return named.length > 0
    ? flaw("asset_network_mismatch", `\`asset\` is a token of another network than ${network.name}.`)
    : flaw("unknown_asset", `\`asset\` is not a token that Purser knows on ${network.name}.`);
}

function readDetail(feePayer: unknown, memo: unknown): OfferDetail | Flaw {
  if (!isAddress(feePayer) || NOBODYS.includes(feePayer))
    return flaw("bad_fee_payer", "`extra.feePayer` is missing or is not a Solana address.");
  if (Object.values(PROGRAMS).includes(feePayer))
    return flaw("bad_fee_payer", "`extra.feePayer` is a program, which cannot pay a fee.");
  if (memo == null || memo === "") return { feePayer };
  if (typeof memo === "string" && memo.isWellFormed() && Buffer.byteLength(memo) <= SOLANA_MAX_MEMO_BYTES)
    return { feePayer, memo };
  return flaw("bad_memo", `\`extra.memo\` is not text of at most ${SOLANA_MAX_MEMO_BYTES} bytes.`);
}

/** The merchant's blockhash, decimals and token program are never used, so an invoice cannot shape what is signed. */
export function readOffer(terms: Terms, tokens: readonly Token[]): Offer | Flaw {
  if (terms.protocol !== "x402") throw new Error("The Solana rail takes only x402");
  const { version, scheme, accepted, extra, resource, extensions, paymentFlow, description } = terms;
  const token = readToken(String(accepted.network).trim(), trimmed(accepted.asset), tokens);
  if (isFlaw(token)) return token;
  if (scheme !== "exact")
    return flaw(`unsupported_scheme_${scheme}`, "On Solana, Purser pays only the `scheme` exact.");
  const amountAtomic = readPrice(accepted, version);
  if (isFlaw(amountAtomic)) return amountAtomic;
  if (amountAtomic >= 2n ** 64n) return flaw("bad_amount", "The price is more than a Solana token can count.");
  const payTo = trimmed(accepted.payTo);
  if (!isAddress(payTo)) return flaw("bad_payee", "`payTo` is missing or is not a Solana address.");
  if (payTo === token.address || NOBODYS.includes(payTo))
    return flaw("bad_payee", "`payTo` is the token's own mint, or an address that nobody owns.");
  const timeout = readLifetime(accepted.maxTimeoutSeconds);
  if (isFlaw(timeout)) return timeout;
  const detail = checkDecimals(extra.decimals, token) ?? readDetail(trimmed(extra.feePayer), extra.memo);
  if (isFlaw(detail)) return detail;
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
    detail,
    description,
    wire: version === 1 ? { format: "x402v1", accepted } : { format: "x402v2", accepted, resource, extensions },
  };
}
