import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Block } from "./chain-reader.ts";
import type { Pass } from "./pass.ts";
import type { NonceCheck } from "./scan.ts";

/**
 * Of settled payments whose log is no longer given, those that have to be decided again. An endpoint that lags answers
 * with too few logs, so a missing log alone proves nothing. `tip` is the newest block that their logs were read up to.
 */
export async function findUndone(pass: Pass, vanished: ReservedPayment[], tip: Block): Promise<NonceCheck[]> {
  if (vanished.length === 0) return [];
  const { used, timestamp } = await pass.reader.state(vanished, pass.head.number);
  // An older block may be from before the settlement, and a nonce that was unused then says nothing.
  const isCurrent = timestamp >= pass.head.timestamp;
  // After a reorganisation, a nonce that is used may have been cancelled or spent anew.
  const wasReorganised = await pass.blocks.isReplaced(tip);
  return vanished
    .map((payment, index) => ({ payment, used: isCurrent ? (used[index] ?? null) : used[index] || null }))
    .filter((check) => wasReorganised || check.used === false);
}
