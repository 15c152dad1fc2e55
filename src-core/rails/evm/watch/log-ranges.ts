import type { Address } from "../../../money/catalog.ts";
import { MAX_LOG_RANGE_BLOCKS } from "../../../system/limits.ts";
import { type ChainLog, type ChainReader, RpcError } from "./chain-reader.ts";

/** Both ends are included. */
export type BlockRange = [from: number, to: number];

/** Full ranges answered in a row before a wider one is tried again. */
const STREAK_TO_WIDEN = 20;

/** Reads logs in ranges as wide as one endpoint will answer. Endpoints state their limit in no common way, so it is found by trying. */
export class LogRanges {
  readonly reader: ChainReader;
  #width = MAX_LOG_RANGE_BLOCKS;
  #streak = 0;

  constructor(reader: ChainReader) {
    this.reader = reader;
  }

  /** One answer's worth, from the start of the range. */
  async next(
    payer: Address,
    tokens: readonly Address[],
    [from, limit]: BlockRange,
  ): Promise<{ logs: ChainLog[]; to: number }> {
    for (let width = Math.min(this.#width, limit - from + 1); ; width = Math.floor(width / 2)) {
      try {
        const logs = await this.reader.logs(payer, tokens, from, from + width - 1);
        if (width < Math.min(this.#width, limit - from + 1)) [this.#width, this.#streak] = [width, 0];
        else if (width === this.#width && ++this.#streak % STREAK_TO_WIDEN === 0)
          this.#width = Math.min(2 * width, MAX_LOG_RANGE_BLOCKS);
        return { logs, to: from + width - 1 };
      } catch (error) {
        if (error instanceof RpcError && error.kind === "refused" && width > 1) continue;
        // Some endpoints time out on a wide range instead of refusing it.
        if (width === this.#width) this.#width = Math.ceil(width / 2);
        throw error;
      }
    }
  }

  async all(payer: Address, tokens: readonly Address[], [from, limit]: BlockRange): Promise<ChainLog[]> {
    const pages: ChainLog[][] = [];
    for (let start = from; start <= limit; ) {
      const { logs, to } = await this.next(payer, tokens, [start, limit]);
      pages.push(logs);
      start = to + 1;
    }
    return pages.flat();
  }
}

/** The last block at or before a time in seconds, or block 0. It looks back from `newest`, so it stays clear of pruned history. */
export async function blockAt(reader: ChainReader, seconds: number, newest: number): Promise<number> {
  let [low, high] = [newest, newest];
  for (let step = 256; low > 0 && (await reader.block(low)).timestamp > seconds; step *= 4)
    [high, low] = [low, Math.max(0, low - step)];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if ((await reader.block(middle)).timestamp > seconds) high = middle;
    else low = middle;
  }
  return low;
}
