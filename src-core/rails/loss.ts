import type { Outflow } from "../ledger/record.ts";
import type { Address, Token } from "../money/catalog.ts";

/** Money that left a wallet, and that no payment or withdrawal accounts for. An observer and an audit give it the same `id`. */
export type Loss = Pick<Outflow, "id" | "to" | "txHash" | "block" | "blockTime" | "source"> & { amount: bigint };

/** The ledger's record of a loss, which raises the alarm. */
export function outflowOf(
  { id, to, amount, txHash, block, blockTime, source }: Loss,
  { network, symbol, decimals }: Pick<Token, "network" | "symbol" | "decimals">,
  from: Address,
  now: number,
): Outflow {
  const moved = { network, symbol, decimals, from, to, amountAtomic: String(amount) };
  return { kind: "outflow", id, ts: now, ...moved, txHash, block, blockTime, ...(source && { source }) };
}
