import { mostAtomic } from "../invoice/offer.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { SettingKey } from "../ledger/settings.ts";
import type { Address } from "../money/catalog.ts";
import type { ReservedPayment } from "../payment/payment.ts";
import type { Clock } from "../system/clock.ts";
import { coalesce } from "../system/coalesce.ts";
import { messageOf } from "../system/errors.ts";
import {
  LAPSE_OVERDUE_MS,
  LONGEST_POLL_BACKOFF_MS,
  POLL_BUSY_AHEAD_MS,
  POLL_BUSY_MS,
  POLL_IDLE_MS,
  POLL_OPEN_MS,
  SECOND,
} from "../system/limits.ts";
import { findingOf } from "./findings.ts";
import type { ChainHead, ChainView, Observation, Observer, Reading } from "./observer.ts";

const NOTHING_SEEN: Observation["view"] = {
  head: null,
  balances: new Map(),
  logsProblem: null,
  catchingUp: false,
  unread: null,
};

export interface WatchOptions {
  ledger: Ledger;
  clock: Clock;
  network: string;
  payer: Address;
  observer: Observer;
  onView(): void;
  /** The cursor has been stored. */
  onStored?(): void;
}

/** One wallet on one network: stores what its observer reads, keeps what the last pass saw, and knows when the next is due. */
export class Watch {
  /** Null until the first pass has ended. */
  view: ChainView | null = null;
  /** Resolves when the last pass has finished with older blocks. It never rejects. */
  backlog: Promise<void> = Promise.resolve();
  /** Resolves after a pass that began after the call. It never rejects. */
  readonly pass = coalesce(() => this.#pass().catch((error: unknown) => this.#fail(error)));
  readonly #options: WatchOptions;
  readonly #cursorKey: SettingKey;
  #failures = 0;
  #isBusy = false;
  #isHurried = true;
  /** When the newest block's time last changed. */
  #movedAt = 0;

  constructor(options: WatchOptions) {
    this.#options = options;
    this.#cursorKey = `cursor ${options.network} ${options.payer}`;
  }

  get isDue(): boolean {
    return this.#isHurried || Math.abs(this.#options.clock.now() - (this.view?.at ?? 0)) >= this.#waitMs();
  }

  /** Makes the next pass due now. */
  hurry(): void {
    this.#isHurried = true;
  }

  /** Holds that the chain should have decided by now, and has been asked about. */
  undecided(limit: number): ReservedPayment[] {
    if (!this.view || (this.view.catchingUp && this.view.problem === null)) return [];
    return this.#expiring(-Infinity, -LAPSE_OVERDUE_MS, limit).filter(({ state }) => state !== "reserved");
  }

  /** Ends a hold at its full amount. If its transfer or cancellation is read later, that takes the place of this. */
  countAsSpent(payment: ReservedPayment): void {
    const { ledger, clock, observer } = this.#options;
    const cursor = ledger.settings.get(this.#cursorKey);
    const block = cursor === undefined ? -1 : observer.nextBlock(cursor);
    const place = { block, blockTime: null, txHash: null, logIndex: null };
    const finding = findingOf("counted", payment, mostAtomic(payment.offer), place, clock.now());
    ledger.apply(payment.id, { type: "settled", finding });
  }

  #waitMs(): number {
    const holds = (fromMs: number, toMs: number): boolean => this.#expiring(fromMs, toMs, 1).length > 0;
    if (this.#failures > 0) {
      const longest = holds(-LAPSE_OVERDUE_MS, Infinity) ? POLL_OPEN_MS : LONGEST_POLL_BACKOFF_MS;
      return Math.min(POLL_BUSY_MS * 2 ** (this.#failures - 1), longest);
    }
    // Nothing that waits for blocks can go on while none come.
    const isStalled = this.#options.clock.now() - this.#movedAt > LAPSE_OVERDUE_MS;
    if ((this.#isBusy && !isStalled) || holds(-LAPSE_OVERDUE_MS, POLL_BUSY_AHEAD_MS)) return 0;
    return holds(0, Infinity) ? POLL_OPEN_MS : POLL_IDLE_MS;
  }

  /** Held payments that expire between two offsets from now. Now is the chain's, since our clock may be wrong. */
  #expiring(fromMs: number, toMs: number, limit: number): ReservedPayment[] {
    const { ledger, clock, network, payer } = this.#options;
    const head = this.view?.head;
    const now = head ? head.timestamp * SECOND + Math.max(0, clock.now() - this.#movedAt) : clock.now();
    return ledger.payments.heldExpiring(network, payer, (now + fromMs) / SECOND, (now + toMs) / SECOND, limit);
  }

  async #pass(): Promise<void> {
    await this.backlog;
    const { ledger, clock, observer } = this.#options;
    this.#isHurried = false;
    const observation = await observer.observe(ledger.payments, ledger.settings.get(this.#cursorKey));
    this.#store(observation, observation.view.head);
    [this.#failures, this.#isBusy] = [0, observation.isBusy];
    if (observation.view.head?.timestamp !== this.view?.head?.timestamp) this.#movedAt = clock.now();
    // A purchase may be waiting for this pass, and it has no need of older blocks.
    this.backlog = this.#catchUp(observation).catch((error: unknown) => this.#fail(error));
    this.#publish(observation.view, null);
  }

  async #catchUp(observation: Observation): Promise<void> {
    for await (const reading of observation.backlog()) this.#store(reading);
  }

  /** The judgement and the cursor are one transaction, so neither a crash nor a failed write skips a block. */
  #store(reading: Reading, head?: ChainHead | null): void {
    const { ledger, clock, network } = this.#options;
    ledger.transaction(() => {
      if (head) ledger.noteBlock(network, head.timestamp * SECOND);
      const { events, outflows } = reading.judge(clock.now());
      for (const { paymentId, event } of events) ledger.apply(paymentId, event);
      for (const outflow of outflows) if (!ledger.records.hasOutflow(outflow.id)) ledger.append(outflow);
      ledger.settings.set(this.#cursorKey, reading.cursor);
    });
    this.#options.onStored?.();
  }

  #fail(error: unknown): void {
    this.#failures++;
    this.#publish(this.view ?? NOTHING_SEEN, messageOf(error));
  }

  #publish(seen: Observation["view"], problem: string | null): void {
    this.view = { ...seen, at: this.#options.clock.now(), problem };
    this.#options.onView();
  }
}
