import { hasExpired, hasLapsed } from "../../../payment/lapse.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Clock } from "../../../system/clock.ts";
import {
  BACKLOG_RANGES_PER_PASS,
  CLOCK_SKEW_SECONDS,
  LIVE_SECONDS,
  LOG_SEARCH_WAIT_MS,
  LOST_LOG,
  POLL_BUSY_MS,
  SECOND,
  STATE_CHECKS_PER_SEARCH,
} from "../../../system/limits.ts";
import { describeFailure } from "../../failover.ts";
import type { Block } from "./chain-reader.ts";
import { type Evidence, NO_EVIDENCE } from "./evidence.ts";
import type { BlockRange } from "./log-ranges.ts";
import type { Pass } from "./pass.ts";

interface Sought {
  payment: ReservedPayment;
  since: number;
  /** Searches that ended without its log, and when the last one did. */
  tries: number;
  triedAt: number;
  waitMs: number;
  /** Why the last one could not be finished. */
  problem: string | null;
}

/** One search, for payments whose lifetimes overlap. It may go on over several passes. */
interface Search {
  sought: Sought[];
  /** In seconds. The first is the likeliest. */
  spans: [from: number, to: number][];
  /** What is left of the span that is being read. */
  range?: BlockRange;
  /** Where it is read from. */
  end: "oldest" | "newest";
  pages: number;
}

/** A little before the payment was signed, by the chain's clock if ours was right. */
function startOf({ payment }: Sought): number {
  return payment.reservation.validAfter + CLOCK_SKEW_SECONDS - LIVE_SECONDS;
}

/**
 * Looks for the logs of payments that the chain shows as spent, each in its own lifetime only. Only its log tells
 * whether a used EIP-3009 nonce was paid or cancelled, and what a metered payment took, and whether that has lasted.
 */
export class LogSearch {
  readonly #clock: Clock;
  #sought = new Map<string, Sought>();
  #search: Search | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get problem(): string | null {
    return [...this.#sought.values()].find(({ problem }) => problem)?.problem ?? null;
  }

