import { LedgerError } from "../ledger/errors.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { type Address, networkOf } from "../money/catalog.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Clock } from "../system/clock.ts";
import { CLOCK_JUMP_MS, DAY, HOUR, MINUTE, SECOND } from "../system/limits.ts";
import { agreesWithOurs, type Comparison, compareClocks, takesSides } from "./compare-clocks.ts";
import type { Chain } from "./reconciler.ts";

export interface TimeReading {
  /** Added to this machine's time, it gives the chain's, in which an authorization's times are written. */
  correctionMs: number;
  /** The chain has not been read yet, or not since the clock jumped. */
  isUnread: boolean;
  /** Why nothing may be signed. */
  refusal?: Refusal;
}

/** What is known of one network since the clock last jumped. The offsets are those of `compareClocks`. */
interface Known {
  network: string;
  payer: Address;
  chain?: number;
  witness?: number;
  /** The `at` of a view that the clock stamped before it jumped. */
  outdatedAt?: number;
  awaitsRefresh?: boolean;
}

function inWords(offsetMs: number): string {
  const ms = Math.abs(offsetMs);
  const [unit, size] = ms >= 2 * DAY ? ["days", DAY] : ms >= 2 * HOUR ? ["hours", HOUR] : ["minutes", MINUTE];
  return `${Math.round(ms / size)} ${unit} ${offsetMs < 0 ? "ahead of" : "behind"}`;
}

function refusalOf(comparison: Comparison, { network, chain }: Known): Refusal | undefined {
  if (comparison.kind === "checked" || comparison.kind === "unchecked") return undefined;
  const { name } = networkOf(network);
  const [offsetMs, other, otherwise] =
    comparison.kind === "wrong"
      ? [comparison.correctionMs, `the time on ${name}`, ""]
      : chain === undefined
        ? [comparison.offsetMs, `the merchant's, and ${name} cannot be read`, ""]
        : [comparison.offsetMs, `${name}'s newest block`, " If it is right, the RPC endpoint is stuck."];
  return {
    code: "clock_wrong",
    message: `This machine's clock is ${inWords(offsetMs)} ${other}, so nothing is signed. Ask the owner to set the clock.${otherwise}`,
  };
}

/**
 * The time on each chain, worked out from what the reconciler last read, so that a payment needs no round trip. A small error
 * in this machine's clock is corrected, and a large one is refused. The ledger sees to it that neither refills a day.
 */
export class ChainTime {
  readonly #chain: Chain;
  readonly #clock: Clock;
  readonly #ledger: Ledger;
  readonly #known = new Map<string, Known>();
  /** The clock less the monotonic one. It changes when the clock is set, and on most systems after a sleep. */
  #origin: number;
  #hasJumped = false;

  constructor({ chain, clock, ledger }: { chain: Chain; clock: Clock; ledger: Ledger }) {
    this.#chain = chain;
    this.#clock = clock;
    this.#ledger = ledger;
    this.#origin = clock.now() - clock.monotonic();
  }

  /** It waits for nothing. `merchantOffsetMs` is how far ahead of this clock the merchant's was, at its invoice. */
  read(network: string, payer: Address, merchantOffsetMs?: number): TimeReading {
    const known = this.#look(network, payer);
    const comparison = this.#compare(known, merchantOffsetMs);
    return {
      correctionMs: "correctionMs" in comparison ? comparison.correctionMs : 0,
      isUnread: known.awaitsRefresh === true || this.#chain.view(network, payer) === null,
      refusal: refusalOf(comparison, known),
    };
  }

  /** This machine's time, corrected to the chain's. */
  now(network: string, payer: Address): number {
    return this.#clock.now() + this.read(network, payer).correctionMs;
  }

  /** `Chain.refresh`, after which the view is trusted again. */
  async refresh(network: string, payer: Address): Promise<boolean> {
    const done = await this.#chain.refresh(network, payer);
    const known = this.#look(network, payer);
    known.awaitsRefresh = false;
    if (done) known.outdatedAt = undefined;
    this.putDayRight(network, payer);
    return done;
  }

  /** Brings back a budget day that a wrong clock left in the future, once this clock has been shown to be right. */
  putDayRight(network: string, payer: Address): void {
    try {
      if (this.#ledger.isAhead() && this.#compare(this.#look(network, payer)).kind === "checked")
        this.#ledger.returnToToday();
    } catch (error) {
      // The next payment reports a ledger that cannot be written, and the next reading of the chain tries again.
      if (!(error instanceof LedgerError)) throw error;
    }
  }

  #compare(known: Known, merchantOffsetMs?: number): Comparison {
    const { chain } = known;
    if (chain === undefined) return compareClocks({ chain, witness: merchantOffsetMs });
    // Kept for the status and for resends, which have no invoice.
    if (takesSides({ chain, witness: merchantOffsetMs })) known.witness = merchantOffsetMs;
    const liveChain = [...this.#known.values()].find((other) => agreesWithOurs(other.chain));
    return compareClocks({ chain, witness: known.witness ?? liveChain?.chain });
  }

  /** An offset stays true while the chain cannot be read, until the clock jumps. */
  #look(network: string, payer: Address): Known {
    const key = `${network} ${payer}`;
    this.#noticeJump();
    let known = this.#known.get(key);
    if (!known) {
      known = { network, payer };
      this.#known.set(key, known);
      if (this.#hasJumped) this.#startAfresh(known);
    }
    const view = this.#chain.view(network, payer);
    if (view?.problem === null && view.head && view.at !== known.outdatedAt)
      known.chain = view.head.timestamp * SECOND - view.at;
    return known;
  }

  #noticeJump(): void {
    const before = this.#origin;
    this.#origin = this.#clock.now() - this.#clock.monotonic();
    if (Math.abs(this.#origin - before) <= CLOCK_JUMP_MS) return;
    this.#hasJumped = true;
    for (const known of this.#known.values()) this.#startAfresh(known);
  }

  #startAfresh(known: Known): void {
    const { network, payer } = known;
    known.chain = known.witness = undefined;
    known.outdatedAt = this.#chain.view(network, payer)?.at;
    known.awaitsRefresh = true;
    void this.refresh(network, payer);
  }
}
