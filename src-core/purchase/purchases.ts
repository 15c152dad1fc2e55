import { setMaxListeners } from "node:events";
import { explainLedgerError, LedgerError } from "../ledger/errors.ts";
import type { Payment } from "../payment/payment.ts";
import { ChainTime } from "../rails/chain-time.ts";
import { waitAtMost } from "../system/clock.ts";
import { APPROVAL_LIFETIME_MS, CALLS, DRAIN_MS, SECOND } from "../system/limits.ts";
import { Semaphore } from "../system/semaphore.ts";
import { patienceOf } from "./ask.ts";
import type { Call, CallResult, PurchaseDeps, Result } from "./call.ts";
import { asRefusal, Purchase, receiptFor, refusedResult, type Services, TOO_MANY_CALLS } from "./context.ts";
import { handoverOf } from "./handover.ts";
import { endInterrupted } from "./keep.ts";
import { lookUp } from "./match.ts";
import { runPurchase } from "./purchase.ts";
import { UnpaidReceipts } from "./unpaid-receipts.ts";

/** Until a broken policy says how long a call may wait. */
const DEFAULT_PATIENCE_MS = 45 * SECOND;

/** Calls with one name are one request of one agent. */
function nameOf({ request, call }: Purchase): string {
  return `${request.requestHash} ${request.headersHash} ${call.agent}`;
}

/** A result for a call that never got as far as the purchase path. */
export function turnedAway(result: Result): CallResult {
  return { ...result, handover: { async received() {}, lost() {} } };
}

