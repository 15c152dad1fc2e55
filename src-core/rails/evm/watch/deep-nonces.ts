import { networkOf } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import { BlockFinder } from "./block-finder.ts";
import type { ChainReader } from "./chain-reader.ts";

/** Whether each nonce is used. One that is not was still unused at `timestamp`, in a block that is deep enough to stay. */
export async function readDeepNonces(
  reader: ChainReader,
  network: string,
  payments: readonly ReservedPayment[],
): Promise<{ timestamp: number; used: (boolean | null)[] }> {
  const deep = await new BlockFinder(reader, await reader.head()).deep(networkOf(network).depthSeconds);
  const { timestamp, used } = await reader.state(payments, deep.number);
  return { timestamp: Math.min(timestamp, deep.timestamp), used };
}
