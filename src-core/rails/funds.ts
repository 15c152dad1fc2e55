import { mostAtomic, type Offer } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { networkOf } from "../money/catalog.ts";
import { divideRoundingUp, formatToken, ONE_DOLLAR, valueInMicroUsd } from "../money/usd.ts";
import type { Refusal } from "../policy/refusal.ts";
import { SECOND, STALE_BALANCE_MS, VAULT_RATE_FRESH_MS } from "../system/limits.ts";
import type { ChainView, TokenBalance } from "./observer.ts";
import type { Funds } from "./rail.ts";

/** In micro-dollars, rounded up. Undefined for a vault share with no `rate`. */
export function worthOf(token: Token, amountAtomic: bigint, rate: bigint | null | undefined): bigint | undefined {
  if (!token.vault) return valueInMicroUsd(amountAtomic, token.decimals, BigInt(token.microUsdPerToken ?? ONE_DOLLAR));
  if (!rate) return undefined;
  // The vault rounds its rate down by up to one unit.
  const assets = divideRoundingUp(amountAtomic * (rate + 1n), 10n ** BigInt(token.decimals));
  return valueInMicroUsd(assets, token.decimals, ONE_DOLLAR);
}

/** An offer's worth in micro-dollars with the most that its fee can be, rounded up. Undefined for a vault share whose rate is not known. */
export function priceOf(
  offer: Pick<Offer, "token" | "amountAtomic" | "maxFeeAtomic">,
  view: ChainView | null,
  now: number,
): bigint | undefined {
  const isFresh = view?.problem === null && Math.abs(now - view.at) < VAULT_RATE_FRESH_MS;
  return worthOf(
    offer.token,
    mostAtomic(offer),
    isFresh ? view.balances.get(offer.token.address)?.assetsPerShare : null,
  );
}

/** What the wallet was last seen to hold of a token, if that reading is recent enough to refuse on. */
export function currentBalance({ address }: Token, view: ChainView | null): TokenBalance | undefined {
  const isCurrent = view?.problem === null && view.at - (view.head?.timestamp ?? 0) * SECOND < STALE_BALANCE_MS;
  return isCurrent ? view.balances.get(address) : undefined;
}

/** Whether the wallet can cover an offer, counting every payment that is still open. A balance that cannot be read blocks nothing. */
export function checkBalance(offer: Offer, { view, held }: Funds, drawAtomic = 0n): Refusal | undefined {
  const { token, amountAtomic, maxFeeAtomic } = offer;
  const network = networkOf(token.network).name;
  if (view?.balances.get(token.address)?.matchesCatalog === false) {
    return {
      code: "token_domain_mismatch",
      message: `On ${network}, ${token.symbol}'s contract has another signing domain or decimals than Purser expects, so no payment could settle.`,
    };
  }
  const [balance, holds] = [currentBalance(token, view)?.balance, held("token")];
  if (balance == null || balance + drawAtomic - holds >= mostAtomic(offer)) return undefined;
  const andFee = maxFeeAtomic ? ` and the network up to ${formatToken(maxFeeAtomic, token)}` : "";
  const ofWhich = holds > 0n ? `, of which open payments hold ${formatToken(holds, token)}` : "";
  return {
    code: "insufficient_funds",
    message: `On ${network} the merchant takes ${formatToken(amountAtomic, token)}${andFee}, and the wallet holds ${formatToken(balance, token)}${ofWhich}.`,
  };
}
