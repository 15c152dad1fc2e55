import { formatUnits, getAddress } from "viem";
import type { Offer } from "../invoice/offer.ts";
import type { TokenHolds } from "../ledger/tallies.ts";
import { type Address, networkOf } from "../money/catalog.ts";
import { divideRoundingUp, ONE_DOLLAR, valueInMicroUsd } from "../money/usd.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { EvmHolding } from "../rails/evm/watch/chain-reader.ts";
import type { ChainView } from "../rails/observer.ts";
import { SECOND, STALE_BALANCE_MS, VAULT_RATE_FRESH_MS } from "../system/limits.ts";

/** An offer's worth in micro-dollars, rounded up. Undefined for a vault share whose rate is not known. */
export function priceOf(
  { token, amountAtomic }: Pick<Offer, "token" | "amountAtomic">,
  view: ChainView | null,
  now: number,
): bigint | undefined {
  if (!token.vault) return valueInMicroUsd(amountAtomic, token.decimals, BigInt(token.microUsdPerToken ?? ONE_DOLLAR));
  const rate =
    view?.problem === null && Math.abs(now - view.at) < VAULT_RATE_FRESH_MS
      ? view.holdings.get(token.address)?.assetsPerShare
      : null;
  if (!rate) return undefined;
  // The vault rounds its rate down by up to one unit.
  const assets = divideRoundingUp(amountAtomic * (rate + 1n), 10n ** BigInt(token.decimals));
  return valueInMicroUsd(assets, token.decimals, ONE_DOLLAR);
}

export interface Funding {
  /** Set when the payment needs a permit to go with it. */
  permitNonce: string | null;
}

function fundPermit2(offer: Offer, holding: EvmHolding | undefined, holds: TokenHolds): Funding | Refusal {
  const { symbol } = offer.token;
  const busy: Refusal = {
    code: "permit_busy",
    message: `An earlier Permit2 payment in ${symbol} is still open, and a permit would undo its allowance. Try again when it has settled or expired.`,
  };
  if (holds.permits > 0n) return busy;
  if (holding?.permit2Allowance == null) {
    return {
      code: "permit2_allowance_required",
      message:
        "This offer is paid through Permit2, and the chain cannot be read to check the allowance. Try again later.",
    };
  }
  if (holding.permit2Allowance - holds.throughPermit2 >= offer.amountAtomic) return { permitNonce: null };
  if (offer.takesPermit && holding.permitNonce !== null)
    return holds.throughPermit2 > 0n ? busy : { permitNonce: String(holding.permitNonce) };
  return {
    code: "permit2_allowance_required",
    message: `The wallet has not allowed Permit2 enough ${symbol}, and the merchant takes no gasless permit. Purser sends no transactions; the owner can give the allowance from another wallet app.`,
  };
}

/** Whether the wallet can cover an offer, counting every payment that is still open. A balance that cannot be read blocks nothing. */
export function checkFunds(offer: Offer, view: ChainView | null, holds: TokenHolds): Funding | Refusal {
  const { token, amountAtomic } = offer;
  const network = networkOf(token.network).name;
  if (view?.holdings.get(token.address)?.matchesCatalog === false) {
    return {
      code: "token_domain_mismatch",
      message: `On ${network}, ${token.symbol}'s contract has another signing domain or decimals than Purser expects, so no payment could settle.`,
    };
  }
  const isCurrent = view?.problem === null && view.at - (view.head?.timestamp ?? 0) * SECOND < STALE_BALANCE_MS;
  const holding = isCurrent ? view.holdings.get(token.address) : undefined;
  if (holding?.balance != null && holding.balance - holds.all < amountAtomic) {
    const show = (amount: bigint): string => `${formatUnits(amount, token.decimals)} ${token.symbol}`;
    const held = holds.all > 0n ? `, of which open payments hold ${show(holds.all)}` : "";
    return {
      code: "insufficient_funds",
      message: `On ${network} the merchant takes ${show(amountAtomic)}, and the wallet holds ${show(holding.balance)}${held}.`,
    };
  }
  if (offer.transfer === "permit2") return fundPermit2(offer, holding as EvmHolding | undefined, holds);
  return { permitNonce: null };
}

export function fundingAdvice(payer: Address): string {
  return `Ask the owner to fund ${getAddress(payer)}.`;
}
