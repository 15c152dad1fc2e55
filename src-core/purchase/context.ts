import type { Carrier } from "../carriers/carrier.ts";
import type { Jar } from "../carriers/cookies.ts";
import { LedgerError } from "../ledger/errors.ts";
import { clientOf } from "../payment/buyer.ts";
import { intentOf } from "../payment/intent.ts";
import { newId } from "../payment/new-id.ts";
import { isHeld, type Order, type Payment } from "../payment/payment.ts";
import { aboutPayment, draftReceipt, type Outcome, type Receipt } from "../payment/receipt.ts";
import type { PaidRequest } from "../payment/request.ts";
import type { PolicyFacts, Repeat } from "../policy/facts.ts";
import { parseHttpUrl, siteOf } from "../policy/hosts.ts";
import type { DenyCode, Refusal } from "../policy/refusal.ts";
import type { ChainTime } from "../rails/chain-time.ts";
import { CALLS, MAX_URL_LENGTH } from "../system/limits.ts";
import type { Call, PurchaseDeps, Result, Rules } from "./call.ts";
import { callFacts, offerFacts } from "./facts.ts";
import type { PendingRequest } from "./invoice.ts";
import type { Sending } from "./send.ts";
import type { UnpaidReceipts } from "./unpaid-receipts.ts";

/** Refusals that are not the policy's. */
const OUTCOME_OF: Readonly<Partial<Record<DenyCode, Outcome>>> = {
  approval_denied: "approval_denied",
  approval_mode_deny: "approval_denied",
  authorization_expiring: "unknown_settlement",
  already_paid: "paid_not_delivered",
  cancelled: "fetch_error",
  guard_blocked: "guard_blocked",
  http_error: "fetch_error",
  insecure_redirect: "fetch_error",
  invalid_request: "fetch_error",
  network_error: "fetch_error",
  private_target_blocked: "fetch_error",
  response_too_large: "fetch_error",
  retry_after: "payment_rejected",
  sign_in_rejected: "fetch_error",
  signing_failed: "fetch_error",
  timeout: "fetch_error",
  too_many_calls: "fetch_error",
  too_many_redirects: "fetch_error",
};

export const CANCELLED: Refusal = { code: "cancelled", message: "The caller gave up before anything was paid." };

export const TOO_MANY_CALLS: Refusal = {
  code: "too_many_calls",
  message: `${CALLS.pool} calls are already under way, counting those that were told to come back. Collect those, or try again when some have ended.`,
};

export const LEFT = Symbol("the caller is no longer waiting");

/** What all calls share. None of it outlives the core, and after a crash it is rightly empty: no caller waits, and nothing is in flight. */
export interface Services extends PurchaseDeps {
  /** By payment id. */
  sendings: Map<string, Sending>;
  /** By payment id, the calls that wait for it or are being handed its answer. */
  callers: Map<string, Set<Purchase>>;
  /** Unpaid requests that outlasted a model's call, for the same call to pick up. */
  pendingRequests: Set<PendingRequest>;
  isOpen(connection: string): boolean;
  unpaidReceipts: UnpaidReceipts;
  /** Aborted when the core is stopping. */
  stopping: AbortSignal;
  time: ChainTime;
}

/** A merchant that gave its final answer holds a good signature, so that counts as charged unless the chain has shown otherwise. */
export function chargedFor(payment: Payment | null | undefined): Result["charged"] {
  if (payment?.state === "settled") return "yes";
  if (!payment || !isHeld(payment)) return "no";
  return payment.answer?.provisional === false ? "yes" : "maybe";
}

/** The receipt of a call as it was made. A URL that could not be sent is kept without anything that may be a password. */
export function receiptFor(call: Call): Receipt {
  const url = parseHttpUrl(call.url.slice(0, MAX_URL_LENGTH));
  return draftReceipt({
    id: newId(),
    agent: call.agent,
    method: (call.method ?? "GET").slice(0, 32).toUpperCase(),
    url: url ? url.origin + url.pathname + url.search : call.url.replace(/^.*@/s, "").slice(0, 200).toWellFormed(),
    host: url ? siteOf(url).host : "",
    test: call.tightening.testOnly,
    dryRun: call.mode !== "pay",
    intentId: call.intentId ?? null,
    mandate: call.tightening.mandate?.id ?? null,
    reason: call.reason ?? null,
    privateTo: clientOf(call),
  });
}

