import type { ReservedPayment } from "../../../payment/payment.ts";
import { DEEP_REORG_BLOCKS } from "../../../system/limits.ts";
import { type Block, type ChainReader, RpcError } from "./chain-reader.ts";
import { type BlockRange, blockAt } from "./log-ranges.ts";

export const FOREVER = Number.MAX_SAFE_INTEGER;

/** How far the chain has been read. It is stored as JSON. */
export interface Cursor {
  /** Logs after this block are read again in each pass, since a reorganisation may still change them. */
  deep: Block;
  /** Older ranges that are still to be read. */
  gaps: BlockRange[];
  /** What left the wallet up to this block is from before Purser knew it. */
  watchedFrom: number;
}

/** Where a pass reads on from, and the blocks whose settlements are in doubt. */
export interface Start extends Omit<Cursor, "deep"> {
  readTo: number;
  doubtFrom: number;
  doubtTo: number;
}

/** With no cursor, reading starts where the oldest held payment could first have settled. */
export async function firstStart(
  reader: ChainReader,
  held: ReservedPayment[],
  head: Block,
  deepNumber: number,
): Promise<Start> {
  const starts = held.map(({ reservation }) => reservation.validAfter);
  const readTo = starts.length > 0 ? (await blockAt(reader, Math.min(...starts), deepNumber)) - 1 : deepNumber;
  return { readTo, gaps: [], watchedFrom: head.number, doubtFrom: readTo + 1, doubtTo: head.number };
}

/** From the cursor's block, or from well before it if a deep reorganisation has replaced that block. */
export async function resume(
  reader: ChainReader,
  { deep, gaps, watchedFrom }: Cursor,
  head: Block,
  deepNumber: number,
): Promise<Start> {
  if (head.number < deep.number && head.timestamp <= deep.timestamp)
    throw new RpcError("unreachable", "is behind blocks that were already read");
  if (head.number >= deep.number && (await reader.block(deep.number)).hash === deep.hash) {
    return { readTo: deep.number, gaps, watchedFrom, doubtFrom: deep.number + 1, doubtTo: head.number };
  }
  const readTo = Math.max(-1, Math.min(deep.number, deepNumber) - DEEP_REORG_BLOCKS);
  const kept = gaps.filter(([from]) => from <= readTo).map(([from, to]): BlockRange => [from, Math.min(to, readTo)]);
  return {
    readTo,
    gaps: kept,
    watchedFrom: Math.min(watchedFrom, head.number),
    doubtFrom: readTo + 1,
    doubtTo: FOREVER,
  };
}
