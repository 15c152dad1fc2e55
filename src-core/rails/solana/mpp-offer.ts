import { asObject, plainName } from "../../invoice/decode.ts";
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
import { checkDecimals, readAmount, readExpiry } from "../../invoice/terms.ts";
import { findNetwork, type Token } from "../../money/catalog.ts";
import { SOLANA_LIFETIME_SECONDS, SOLANA_MPP } from "../../system/limits.ts";
import { findToken } from "../find-token.ts";
import { PROGRAMS } from "./address.ts";
import { type OfferDetail, TRANSFER } from "./detail.ts";
import { checkCountable, readFeePayer, readMemo, readPayee, trimmed } from "./read-fields.ts";

/** The catalog's name for each of MPP's. */
const CLUSTERS = new Map([
  ["mainnet-beta", "solana"],
  ["mainnet", "solana"],
  ["devnet", "solana-devnet"],
]);

function readCurrency(currency: unknown, details: JsonObject, tokens: readonly Token[]): Token | Flaw {
  const cluster = details.network ?? "mainnet-beta";
  const network = findNetwork(CLUSTERS.get(cluster as string) ?? "");
  if (!network) return flaw("unsupported_network", `Purser does not know the Solana cluster ${plainName(cluster)}.`);
  // A symbol may stand for a mint, but not for one that the owner added under a name of their own.
  const bySymbol = tokens.find(
    (one) =>
      one.network === network.id && !one.microUsdPerToken && one.symbol === String(trimmed(currency)).toUpperCase(),
  );
  const token = findToken(network.id, bySymbol?.address ?? trimmed(currency), "currency", tokens);
  if (isFlaw(token)) return token;
  if ((details.tokenProgram ?? PROGRAMS.token) !== PROGRAMS.token)
    return flaw("unsupported_transfer_method", "`tokenProgram` is not the original token program.");
  return checkDecimals(details.decimals, token) ?? token;
}

function readSplit(
  { recipient, memo, ataCreationRequired }: JsonObject,
  token: Token,
): Omit<Split, "amountAtomic"> | Flaw {
  const payTo = readPayee(recipient, "splits[].recipient", token);
  if (isFlaw(payTo)) return payTo;
  const words = readMemo(memo, "splits[].memo", SOLANA_MPP.memoBytes);
  return isFlaw(words) ? words : { payTo, ...words, ...(ataCreationRequired === true && { opensAccount: true }) };
}

/** At most. Each address takes 32 bytes, and opening an account names its owner and two more programs. */
function transactionBytes(parts: Pick<Split, "memo" | "opensAccount">[]): number {
  const [signatures, frame, addresses, computeBudget] = [1 + 2 * 64, 39, 7 * 32, 20];
  const bytesOf = ({ memo, opensAccount }: (typeof parts)[number]): number =>
    32 + 17 + (memo ? 4 + Buffer.byteLength(memo) : 0) + (opensAccount ? 32 + 10 : 0);
  const programs = parts.some(({ opensAccount }) => opensAccount) ? 2 * 32 : 0;
  return parts.reduce((sum, part) => sum + bytesOf(part), signatures + frame + addresses + computeBudget + programs);
}

/** MPP's `solana` charge. Its `recentBlockhash` is never used, since nothing says when that one dies. */
export function readMppOffer(
  { challenge, request, description }: Extract<InvoiceEntry, { protocol: "mpp" }>,
  tokens: readonly Token[],
  now: number,
): Offer | Flaw {
  const details = asObject(request.methodDetails) ?? {};
  const token = readCurrency(request.currency, details, tokens);
  if (isFlaw(token)) return token;
  if (details.feePayer !== true)
    return flaw(
      "unsupported_fee_in_sol",
      "The merchant leaves the network's fee to the payer, and Purser spends no SOL to pay.",
    );
  const feePayer = readFeePayer(details.feePayerKey, "feePayerKey");
  if (isFlaw(feePayer)) return feePayer;
  const amountAtomic = readAmount(request.amount, "amount");
  if (isFlaw(amountAtomic)) return amountAtomic;
  const payTo = checkCountable(amountAtomic) ?? readPayee(request.recipient, "recipient", token);
  if (isFlaw(payTo)) return payTo;
  const words = readMemo(request.externalId, "externalId", SOLANA_MPP.memoBytes);
  if (isFlaw(words)) return words;
  const split = readSplits(details.splits, amountAtomic, (entry) => readSplit(entry, token));
  if (isFlaw(split)) return split;
  if (transactionBytes([words, ...(split.splits ?? [])]) > SOLANA_MPP.transactionBytes)
    return flaw("bad_splits", "`splits` and their memos do not fit in one Solana transaction.");
  const expiresAt = readExpiry(challenge.expires, now);
  if (isFlaw(expiresAt)) return expiresAt;
  return {
    scheme: "exact",
    transfer: TRANSFER,
    token,
    amountAtomic,
    payTo,
    ...split,
    lifetimeSeconds: SOLANA_LIFETIME_SECONDS,
    expiresAt,
    // The server refuses a memo that it did not ask for.
    detail: { feePayer, memo: words.memo ?? "" } satisfies OfferDetail,
    description,
    wire: { format: "mpp", challenge },
  };
}
