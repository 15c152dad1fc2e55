import { setMaxListeners } from "node:events";
import { explainLedgerError, LedgerError } from "../ledger/errors.ts";
import type { Payment } from "../payment/payment.ts";
import type { Refusal } from "../policy/refusal.ts";
import { ChainTime } from "../rails/chain-time.ts";
import { waitAtMost } from "../system/clock.ts";
import { APPROVAL_LIFETIME_MS, DRAIN_MS, MAX_CALLS_IN_FLIGHT, SECOND } from "../system/limits.ts";
import { patienceOf } from "./ask.ts";
import type { Call, CallResult, PurchaseDeps, Result } from "./call.ts";
import type { Services } from "./context.ts";
import { Purchase, receiptFor, recordReceipt, refusedResult } from "./context.ts";
import { endInterrupted, handoverOf } from "./keep.ts";
import { purchase } from "./purchase.ts";

/** Until a broken policy says how long a call may wait. */
const DEFAULT_PATIENCE_MS = 45 * SECOND;

const TOO_MANY_CALLS: Refusal = {
  code: "too_many_calls",
  message: `${MAX_CALLS_IN_FLIGHT} calls are already under way. Try again when some have ended.`,
};

/** A result for a call that never got as far as the purchase path. */
export function turnedAway(result: Result): CallResult {
  return { ...result, handover: { async received() {}, lost() {} } };
}

/** Takes calls from every way in, and tidies up after them. */
export class Purchases {
  readonly time: ChainTime;
  readonly #services: Services;
  readonly #stopping = new AbortController();
  /** By purchase name, the call that is finding out whether there is anything to pay. */
  readonly #turns = new Map<string, Promise<"free" | undefined>>();
  /** Calls whose caller does not have its result yet. */
  readonly #calls = new Set<Promise<void>>();
  #cancelTidy: (() => void) | undefined;

  constructor(deps: PurchaseDeps) {
    setMaxListeners(0, this.#stopping.signal);
    this.time = new ChainTime(deps);
    this.#services = {
      ...deps,
      time: this.time,
      sendings: new Map(),
      callers: new Map(),
      parked: new Map(),
      stopping: this.#stopping.signal,
    };
  }

  /** The payments that are being sent right now. */
  get inFlight(): Payment[] {
    return [...this.#services.sendings.values()].map(({ payment }) => payment);
  }

  /** Whether a call is waiting for this payment. */
  isAwaited(paymentId: string): boolean {
    return this.#services.callers.has(paymentId);
  }

  /** Refusals and failures are results. It rejects only on a bug. */
  async fetch(call: Call): Promise<CallResult> {
    const { ledger, clock, carrier } = this.#services;
    const request = this.#calls.size >= MAX_CALLS_IN_FLIGHT ? TOO_MANY_CALLS : carrier.read(call);
    if ("code" in request) {
      const result = refusedResult(receiptFor(call), request, clock.now());
      return turnedAway({ ...result, receipt: recordReceipt(ledger, result.receipt) });
    }
    const it = new Purchase(this.#services, call, request);
    const done = Promise.withResolvers<void>();
    this.#calls.add(done.promise);
    it.onRelease(() => this.#calls.delete(done.promise) && done.resolve());

    const result = await this.#inTime(it).catch((thrown: unknown): Result => {
      const error = explainLedgerError(thrown);
      if (!(error instanceof LedgerError)) {
        it.release();
        throw error;
      }
      const refused = refusedResult(it.receipt, { code: "ledger_unavailable", message: error.message }, clock.now());
      return { ...refused, charged: (it.earlier ?? it.payment)?.reservation ? "maybe" : "no" };
    });
    const handover = handoverOf(it, result, () => this.#sweep({ onlyIfOver: true }));
    if (!result.response || call.signal.aborted) handover.lost();
    return { ...result, handover };
  }

  /** Ends what a crash left open, and removes what has had its time. Run at start, and now and then. */
  tidy(): void {
    const { ledger, clock, sendings } = this.#services;
    const now = clock.now();
    ledger.owed.settle();
    for (const payment of ledger.payments.beingSent())
      if (!sendings.has(payment.id)) endInterrupted(ledger, payment, now);
    // One that is dated in the future would otherwise wait, or stay approved, until then.
    for (const payment of ledger.payments.asked())
      if (Math.abs(now - payment.createdAt) >= APPROVAL_LIFETIME_MS) ledger.apply(payment.id, { type: "expired" });
    ledger.endOldGrants();
    this.#sweep();
  }

  /** Resolves when every payment that is being sent now has its receipt. */
  async sent(): Promise<void> {
    await Promise.allSettled([...this.#services.sendings.values()].map(({ ended }) => ended));
  }

  /** Stops, and resolves once nothing is in flight and the callers have had time to take their answers. */
  async drain(): Promise<void> {
    this.#stop();
    await this.sent();
    await waitAtMost(this.#services.clock, DRAIN_MS, Promise.all(this.#calls));
  }

  /** Lets no payment begin. */
  #stop(): void {
    this.#stopping.abort();
    this.#cancelTidy?.();
    for (const { cancelDrop, drop } of this.#services.parked.values()) {
      cancelDrop?.();
      drop();
    }
  }

  /** A little at a time, so that payments go on meanwhile. */
  #sweep({ onlyIfOver = false } = {}): void {
    const { ledger, content, clock, callers, stopping } = this.#services;
    try {
      if (onlyIfOver && !content.isOverLimit) return;
      this.#cancelTidy?.();
      const hasMore = [ledger.closeFinished(), content.sweep((paymentId) => callers.has(paymentId))].includes(true);
      if (hasMore && !stopping.aborted) this.#cancelTidy = clock.after(0, () => this.#sweep());
    } catch (error) {
      // The next payment reports a ledger that cannot be written, and the next sweep does what this one left.
      if (!(error instanceof LedgerError) && ledger.sql.db.open) throw error;
    }
  }

  /** A model's client gives up on a long call, so the call ends first and says what to do. */
  async #inTime(it: Purchase): Promise<Result> {
    if (it.call.caller === "program") return this.#inTurn(it);
    const { clock, rules } = this.#services;
    const inForce = rules();
    const cancelTimer = clock.after("code" in inForce ? DEFAULT_PATIENCE_MS : patienceOf(inForce), it.leave);
    return this.#inTurn(it).finally(cancelTimer);
  }

  /** Calls that are one purchase and arrive together let the first find out what there is to join. */
  async #inTurn(it: Purchase): Promise<Result> {
    const { intentId, agent, caller, mode } = it.call;
    if (intentId === undefined && caller === "program") return purchase(it);
    const name =
      intentId === undefined ? `${it.request.requestHash} ${it.request.headersHash} ${agent}` : `intent ${intentId}`;
    const turn = Promise.withResolvers<"free" | undefined>();
    it.endTurn = (found) => {
      if (this.#turns.get(name) === turn.promise) this.#turns.delete(name);
      turn.resolve(found);
    };
    // Once a request is known to be free, those behind it need not go one by one.
    let found: unknown;
    for (let earlier = this.#turns.get(name); earlier && !found; earlier = this.#turns.get(name))
      found = await it.until(earlier);
    if (!found && mode === "pay") this.#turns.set(name, turn.promise);
    return purchase(it).finally(it.endTurn);
  }
}
