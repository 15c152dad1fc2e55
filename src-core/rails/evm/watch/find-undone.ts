import type { ReservedPayment } from "../../../payment/payment.ts";
import type { ChainReader } from "./chain-reader.ts";

/** Of settled payments whose log is no longer given, those that a reorganisation has really undone. */
export async function findUndone(
  reader: ChainReader,
  vanished: ReservedPayment[],
  head: number,
): Promise<ReservedPayment[]> {
  const usedNow = await reader.noncesUsed(vanished, head);
  const undone = vanished.filter((_, index) => usedNow[index] === false);
  // A nonce that is used now may have been cancelled or spent anew, in which case it was unused at the block that was noted.
  const doubtful = vanished.filter((_, index) => usedNow[index]);
  for (const [block, payments] of Map.groupBy(doubtful, ({ finding }) => Math.min(finding?.block ?? head, head))) {
    // An endpoint may no longer have the state of an old block.
    const usedThen = await reader.noncesUsed(payments, block).catch(() => []);
    undone.push(...payments.filter((_, index) => usedThen[index] === false));
  }
  return undone;
}
