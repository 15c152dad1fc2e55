import { randomInt } from "node:crypto";
import type { Offer, Split } from "../../invoice/offer.ts";
import { networkOf } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { SOLANA_COMPUTE_UNITS, SOLANA_LIFETIME_SECONDS } from "../../system/limits.ts";
import type { Funds } from "../rail.ts";
import { validityOf } from "../validity.ts";
import { type AuthorizationDetail, nonceOf, type OfferDetail, randomMemo, type SolanaHead } from "./detail.ts";

/**
 * With a merchant's memo, or none, and one blockhash, two equal purchases would be one transaction. A compute limit of its own sets
 * each apart. It starts at random, since another machine may hold the same key.
 */
function computeUnitsFor(memo: string | undefined, splits: readonly Split[] = []): number {
  const { transfer, spread, split, opening, most } = SOLANA_COMPUTE_UNITS;
  const needed = splits.reduce<number>((sum, { opensAccount }) => sum + split + (opensAccount ? opening : 0), transfer);
  return Math.min(needed, most) + (memo === undefined ? 0 : randomInt(spread));
}

export function authorize(offer: Offer, { payer, now, lifetimeSeconds, view, isUsed }: Funds): Authorization | Refusal {
  const { feePayer, memo } = offer.detail as OfferDetail;
  if (feePayer === payer)
    return { code: "unsupported_terms", message: "The merchant names this wallet as the one that pays the fee." };
  if (lifetimeSeconds < SOLANA_LIFETIME_SECONDS) {
    return {
      code: "unsupported_terms",
      rule: "maxAuthorizationSeconds",
      message: `A payment on Solana can be taken for about ${SOLANA_LIFETIME_SECONDS} seconds, which is longer than the policy allows.`,
    };
  }
  const balance = view?.balances.get(offer.token.address)?.balance;
  if (view?.problem !== null || balance == null) {
    return {
      code: "chain_unreadable",
      message: `A payment on ${networkOf(offer.token.network).name} needs a recent blockhash, and the chain cannot be read. Try again later.`,
    };
  }
  const { slot, lifetime } = view.head as SolanaHead;
  const detail: AuthorizationDetail = {
    ...lifetime,
    memo: memo ?? randomMemo(),
    computeUnits: computeUnitsFor(memo, offer.splits),
    since: { slot, balance: String(balance) },
  };
  while (isUsed(nonceOf(detail, offer.splits))) detail.computeUnits++;
  // Only a forecast, which says when to stop resending. The observer goes by the chain's height.
  const validity = validityOf(offer, now, SOLANA_LIFETIME_SECONDS);
  return "code" in validity
    ? validity
    : { payer, nonce: nonceOf(detail, offer.splits), ...validity, draws: {}, detail };
}
