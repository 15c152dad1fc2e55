import type { Address, Token } from "../../../money/catalog.ts";
import type { Clock } from "../../../system/clock.ts";
import { coalesce } from "../../../system/coalesce.ts";
import { messageOf } from "../../../system/errors.ts";
import { CHAIN_BEHIND_MS, SECOND } from "../../../system/limits.ts";
import { type Block, type ChainReader, type Holding, RpcError } from "./chain-reader.ts";
import { LogRanges } from "./log-ranges.ts";
import type { Watcher } from "./watcher.ts";

/** The outcome of the last pass over one network. */
export interface ChainView {
  at: number;
  /** Why the chain could not be read. The holdings are then the last that were. */
  problem: string | null;
  /** The same for older blocks that are still to be read. */
  backlogProblem: string | null;
  head: Block | null;
  holdings: ReadonlyMap<Address, Holding>;
  /** Ids of payments that are known to be paid, and are held while their log is searched for. */
  spent: ReadonlySet<string>;
}

export interface LinkSource {
  readers(): readonly ChainReader[];
  tokens(): readonly Token[];
}

function describe(reader: ChainReader, error: unknown): string {
  return error instanceof RpcError ? `${reader.name} ${error.message}` : messageOf(error);
}

/** Runs a watcher's passes on the best of a network's endpoints, and keeps what the last one saw. */
export class NetworkLink {
  /** Null until the first pass has ended. */
  view: ChainView | null = null;
  readonly watcher: Watcher;
  /** Resolves after a pass that began after the call. It never rejects. */
  readonly pass = coalesce(() => this.#pass().catch((error: unknown) => this.#publish(undefined, messageOf(error))));
  /** Why older blocks could not be read. */
  #backlogProblem: string | null = null;
  readonly #source: LinkSource;
  readonly #clock: Clock;
  readonly #onView: () => void;
  readonly #ranges = new WeakMap<ChainReader, LogRanges>();
  #preferred: ChainReader | undefined;
  #backlog: Promise<void> = Promise.resolve();

  constructor(watcher: Watcher, source: LinkSource, clock: Clock, onView: () => void) {
    this.watcher = watcher;
    this.#source = source;
    this.#clock = clock;
    this.#onView = onView;
  }

  /** Resolves when the watcher is at rest. */
  async idle(): Promise<void> {
    await this.#backlog;
  }

  async #pass(): Promise<void> {
    await this.#backlog;
    const tokens = this.#source.tokens();
    const problems: string[] = [];
    const note = (reader: ChainReader, error: unknown): void => void problems.push(describe(reader, error));
    let seen: Pick<ChainView, "head" | "holdings"> | undefined;
    for await (const { reader, head } of this.#candidates(note)) {
      const ranges = this.#ranges.get(reader) ?? new LogRanges(reader);
      this.#ranges.set(reader, ranges);
      try {
        const holdings = await this.watcher.readLatest(ranges, head, tokens);
        seen = { head, holdings: new Map(tokens.map(({ address }, index) => [address, holdings[index] as Holding])) };
        this.#preferred = reader;
        // An endpoint that will not serve old blocks gives up its place, and the next pass asks another.
        const readers = this.#source.readers();
        this.#backlog = this.watcher.readBacklog(ranges, tokens).then(
          () => {
            this.#backlogProblem = null;
          },
          (error: unknown) => {
            this.#backlogProblem = describe(reader, error);
            this.#preferred = readers[(readers.indexOf(reader) + 1) % readers.length];
          },
        );
        break;
      } catch (error) {
        note(reader, error);
      }
    }
    this.#publish(seen, problems.join("; "));
  }

  #publish(seen: Pick<ChainView, "head" | "holdings"> | undefined, problem: string): void {
    const { head, holdings } = seen ?? this.view ?? { head: null, holdings: new Map() };
    this.view = {
      at: this.#clock.now(),
      problem: seen ? null : problem,
      backlogProblem: this.#backlogProblem,
      head,
      holdings,
      spent: this.watcher.spent,
    };
    this.#onView();
  }

  /** Endpoints that are up to date, the last good one first; then those that are behind, the least behind first. */
  async *#candidates(
    note: (reader: ChainReader, error: unknown) => void,
  ): AsyncGenerator<{ reader: ChainReader; head: Block }> {
    const behind: { reader: ChainReader; head: Block }[] = [];
    const readers = this.#source.readers();
    const first = Math.max(0, readers.indexOf(this.#preferred as ChainReader));
    for (const reader of [...readers.slice(first), ...readers.slice(0, first)]) {
      const head = await reader.head().catch((error: unknown) => note(reader, error));
      if (!head) continue;
      const stalled = head.hash === this.view?.head?.hash;
      if (stalled || this.#clock.now() - head.timestamp * SECOND > CHAIN_BEHIND_MS) behind.push({ reader, head });
      else yield { reader, head };
    }
    yield* behind.sort((a, b) => b.head.number - a.head.number);
  }
}
