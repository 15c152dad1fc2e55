import type { Outflow } from "../ledger/record.ts";

export type OutgoingTransfer = Pick<Outflow, "txHash" | "to"> & { token: string; block: number; amount: bigint };

/**
 * Tells whether a transfer is among the outflows that the owner has marked as seen. Each outflow covers its amount once, so
 * that it cannot excuse a second theft.
 */
export function matchSeen(outflows: readonly Outflow[]): (transfer: OutgoingTransfer) => boolean {
  const seen = outflows.map((outflow) => ({ ...outflow, left: BigInt(outflow.amountAtomic) }));
  return ({ txHash, to, token, block, amount }) => {
    const large = seen.filter(({ left }) => left >= amount);
    const found =
      large.find((one) => one.txHash === txHash && one.to === to && BigInt(one.amountAtomic) === amount) ??
      large.find((one) => {
        // Where only the balance showed it, its id ends with the token and the block by which the money had left.
        const [fellIn, fellBy] = one.id.split(":").slice(-2);
        return one.txHash === null && fellIn === token && block <= Number(fellBy);
      });
    if (found) found.left -= amount;
    return found !== undefined;
  };
}