  /** The payments whose first search has yet to end. */
  get unsearched(): ReservedPayment[] {
    return [...this.#sought.values()].filter(({ tries }) => tries === 0).map(({ payment }) => payment);
  }

  get isDue(): boolean {
    return this.#due().length > 0;
  }

  /** A used Permit2 nonce is taken as paid in the end. An EIP-3009 one is not, since it may have been cancelled. */
  get lost(): ReservedPayment[] {
    const isLost = ({ payment, tries, since }: Sought): boolean =>
      payment.offer.transfer === "permit2" && tries >= LOST_LOG.searches && this.#clock.now() - since >= LOST_LOG.ms;
    return [...this.#sought.values()].filter(isLost).map(({ payment }) => payment);
  }

  /** Names all that is wanted now. */
  seek(payments: ReservedPayment[]): void {
    const fresh = { since: this.#clock.now(), tries: 0, triedAt: 0, waitMs: 0, problem: null };
    this.#sought = new Map(
      payments.map((payment) => [payment.id, Object.assign(this.#sought.get(payment.id) ?? { ...fresh }, { payment })]),
    );
  }

  /** Reads for a moment. It calls `inVain` after a search that leaves a log unfound. */
  async *read(pass: Pass, deep: Block, inVain: () => void): AsyncGenerator<Evidence> {
    const stopAt = this.#clock.now() + POLL_BUSY_MS;
    for (let count = 0; count < BACKLOG_RANGES_PER_PASS && this.#clock.now() < stopAt; count++) {
      const search = this.#search ?? this.#plan();
      this.#search = search;
      if (!search) return;
      let problem: string | null = null;
      try {
        if (this.#unfound(search).length > 0 && (yield* this.#readPage(pass, search))) continue;
        const evidence = await this.#voided(pass, deep, this.#unfound(search));
        yield evidence;
        for (const { payment } of evidence.voided) this.#sought.delete(payment.id);
      } catch (error) {
        problem = describeFailure(pass.reader, error);
      }
      this.#search = undefined;
      const unfound = this.#unfound(search);
      // The wait doubles, and is longer for a search that took many requests.
      const firstWaitMs = Math.max(LOG_SEARCH_WAIT_MS.least, search.pages * SECOND);
      for (const one of unfound) {
        const waitMs = Math.min(firstWaitMs * 2 ** one.tries, LOG_SEARCH_WAIT_MS.most);
        Object.assign(one, { tries: one.tries + 1, triedAt: this.#clock.now(), waitMs, problem });
      }
      if (unfound.length > 0) inVain();
    }
  }

  #due(): Sought[] {
    const now = this.#clock.now();
    return [...this.#sought.values()].filter(({ triedAt, waitMs }) => Math.abs(now - triedAt) >= waitMs);
  }

  #unfound({ sought }: Search): Sought[] {
    return sought.filter((one) => this.#sought.get(one.payment.id) === one);
  }

  /** Payments that have not been looked for go first, and of those the newest. */
  #plan(): Search | undefined {
    const due = this.#due();
    const unsearched = due.filter(({ tries }) => tries === 0);
    let sought: Sought[] = [];
    let end = 0;
    for (const one of (unsearched.length > 0 ? unsearched : due).sort((a, b) => startOf(a) - startOf(b))) {
      if (startOf(one) > end) sought = [];
      sought.push(one);
      end = Math.max(end, one.payment.reservation.validBefore + 1);
    }
    const [first] = sought;
    if (!first) return undefined;
    const spans: Search["spans"] = [[startOf(first), end]];
    // If our clock was ahead, it may have settled earlier. That is rare and costs more, so only some searches look there.
    if (sought.some(({ tries }) => tries % 4 === 1)) spans.push([first.payment.reservation.validAfter, startOf(first)]);
    // An endpoint that refused the oldest of these blocks may still have the newest.
    return { sought, spans, end: first.problem ? "newest" : "oldest", pages: 0 };
  }

  /** False if nothing was left to read. */
  async *#readPage(pass: Pass, search: Search): AsyncGenerator<Evidence, boolean> {
    if (!search.range) {
      const [span] = search.spans;
      if (!span) return false;
      const [from, to] = [await pass.blocks.at(span[0]), await pass.blocks.at(span[1])];
      search.range = [(await pass.blocks.block(from)) ? from : Math.min(from + 1, to), to];
      search.spans.shift();
    }
    const [from, to] = search.range;
    const { evidence, read } = await pass.readPage(search.range, search.end);
    yield evidence;
    const rest: BlockRange = search.end === "oldest" ? [read[1] + 1, to] : [from, read[0] - 1];
    search.range = rest[0] <= rest[1] ? rest : undefined;
    search.pages++;
    for (const { id } of pass.settled(...read).filter(({ finding }) => finding?.rest !== "held"))
      this.#sought.delete(id);
    for (const { payment } of evidence.voided) this.#sought.delete(payment.id);
    return true;
  }

  /**
   * An authorization can be cancelled outside its lifetime, where no log is sought. If the endpoint has old state, that
   * shows it: the nonce was unused after the expiry, or used before the payment could have been made.
   */
  async #voided({ reader, blocks }: Pass, deep: Block, unfound: Sought[]): Promise<Evidence> {
    const voided: Evidence["voided"] = [];
    for (const { payment } of unfound.slice(0, STATE_CHECKS_PER_SEARCH)) {
      const { validAfter, validBefore } = payment.reservation;
      const canBeCancelled = ["eip3009", "permit2"].includes(payment.offer.transfer);
      if (!canBeCancelled || payment.state !== "sent" || !hasExpired(payment.reservation, deep.timestamp)) continue;
      const before = await reader.state([payment], await blocks.at(validAfter - 1));
      const after = await reader.state([payment], await blocks.after(validBefore));
      if (
        (before.used[0] === true && before.timestamp < validAfter && !before.isLatest) ||
        hasLapsed(payment.reservation, after.used[0], after.timestamp)
      )
        voided.push({ payment, place: { block: deep.number, blockTime: null, txHash: null, logIndex: null } });
    }
    return { ...NO_EVIDENCE, voided };
  }
}
