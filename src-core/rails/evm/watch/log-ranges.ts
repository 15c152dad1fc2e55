import type { Address } from "../../../money/catalog.ts";
import { LAG_TRIES, LOG_RANGE_BLOCKS, RANGES_TO_WIDEN } from "../../../system/limits.ts";
import { isRefusal } from "../../rpc-error.ts";
import type { ChainLog, ChainReader } from "./chain-reader.ts";

/** Both ends are included. */
export type BlockRange = [from: number, to: number];

const [WIDEST] = LOG_RANGE_BLOCKS;

/** Reads logs in ranges as wide as one endpoint will answer. Endpoints state their limit in no common way, so it is found by trying. */
export class LogRanges {
  readonly reader: ChainReader;
  #width: number = WIDEST;
  /** Full ranges still to be answered before a wider one is tried. */
  #untilWider = 0;
  #isTrial = false;

  constructor(reader: ChainReader) {
    this.reader = reader;
  }

  /** One answer's worth, from one end of the range. */
  async next(
    payer: Address,
    tokens: readonly Address[],
    [from, to]: BlockRange,
    end: "oldest" | "newest" = "oldest",
  ): Promise<{ logs: ChainLog[]; read: BlockRange }> {
    const wanted = Math.min(this.#width, to - from + 1);
    for (let [width, tries] = [wanted, 1]; ; tries++) {
      const read: BlockRange = end === "oldest" ? [from, from + width - 1] : [to - width + 1, to];
      try {
        const logs = await this.reader.logs(payer, tokens, ...read);
        if (width < wanted) this.#narrowTo(width);
        else if (width === this.#width) this.#countFullRange();
        return { logs, read };
      } catch (error) {
        const narrower = LOG_RANGE_BLOCKS.find((blocks) => blocks < width);
        if (!isRefusal(error)) {
          // Some endpoints time out on a wide range instead of refusing it.
          if (width === this.#width && width > 100 && narrower) this.#narrowTo(narrower);
          throw error;
        }
        // A backend that lags refuses blocks that it has yet to see, which says nothing of the endpoint's limit.
        if (tries < LAG_TRIES) continue;
        if (!narrower) {
          // Nor do refusals that go on down to one block: those blocks are pruned.
          this.#width = WIDEST;
          throw error;
        }
        width = narrower;
      }
    }
  }

  async all(payer: Address, tokens: readonly Address[], [from, to]: BlockRange): Promise<ChainLog[]> {
    const pages: ChainLog[][] = [];
    for (let start = from; start <= to; ) {
      const { logs, read } = await this.next(payer, tokens, [start, to]);
      pages.push(logs);
      start = read[1] + 1;
    }
    return pages.flat();
  }

  #narrowTo(width: number): void {
    this.#width = width;
    this.#untilWider = this.#isTrial ? RANGES_TO_WIDEN.again : RANGES_TO_WIDEN.first;
    this.#isTrial = false;
  }

  /** Once it begins to widen, it goes on for as long as the endpoint answers. */
  #countFullRange(): void {
    if (--this.#untilWider > 0) return;
    this.#width = LOG_RANGE_BLOCKS.findLast((blocks) => blocks > this.#width) ?? WIDEST;
    this.#isTrial = true;
  }
}
