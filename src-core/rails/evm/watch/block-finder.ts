import { LAG_BLOCKS, LAG_TRIES } from "../../../system/limits.ts";
import { RpcError } from "../../rpc-error.ts";
import type { Block, ChainReader } from "./chain-reader.ts";

/** Finds the blocks below one head, by number or by time. It assumes no block time, since networks change theirs. */
export class BlockFinder {
  readonly #reader: ChainReader;
  readonly #head: Block;
  readonly #known = new Map<number, Block | null>();

  constructor(reader: ChainReader, head: Block) {
    this.#reader = reader;
    this.#head = head;
    this.#known.set(head.number, head);
  }

  /** Null if the endpoint has pruned it. */
  async block(number: number): Promise<Block | null> {
    let block = this.#known.get(number);
    if (block !== undefined) return block;
    for (let tries = this.#head.number - number < LAG_BLOCKS ? LAG_TRIES : 1; !block && tries > 0; tries--)
      block = await this.#reader.block(number);
    this.#known.set(number, block ?? null);
    return block ?? null;
  }

  /** Whether a reorganisation has replaced a block. One that the endpoint has pruned is too old for that. */
  async isReplaced({ number, hash }: Block): Promise<boolean> {
    return number > this.#head.number || ((await this.block(number))?.hash ?? hash) !== hash;
  }

  /** A block of that very second, or else the last one before it. For a pruned time it is the last pruned block. */
  async at(seconds: number): Promise<number> {
    for (let round = 0; ; round++) {
      let [low, high]: [number, Block | undefined] = [-1, undefined];
      for (const [number, block] of this.#known) {
        if (!block || block.timestamp <= seconds) low = Math.max(low, number);
        else if (!high || number < high.number) high = block;
      }
      if (!high || high.number - low <= 1 || this.#known.get(low)?.timestamp === seconds) return Math.max(low, 0);
      const guess = Math.floor(this.#guess(seconds, low, high, round));
      await this.block(Math.min(Math.max(guess, low + 1), high.number - 1));
    }
  }

  /** One of the first blocks after that second, or the head if there is none. */
  async after(seconds: number): Promise<number> {
    const number = await this.at(seconds + 1);
    const isAfter = (this.#known.get(number)?.timestamp ?? 0) > seconds;
    return isAfter ? number : Math.min(number + 1, this.#head.number);
  }

  /** The newest block, or nearly, that is `depthSeconds` older than the head. */
  async deep(depthSeconds: number): Promise<Block> {
    const block = await this.block(await this.at(this.#head.timestamp - depthSeconds));
    if (!block) throw new RpcError("unreachable", "does not give its recent blocks");
    return block;
  }

  /** Blocks come at a nearly steady rate, so a straight line mostly hits. Every third guess halves the range in case not. */
  #guess(seconds: number, low: number, high: Block, round: number): number {
    const other = this.#known.get(low) ?? this.#head;
    const perSecond = Math.abs(high.number - other.number) / Math.max(1, Math.abs(high.timestamp - other.timestamp));
    const onLine = high.number - (high.timestamp - seconds) * perSecond;
    if (low < 0) return Math.min(onLine, high.number - 16 * 4 ** round);
    return round % 3 === 2 || onLine < low ? (low + high.number) / 2 : onLine;
  }
}
