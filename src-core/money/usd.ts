import { formatUnits, parseUnits } from "viem";
import type { Token } from "./catalog.ts";

/** In micro-dollars. */
export const ONE_DOLLAR = 1_000_000n;

/** Whole micro-dollars in a decimal amount. What lies below one is dropped, so a limit never rounds up. */
export function toMicroUsd(usd: number): bigint {
  // Six places are exact for any amount that was written with six or fewer.
  const nearest = BigInt(usd.toFixed(6).replace(".", ""));
  return toUsd(nearest) > usd ? nearest - 1n : nearest;
}

/** For results only: no arithmetic is done on the number. */
export function toUsd(microUsd: bigint | string): number {
  return Number(microUsd) / 1e6;
}

/** "$0.25", with more places only where the amount has them. */
export function formatUsd(microUsd: bigint): string {
  const fraction = (microUsd % ONE_DOLLAR)
    .toString()
    .padStart(6, "0")
    .replace(/0{1,4}$/, "");
  return `$${(microUsd / ONE_DOLLAR).toLocaleString("en-US")}.${fraction}`;
}

export function divideRoundingUp(dividend: bigint, divisor: bigint): bigint {
  return (dividend + divisor - 1n) / divisor;
}

/** What an amount of a token is worth, rounded against the spender. */
export function valueInMicroUsd(amountAtomic: bigint, decimals: number, microUsdPerToken: bigint): bigint {
  return divideRoundingUp(amountAtomic * microUsdPerToken, 10n ** BigInt(decimals));
}

/** In whole tokens, with the symbol. */
export function formatToken(amountAtomic: bigint, { decimals, symbol }: Pick<Token, "decimals" | "symbol">): string {
  return `${formatUnits(amountAtomic, decimals)} ${symbol}`;
}

/** From whole tokens. Undefined for anything but plain digits, and for more places than the token has: nothing is rounded. */
export function parseToken(text: string, { decimals }: Token): bigint | undefined {
  const match = /^\d{1,40}(?:\.(\d+))?$/.exec(text.trim());
  return match && (match[1]?.length ?? 0) <= decimals ? parseUnits(match[0], decimals) : undefined;
}