export function resultOf(receipt: Receipt, next: string, more: Partial<Result> = {}): Result {
  return {
    kind: "result",
    receipt,
    next,
    payment: null,
    charged: "no",
    retryAt: null,
    response: null,
    decision: null,
    history: null,
    ...more,
  };
}

/** A refusal as a result, whether or not it can be recorded. */
export function refusedResult(draft: Receipt, { code, message, rule, retryAt }: Refusal, now: number): Result {
  const outcome = OUTCOME_OF[code] ?? "policy_denied";
  const receipt = {
    ...draft,
    ts: now,
    outcome,
    denyCode: code,
    rule: rule ?? null,
    explanation: message,
    notes: [...draft.notes, code],
  };
  return resultOf(receipt, message, { retryAt: retryAt ?? null, decision: draft.dryRun ? "would_deny" : null });
}

/** A ledger that cannot be written is a refusal. Any other error is a bug. */
export function asRefusal(error: unknown): Refusal {
  if (error instanceof LedgerError) return { code: "ledger_unavailable", message: error.message };
  throw error;
}

/** What a call's last step adds to its result, and has `found` for its receipt. */
type Ending = Partial<Result> & { found?: Partial<Receipt> };

/** One call on its way to a receipt: who waits, for which payment, and how it ends. What a step finds out, it returns. */
export class Purchase {
  readonly services: Services;
  call: Call;
  request: PaidRequest;
  /** The purchase's name, if the call gave it one. */
  readonly intent: string | undefined;
  /** Its receipt so far. Only `describe` and `note` change it. */
  readonly receipt: Readonly<Receipt>;
  readonly startedAt: number;
  /** The payment that its receipt is about. */
  payment: Payment | null = null;
  /** An earlier payment for the same purchase. If it was or may be charged, a refusal of this call must not say otherwise. */
  earlier: Payment | undefined;
  /** Whether the chain answered in time, for each network that this call has had read. */
  readonly chainReads = new Map<string, boolean>();
  /** The payment that this call waits for, or is being handed. */
  ownId: string | undefined;
  /** The caller gave up, or has waited as long as a model may. */
  left = false;
  /** It was let in past the limit on calls, to collect work that is under way. */
  mayOnlyCollect = false;
  /** What it began that may go on after it has ended. Each resolves when its work is over. */
  readonly work = new Set<Promise<unknown>>();
  /** Lets identical calls that arrived meanwhile look at the ledger. */
  endTurn: (found?: "free") => void = () => {};
  readonly #leaving = Promise.withResolvers<typeof LEFT>();
  readonly #releases: (() => void)[] = [];

  constructor(services: Services, call: Call, request: PaidRequest) {
    this.services = services;
    this.call = call;
    this.request = request;
    this.intent = intentOf(call.agent, call.intentId, request);
    this.receipt = { ...receiptFor(call), url: request.url, ...(request.forAnyPayer && { privateTo: undefined }) };
    this.startedAt = services.clock.now();
    const { signal } = call;
    if (signal.aborted) this.leave();
    signal.addEventListener("abort", this.leave);
    this.onRelease(() => signal.removeEventListener("abort", this.leave));
  }

  get carrier(): Carrier {
    return this.call.carrier ?? this.services.carrier;
  }

  readonly leave = (): void => {
    this.left = true;
    this.#leaving.resolve(LEFT);
  };