/** It may be the retry of a purchase that was charged, so the ledger is looked at even so. */
async function turnAway(purchase: Purchase): Promise<Result> {
  lookUp(purchase);
  return purchase.refuse(TOO_MANY_CALLS);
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
  readonly #places = new Semaphore(CALLS);
  /** By request, how many calls have ended while their work goes on, and how many calls past the limit are collecting it. */
  readonly #outlasting = new Map<string, { works: number; collectors: number }>();
  /** How many links each open connection has. */
  readonly #connections = new Map<string, number>();
  #cancelTidy: (() => void) | undefined;

  constructor(deps: PurchaseDeps) {
    setMaxListeners(0, this.#stopping.signal);
    this.time = new ChainTime(deps);
    this.#services = {
      ...deps,
      time: this.time,
      sendings: new Map(),
      callers: new Map(),
      pendingRequests: new Set(),
      isOpen: (connection) => this.#connections.has(connection),
      unpaidReceipts: new UnpaidReceipts(deps.ledger),
      stopping: this.#stopping.signal,
    };
  }

  /** The payments that are being sent right now. */
  get inFlight(): Payment[] {
    return [...this.#services.sendings.values()].map(({ payment }) => payment);
  }

  /** Until it closes, no other connection takes up what a model bought on this one. */
  async keepOpen(connection: string, closed: Promise<unknown>): Promise<void> {
    const count = (): number => this.#connections.get(connection) ?? 0;
    this.#connections.set(connection, count() + 1);
    await closed;
    if (count() > 1) this.#connections.set(connection, count() - 1);
    else this.#connections.delete(connection);
  }

  /** Whether a call is waiting for this payment. */
  isAwaited(paymentId: string): boolean {
    return this.#services.callers.has(paymentId);
  }

  /** Whether this call would take up a payment that is already signed for. It sends nothing and records nothing. */
  wouldResume(call: Call): boolean {
    const request = (call.carrier ?? this.#services.carrier).read(call);
    if ("code" in request) return false;
    const purchase = new Purchase(this.#services, call, request);
    try {
      return ["join", "replay", "resend"].includes(lookUp(purchase).kind);
    } finally {
      purchase.release();
    }
  }

  /** Refusals and failures are results. It rejects only on a bug. */
  async fetch(call: Call): Promise<CallResult> {
    const { clock, carrier, unpaidReceipts } = this.#services;
    const request = (call.carrier ?? carrier).read(call);
    if ("code" in request) {
      const result = refusedResult(receiptFor(call), request, clock.now());
      return turnedAway({ ...result, receipt: unpaidReceipts.record(result.receipt) });
    }
    const purchase = new Purchase(this.#services, call, request);
    const done = Promise.withResolvers<void>();
    this.#calls.add(done.promise);
    purchase.onRelease(() => this.#calls.delete(done.promise) && done.resolve());

    const result = await (this.#admit(purchase) ? this.#inTime(purchase) : turnAway(purchase)).catch(
      (thrown: unknown): Result => {
        const error = explainLedgerError(thrown);
        if (!(error instanceof LedgerError)) purchase.release();
        const refused = refusedResult(purchase.receipt, asRefusal(error), clock.now());
        return { ...refused, charged: (purchase.earlier ?? purchase.payment)?.reservation ? "maybe" : "no" };
      },
    );
    if (purchase.work.size > 0) void this.#outlast(purchase);
    else purchase.forgetBody();
    const handover = handoverOf(purchase, result, () => this.#sweep({ onlyIfOver: true }));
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

  /** Lets no payment begin, and resolves once nothing is in flight and the callers have had time to take their answers. */
  async drain(): Promise<void> {
    this.#stopping.abort();
    this.#cancelTidy?.();
    for (const { cancelDrop, drop } of this.#services.pendingRequests) {
      cancelDrop?.();
      drop();
    }
    await this.sent();
    await waitAtMost(this.#services.clock, DRAIN_MS, Promise.all(this.#calls));
  }

  /** Gives a call its place, which it keeps until its caller has the result and the work that it began is over. */
  #admit(purchase: Purchase): boolean {
    const { agent } = purchase.call;
    let place = this.#places.tryTake(agent, 1);
    // Work that waits to be collected must not shut out the very call that would collect it.
    const waiting = this.#outlasting.get(nameOf(purchase));
    if (!place && waiting && waiting.collectors < waiting.works) {
      place = this.#places.charge(agent, 1);
      purchase.mayOnlyCollect = true;
      waiting.collectors++;
      purchase.onRelease(() => waiting.collectors--);
    }
    if (!place) return false;
    purchase.onRelease(() =>
      purchase.work.size === 0 ? place.release() : void Promise.all(purchase.work).then(() => place.release()),
    );
    return true;
  }

  async #outlast(purchase: Purchase): Promise<void> {
    const name = nameOf(purchase);
    const waiting = this.#outlasting.get(name) ?? { works: 0, collectors: 0 };
    const lease = this.#services.memory?.charge(purchase.call.agent, purchase.request.body?.length ?? 0);
    this.#outlasting.set(name, waiting);
    waiting.works++;
    await Promise.all(purchase.work);
    if (--waiting.works === 0) this.#outlasting.delete(name);
    purchase.forgetBody();
    lease?.release();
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
  async #inTime(purchase: Purchase): Promise<Result> {
    if (purchase.call.caller === "program") return this.#inTurn(purchase);
    const { clock, rules } = this.#services;
    const inForce = rules();
    const patienceMs = "code" in inForce ? DEFAULT_PATIENCE_MS : patienceOf(inForce);
    const onTime = (): void => {
      if (purchase.call.waitsIfFree && !purchase.receipt.quote && !purchase.payment)
        cancelTimer = clock.after(patienceMs, onTime);
      else purchase.leave();
    };
    let cancelTimer = clock.after(patienceMs, onTime);
    return this.#inTurn(purchase).finally(() => cancelTimer());
  }

  /** Calls that are one purchase and arrive together let the first find out what there is to join. */
  async #inTurn(purchase: Purchase): Promise<Result> {
    const { caller, connection, mode } = purchase.call;
    if (purchase.intent === undefined && caller === "program") return runPurchase(purchase);
    const name = purchase.intent === undefined ? `${connection} ${nameOf(purchase)}` : `intent ${purchase.intent}`;
    const turn = Promise.withResolvers<"free" | undefined>();
    purchase.endTurn = (found) => {
      if (this.#turns.get(name) === turn.promise) this.#turns.delete(name);
      turn.resolve(found);
    };
    // Once a request is known to be free, those behind it need not go one by one.
    let found: unknown;
    for (let earlier = this.#turns.get(name); earlier && !found; earlier = this.#turns.get(name))
      found = await purchase.until(earlier);
    if (!found && mode === "pay") this.#turns.set(name, turn.promise);
    return runPurchase(purchase).finally(purchase.endTurn);
  }
}
