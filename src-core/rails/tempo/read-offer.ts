import { concat, type Hex, keccak256, slice, stringToHex, toHex } from "viem";
import { asObject } from "../../invoice/decode.ts";
import {
  type Flaw,
  flaw,
  type InvoiceEntry,
  isFlaw,
  type JsonObject,
  type Offer,
  type Split,
} from "../../invoice/offer.ts";
import { readSplits } from "../../invoice/splits.ts";
import type { Token } from "../../money/catalog.ts";
import { TEMPO_GAS, TEMPO_LIFETIME_SECONDS } from "../../system/limits.ts";
import { readCharge } from "../evm/mpp-offer.ts";
import { readPayee, readToken } from "../evm/read-fields.ts";
import { feeInToken } from "../evm/withdraw/gas-coin.ts";
import { gasFor, type OfferDetail, TRANSFER } from "./detail.ts";
import { isNativeToken, isSystemAddress } from "./system-addresses.ts";

/** For a challenge that names none. The spec says the test network, but services are written for mppx's client, which takes the main one. */
const DEFAULT_CHAIN_ID = 4217;

const digest = (text: string, bytes: number): Hex => slice(keccak256(stringToHex(text)), 0, bytes);
const MEMO_TAG = digest("mpp", 4);

/** MPP's attribution memo: its tag and version, the realm, no client's name, and the challenge. */
function memoOf({ realm = "", id = "" }: Record<string, string>): Hex {
  return concat([MEMO_TAG, "0x01", digest(realm, 10), toHex(0, { size: 10 }), digest(id, 7)]);
}

function checkDetails({ memo, supportedModes, feePayer }: JsonObject): Flaw | undefined {
  if (memo != null)
    return flaw("unsupported_mpp_memo", "With the merchant's own `memo`, the chain cannot tell two payments apart.");
  if (supportedModes != null && !(Array.isArray(supportedModes) && supportedModes.includes("pull")))
    return flaw("unsupported_transfer_method", "`supportedModes` lacks `pull`, the only one that Purser signs.");
  if (feePayer != null && typeof feePayer !== "boolean")
    return flaw("bad_offer", "`feePayer` is neither true nor false, so it is in doubt who pays the fee.");
  return undefined;
}

function readSplit({ recipient, memo }: JsonObject, token: Token): Omit<Split, "amountAtomic"> | Flaw {
  const payTo = readPayee(recipient, "splits[].recipient", token);
  if (isFlaw(payTo)) return payTo;
  if (isSystemAddress(payTo)) return flaw("bad_payee", "`splits[].recipient` is one of Tempo's own contracts.");
  if (memo == null) return { payTo };
  // With that tag it could be the memo of another of the wallet's payments.
  return typeof memo === "string" && /^0x[0-9a-f]{64}$/i.test(memo) && !memo.toLowerCase().startsWith(MEMO_TAG)
    ? { payTo, memo: memo.toLowerCase() }
    : flaw("bad_memo", "`splits[].memo` is not 32 bytes in hex, or has the tag of MPP's own memos.");
}

export function maxFeeAtomic(token: Token, splits: readonly Split[] = []): bigint {
  return feeInToken(token, gasFor(splits, false) * TEMPO_GAS.price);
}

export function networkNamedIn({ methodDetails }: JsonObject): string {
  const chainId = asObject(methodDetails)?.chainId ?? DEFAULT_CHAIN_ID;
  return `eip155:${typeof chainId === "number" || typeof chainId === "string" ? chainId : ""}`;
}

export function readOffer(terms: InvoiceEntry, tokens: readonly Token[], now: number): Offer | Flaw {
  if (terms.protocol !== "mpp") throw new Error("Tempo is paid by MPP only");
  const details = asObject(terms.request.methodDetails) ?? {};
  const network = networkNamedIn(terms.request);
  const token = checkDetails(details) ?? readToken(network, terms.request.currency, "currency", tokens);
  if (isFlaw(token)) return token;
  if (!isNativeToken(token.address)) return flaw("unsupported_transfer_method", "This token is not a TIP-20 token.");
  const charge = readCharge(terms, token, now);
  if (isFlaw(charge)) return charge;
  if (isSystemAddress(charge.payTo)) return flaw("bad_payee", "`recipient` is one of Tempo's own contracts.");
  const split = readSplits(details.splits, charge.amountAtomic, (entry) => readSplit(entry, token));
  if (isFlaw(split)) return split;
  const sponsored = details.feePayer === true;
  return {
    ...charge,
    ...split,
    transfer: TRANSFER,
    lifetimeSeconds: Math.min(charge.lifetimeSeconds, TEMPO_LIFETIME_SECONDS.usual),
    ...(!sponsored && { maxFeeAtomic: maxFeeAtomic(token, split.splits) }),
    detail: { memo: memoOf(terms.challenge), sponsored } satisfies OfferDetail,
  };
}