  /** Waits for `work` for as long as the caller does. */
  until<T>(work: Promise<T>): Promise<T | typeof LEFT> {
    return Promise.race([work, this.#leaving.promise]);
  }

  /** The rules in force, or the result of a call that may begin nothing new. */
  rules(): Rules | Result {
    if (this.left) return this.gone();
    if (this.services.stopping.aborted)
      return this.end(
        "payment_in_progress",
        "Purser's core is stopping, and this call has paid nothing. Repeat the same call.",
      );
    const rules = this.services.rules();
    return "code" in rules ? this.refuse(rules) : rules;
  }

  /** The time now, on the clock that a payment's authorization and invoice expire by. */
  chainNow({ offer, reservation }: Payment): number {
    const { clock, time, wallet } = this.services;
    const payer = reservation?.payer ?? wallet.accountOn(offer.token.network);
    return payer ? time.now(offer.token.network, payer) : clock.now();
  }

  /** The cookies that go with its requests. A model's outlast its calls, apart for each connection and its credentials. */
  openJar(earlier?: Jar): Jar {
    const { caller, connection, agent } = this.call;
    const holder = caller === "model" ? `${connection} ${this.request.credentialsHash} ${agent}` : null;
    return this.services.carrier.jars.open(holder, earlier);
  }

  /** What the policy needs to know of paying this offer now. */
  facts(
    { offer, target }: Pick<Order, "offer" | "target">,
    rules: Rules,
    repeat: Repeat | null,
    approvedId?: string,
  ): PolicyFacts {
    const { ledger } = this.services;
    const { agent, mode } = this.call;
    const known = callFacts(this.services, this.call, target, rules);
    return {
      ...offerFacts(ledger, known, offer, approvedId),
      // A quote becomes the last quote, so the real call would not be above it.
      quotedMicroUsd: mode === "pay" ? ledger.merchants.quoted(agent, this.request.requestHash, known.now) : null,
      repeat,
    };
  }

  /** Puts on the receipt what it should say however the call ends. */
  describe(found: Partial<Receipt>): void {
    Object.assign(this.receipt, found);
  }

  note(word: string): void {
    this.receipt.notes.push(word);
  }

  concerns(payment: Payment): void {
    const about = aboutPayment(payment);
    const first = about.quote ? undefined : this.services.ledger.records.receipt(payment.reservation?.receiptId ?? "");
    this.payment = payment;
    if (!payment.forAnyPayer) this.describe({ privateTo: clientOf(this.call) });
    this.describe({ ...about, ...(first && { quote: first.quote }) });
  }

  /** Makes this call one of the payment's callers, so that it is not taken for abandoned. It must be the same request. */
  takeUp(payment: Payment): void {
    const { callers } = this.services;
    this.concerns(payment);
    this.#stopWaiting();
    this.ownId = payment.id;
    this.describe({ client: clientOf(this.call) });
    callers.set(payment.id, (callers.get(payment.id) ?? new Set()).add(this));
    this.endTurn();
  }

  /** Whether another call waits for a payment, or is being handed its answer. */
  hasOtherCaller({ id }: Payment): boolean {
    return [...(this.services.callers.get(id) ?? [])].some((other) => other !== this && !other.call.signal.aborted);
  }

  /** Notes work that may outlast this call, until the returned function is called. */
  begin(): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.work.add(promise);
    return () => {
      this.work.delete(promise);
      resolve();
    };
  }

  /** A result may wait long for its reader, and the request's body must not wait with it. A callback may hold it too. */
  forgetBody(): void {
    if (!this.request.body) return;
    this.call = { ...this.call, body: undefined, carrier: undefined, onProgress: undefined };
    this.request = { ...this.request, body: null };
  }

  onRelease(release: () => void): void {
    this.#releases.push(release);
  }

  /** Once the caller has its result, or never will. */
  release(): void {
    this.#stopWaiting();
    for (const release of this.#releases.splice(0)) release();
  }

  end(outcome: Outcome, next: string, { found, ...more }: Ending = {}): Result {
    const explanation = outcome === "free" ? null : next;
    const receipt = { ...this.receipt, ...found, ts: this.services.clock.now(), outcome, explanation };
    return this.#record(resultOf(receipt, next), more);
  }

  refuse(refusal: Refusal, { found, ...more }: Ending = {}): Result {
    return this.#record(refusedResult({ ...this.receipt, ...found }, refusal, this.services.clock.now()), more);
  }

  /** The result of a call whose caller left before anything was signed for it. */
  gone(): Result {
    if (this.call.signal.aborted) return this.refuse(CANCELLED);
    return this.end("payment_in_progress", "The request is still under way. Repeat the same call to go on.");
  }

  #stopWaiting(): void {
    const { callers } = this.services;
    const others = callers.get(this.ownId ?? "");
    if (others?.delete(this) && others.size === 0) callers.delete(this.ownId ?? "");
  }

  #record(result: Result, more: Partial<Result>): Result {
    const { ledger, unpaidReceipts } = this.services;
    // A reservation that was undone has left no row to point to.
    const payment = this.payment && (ledger.payments.get(this.payment.id) ?? null);
    const receipt = { ...result.receipt, paymentId: payment?.id ?? null };
    const charged = receipt.outcome === "free" ? "no" : chargedFor(payment?.reservation ? payment : this.earlier);
    const collects = receipt.outcome === "paid_delivered" && (more.charged ?? charged) !== "no";
    const recorded = unpaidReceipts.record(receipt, { collects });
    return { ...result, receipt: recorded, payment, charged, ...more };
  }
}
