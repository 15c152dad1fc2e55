import { type ContractFunctionParameters, erc20Abi, type Hex } from "viem";
import type { Address, Token } from "../../../money/catalog.ts";
import type { WatchedReserve } from "../../reserve-rail.ts";
import { authorizationState } from "../eip3009.ts";

export function balanceCall(token: Token, account: Address): ContractFunctionParameters {
  return { address: token.address as Hex, abi: erc20Abi, functionName: "balanceOf", args: [account] };
}

/** A reserve's balance, and then whether each nonce is used. */
export function reserveCalls(token: Token, account: Address, nonces: string[]): ContractFunctionParameters[] {
  return [balanceCall(token, account), ...nonces.map((nonce) => authorizationState(token, account, nonce))];
}

/** `total` adds what the owner has taken out. Undefined if the token left any call unanswered. */
export function reserveTotal(
  { taken }: WatchedReserve,
  results: unknown[],
): { balance: bigint; total: bigint } | undefined {
  if (results.includes(undefined)) return undefined;
  const [balance, ...used] = results as [bigint, ...boolean[]];
  const total = taken.reduce(
    (all, { amountAtomic }, index) => (used[index] ? all + BigInt(amountAtomic) : all),
    balance,
  );
  return { balance, total };
}
