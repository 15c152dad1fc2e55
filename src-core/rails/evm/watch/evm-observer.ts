import type { Hex } from "viem";
import type { Token } from "../../../money/catalog.ts";
import { hasExpired } from "../../../payment/lapse.ts";
import type { Clock } from "../../../system/clock.ts";
import { CHAIN_BEHIND_MS, SECOND } from "../../../system/limits.ts";
import { describeFailure, EndpointsFailed, rotated } from "../../failover.ts";
import type { Observation, Observer, PaymentQueries, Reading } from "../../observer.ts";
import { wasAway } from "./balance-check.ts";
import type { Block, ChainReader, EvmTokenBalance } from "./chain-reader.ts";
import { readCursor } from "./cursor.ts";
import { CalldataNonces } from "./evidence.ts";
import { judge } from "./judge.ts";
import { LogRanges } from "./log-ranges.ts";
import type { LogSearch } from "./log-search.ts";
import { Pass, type Watched } from "./pass.ts";
import type { Scan } from "./scan.ts";
import { type Latest, Scanner } from "./scanner.ts";

export interface EvmObserverOptions extends Watched {
  clock: Clock;
  /** The same objects for as long as the endpoints stay the same. */
  readers(): readonly ChainReader[];
  /** Those of other networks are ignored. */
  tokens(): readonly Token[];
}

function readingOf(scan: Scan, open: PaymentQueries): Reading {
  return { cursor: JSON.stringify(scan.cursor), judge: (now) => judge(scan, open, now) };
}

function viewOf({ head, tokens }: Pass, latest: Latest, search: LogSearch): Observation["view"] {
  const { checked, pending, unread } = latest.scan.cursor;
  const [fromBlock, toBlock] =
    pending && wasAway(checked, pending) ? [checked.block.number + 1, pending.block.number] : (unread ?? []);
  return {
    head,
    balances: new Map(tokens.map(({ address }, index) => [address, latest.balances[index] as EvmTokenBalance])),
    logsProblem: latest.logsProblem ?? search.problem,
    catchingUp: search.unsearched.some(({ reservation }) => hasExpired(reservation, head.timestamp)),
    isComparing: pending !== undefined,
    unread: fromBlock === undefined || toBlock === undefined ? null : { fromBlock, toBlock },
  };
}

/** Reads from the best of a network's endpoints. */
export class EvmObserver implements Observer {
  readonly #options: EvmObserverOptions;
  readonly #calldata = new CalldataNonces();
  readonly #ranges = new WeakMap<ChainReader, LogRanges>();
  /** By the first of the endpoints, so that with new ones every search starts afresh. */
  readonly #scanners = new WeakMap<ChainReader, Scanner>();
  #preferred: ChainReader | undefined;
  #lastHead: Hex | undefined;

  constructor(options: EvmObserverOptions) {
    this.#options = options;
  }

  nextBlock(cursor: string): number {
    const { pending, checked } = readCursor(cursor);
    return (pending ?? checked).block.number + 1;
  }

  async observe(open: PaymentQueries, cursor: string | undefined): Promise<Observation> {
    const last = cursor === undefined ? undefined : readCursor(cursor);
    const tokens = this.#options.tokens().filter(({ network }) => network === this.#options.network);
    const first = this.#options.readers()[0] as ChainReader;
    const scanner = this.#scanners.get(first) ?? new Scanner(this.#options.clock);
    this.#scanners.set(first, scanner);
    const problems: string[] = [];
    const note = (reader: ChainReader, error: unknown): void => void problems.push(describeFailure(reader, error));
    for await (const { reader, head } of this.#candidates(note)) {
      const ranges = this.#ranges.get(reader) ?? new LogRanges(reader);
      this.#ranges.set(reader, ranges);
      const pass = new Pass({ ...this.#options, calldata: this.#calldata }, open, tokens, ranges, head);
      const latest = await scanner.latest(pass, last).catch((error: unknown) => note(reader, error));
      if (!latest) continue;
      [this.#preferred, this.#lastHead] = [reader, head.hash];
      if (latest.logsProblem) this.#passOver(reader);
      const older = scanner.backlog(pass, latest, () => this.#passOver(reader));
      return {
        ...readingOf(latest.scan, open),
        view: viewOf(pass, latest, scanner.search),
        isBusy: latest.isBusy,
        async *backlog() {
          for await (const read of older) yield readingOf(read, open);
        },
      };
    }
    throw new EndpointsFailed(problems);
  }

  /** An endpoint that does not give the logs that are needed gives up its place, and the next pass asks another. */
  #passOver(reader: ChainReader): void {
    const readers = this.#options.readers();
    this.#preferred = readers[(readers.indexOf(reader) + 1) % readers.length];
  }

  /** Endpoints that are up to date, the last good one first; then those that are behind, the least behind first. */
  async *#candidates(
    note: (reader: ChainReader, error: unknown) => void,
  ): AsyncGenerator<{ reader: ChainReader; head: Block }> {
    const behind: { reader: ChainReader; head: Block }[] = [];
    const readers = this.#options.readers();
    const first = Math.max(0, readers.indexOf(this.#preferred as ChainReader));
    for (const reader of rotated(readers, first)) {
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
