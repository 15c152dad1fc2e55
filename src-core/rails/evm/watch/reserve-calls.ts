import { erc20Abi, type Hex } from "viem";
import type { WatchedReserve } from "../../reserve-rail.ts";
import { authorizationState } from "../eip3009.ts";
import type { ContractCall } from "./call-batch.ts";

/** A reserve's balance, and then whether each nonce is used. */
export function reserveCalls({
  address,
  token,
  taken,
}: Omit<WatchedReserve, "taken"> & { taken: { nonce: string }[] }): ContractCall[] {
  return [
    { address: token.address as Hex, abi: erc20Abi, functionName: "balanceOf", args: [address] },
    ...taken.map(({ nonce }) => authorizationState(token, address, nonce)),
  ];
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
