import { formatUnits } from "viem";
import { networkOf, type Token } from "../../../money/catalog.ts";
import { divideRoundingUp } from "../../../money/usd.ts";

export const GAS_DECIMALS = 18;

/** By chain id, where it is not ETH. */
const COINS: Readonly<Record<number, string>> = {
  50: "XDC",
  51: "TXDC",
  137: "POL",
  143: "MON",
  999: "HYPE",
  1328: "SEI",
  1329: "SEI",
  5042: "USDC",
  10143: "MON",
  38833: "iKAS",
  42220: "CELO",
  43114: "AVAX",
  5042002: "USDC",
  11142220: "CELO",
};

/** On Arc the gas coin and this token are one balance. */
const NATIVE_USDC = "0x3600000000000000000000000000000000000000";

/** Such a network takes its fee from the token that is moved, and prices gas in dollars with `GAS_DECIMALS` places. */
export function hasNoGasCoin(network: string): boolean {
  return networkOf(network).rail === "tempo";
}

export function gasCoinOf(network: string): string {
  if (hasNoGasCoin(network)) return "USD";
  return COINS[networkOf(network).chainId] ?? "ETH";
}

/** What a fee takes from a token's balance, rounded up. */
export function feeInToken(token: Token | null, wei: bigint): bigint {
  const paysFee = token && (token.address === NATIVE_USDC || hasNoGasCoin(token.network));
  return paysFee ? divideRoundingUp(wei, 10n ** BigInt(GAS_DECIMALS - token.decimals)) : 0n;
}

/** Rounded up to two digits, so that a person can type it. */
export function formatGas(wei: bigint, network: string): string {
  const step = 10n ** BigInt(Math.max(0, String(wei).length - 2));
  return `${formatUnits(divideRoundingUp(wei, step) * step, GAS_DECIMALS)} ${gasCoinOf(network)}`;
}
