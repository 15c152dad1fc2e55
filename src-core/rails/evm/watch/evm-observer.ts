import type { Hex } from "viem";
import { type Address, networkOf, type Token } from "../../../money/catalog.ts";
import type { Clock } from "../../../system/clock.ts";
import { messageOf } from "../../../system/errors.ts";
import { CHAIN_BEHIND_MS, SECOND } from "../../../system/limits.ts";
import type { Observation, Observer, PaymentQueries, Reading } from "../../observer.ts";
import { type Block, type ChainReader, type EvmHolding, RpcError } from "./chain-reader.ts";
import type { Cursor } from "./cursor.ts";
import { FactReader, type Pass } from "./fact-reader.ts";
import type { Facts } from "./facts.ts";
import { judge } from "./judge.ts";
import { LogRanges } from "./log-ranges.ts";

export interface EvmObserverOptions {
  network: string;
  payer: Address;
  clock: Clock;
  /** The same objects for as long as the endpoints stay the same. */
  readers(): readonly ChainReader[];
  /** Those of other networks are ignored. */
  tokens(): readonly Token[];
}

export function createEvmObserver(options: EvmObserverOptions): Observer {
  return new EvmObserver(options);
}

function describe(reader: ChainReader, error: unknown): string {
  return error instanceof RpcError ? `${reader.name} ${error.message}` : messageOf(error);
}

function readingOf(facts: Facts, open: PaymentQueries): Reading {
  return { cursor: JSON.stringify(facts.cursor), judge: (now) => judge(facts, open, now) };
}

/** Reads from the best of a network's endpoints. */
class EvmObserver implements Observer {
  readonly #options: EvmObserverOptions;
  readonly #facts: FactReader;
  readonly #ranges = new WeakMap<ChainReader, LogRanges>();
  #preferred: ChainReader | undefined;
  #lastHead: Hex | undefined;

  constructor(options: EvmObserverOptions) {
    this.#options = options;
    this.#facts = new FactReader(networkOf(options.network), options.payer, options.clock);
  }

  hasBacklog(cursor: string): boolean {
    return (JSON.parse(cursor) as Cursor).gaps.length > 0;
  }

  async observe(open: PaymentQueries, cursor: string | undefined): Promise<Observation> {
    const last = cursor === undefined ? undefined : (JSON.parse(cursor) as Cursor);
    const tokens = this.#options.tokens().filter(({ network }) => network === this.#options.network);
    const problems: string[] = [];
    const note = (reader: ChainReader, error: unknown): void => void problems.push(describe(reader, error));
    for await (const { reader, head } of this.#candidates(note)) {
      const ranges = this.#ranges.get(reader) ?? new LogRanges(reader);
      this.#ranges.set(reader, ranges);
      const pass = { open, ranges, tokens };
      const read = await this.#facts.latest(pass, last, head).catch((error: unknown) => note(reader, error));
      if (!read) continue;
      [this.#preferred, this.#lastHead] = [reader, head.hash];
      const holdings = new Map(tokens.map(({ address }, index) => [address, read.holdings[index] as EvmHolding]));
      return {
        ...readingOf(read.facts, open),
        view: { head, holdings },
        backlog: () => this.#backlog(pass, read.facts.cursor),
      };
    }
    throw new Error(problems.join("; "));
  }

  async *#backlog(pass: Pass, cursor: Cursor): AsyncGenerator<Reading> {
    const readers = this.#options.readers();
    try {
      for await (const facts of this.#facts.backlog(pass, cursor)) yield readingOf(facts, pass.open);
    } catch (error) {
      // An endpoint that will not serve old blocks gives up its place, and the next pass asks another.
      const { reader } = pass.ranges;
      this.#preferred = readers[(readers.indexOf(reader) + 1) % readers.length];
      throw new Error(describe(reader, error), { cause: error });
    }
  }

  /** Endpoints that are up to date, the last good one first; then those that are behind, the least behind first. */
  async *#candidates(
    note: (reader: ChainReader, error: unknown) => void,
  ): AsyncGenerator<{ reader: ChainReader; head: Block }> {
    const behind: { reader: ChainReader; head: Block }[] = [];
    const readers = this.#options.readers();
    const first = Math.max(0, readers.indexOf(this.#preferred as ChainReader));
    for (const reader of [...readers.slice(first), ...readers.slice(0, first)]) {
      const head = await reader.head().catch((error: unknown) => note(reader, error));
      if (!head) continue;
      const stalled = head.hash === this.#lastHead;
      if (stalled || this.#options.clock.now() - head.timestamp * SECOND > CHAIN_BEHIND_MS)
        behind.push({ reader, head });
      else yield { reader, head };
    }
    yield* behind.sort((a, b) => b.head.number - a.head.number);
  }
}
