import { LedgerError } from "../ledger/errors.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { MerchantHistory } from "../ledger/merchants.ts";
import { newId } from "../payment/new-id.ts";
import { isDelivered, isHeld, type Payment } from "../payment/payment.ts";
import type { Outcome, Receipt } from "../payment/receipt.ts";
import { aboutPayment, draftReceipt } from "../payment/receipt.ts";
import { siteOf } from "../policy/hosts.ts";
import type { DenyCode, Refusal } from "../policy/refusal.ts";
import type { Clock } from "../system/clock.ts";
import { MAX_URL_LENGTH } from "../system/limits.ts";
import type { Call, Ending } from "./call.ts";

/** Refusals that are not the policy's. */
const OUTCOME_OF: Readonly<Partial<Record<DenyCode, Outcome>>> = {
  approval_denied: "approval_denied",
  approval_mode_deny: "approval_denied",
  authorization_expiring: "unknown_settlement",
  already_paid: "paid_not_delivered",
  cancelled: "fetch_error",
  guard_blocked: "guard_blocked",
  insecure_redirect: "fetch_error",
  invalid_request: "fetch_error",
  network_error: "fetch_error",
  private_target_blocked: "fetch_error",
  response_too_large: "fetch_error",
  retry_after: "payment_rejected",
  signing_failed: "fetch_error",
  timeout: "fetch_error",
  too_many_calls: "fetch_error",
  too_many_redirects: "fetch_error",
};

export const LEFT = Symbol("the caller is no longer waiting");

/** A merchant that delivered holds a good signature, so that counts as charged unless the chain has shown otherwise. */
export function chargedFor(payment: Payment | null): Ending["charged"] {
  if (payment?.state === "settled") return "yes";
  if (!payment || !isHeld(payment)) return "no";
  return isDelivered(payment) ? "yes" : "maybe";
}

/** The receipt of a call as it was made. A URL that could not be sent is kept without anything that may be a password. */
export function receiptFor(call: Call, id: string): Receipt {
  const parsed = URL.parse(call.url.slice(0, MAX_URL_LENGTH));
  const url = parsed && /^https?:$/.test(parsed.protocol) ? parsed : null;
  return draftReceipt({
    id,
    agent: call.agent,
    method: (call.method ?? "GET").slice(0, 32).toUpperCase(),
    url: url ? url.origin + url.pathname + url.search : call.url.replace(/^.*@/s, "").slice(0, 200).toWellFormed(),
    host: url ? siteOf(url).host : "",
    test: call.tightening.testOnly,
    dryRun: call.mode !== "pay",
    intentId: call.intentId ?? null,
    mandate: call.tightening.mandate?.id ?? null,
    reason: call.reason ?? null,
  });
}

/** A refusal as a result, whether or not it can be recorded. */
export function refusedEnding(draft: Receipt, { code, message, rule, retryAt }: Refusal, now: number): Ending {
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
  const decision = draft.dryRun ? "would_deny" : null;
  return {
    receipt,
    payment: null,
    charged: "no",
    next: message,
    retryAt: retryAt ?? null,
    response: null,
    decision,
    history: null,
  };
}

/** One call on its way to a receipt. */
export class Attempt {
  readonly call: Call;
  /** Filled in as the call learns more. */
  readonly receipt: Receipt;
  readonly startedAt: number;
  history: MerchantHistory | null = null;
  payment: Payment | null = null;
  /** An earlier payment for the same purchase. If it was or may be charged, a refusal of this call must not say otherwise. */
  earlier: Payment | undefined;
  /** The caller gave up, or has waited as long as a call may. */
  left = false;
  /** A flight owes a receipt under this call's id. If the call ends first, it needs one of its own. */
  launched = false;
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #leaving = Promise.withResolvers<typeof LEFT>();
  readonly #cancelTimer: (() => void) | undefined;

  constructor(call: Call, ledger: Ledger, clock: Clock, patienceMs: number) {
    this.call = call;
    this.receipt = receiptFor(call, newId());
    this.startedAt = clock.now();
    this.#ledger = ledger;
    this.#clock = clock;
    if (call.signal.aborted) this.#leave();
    call.signal.addEventListener("abort", this.#leave);
    this.#cancelTimer = call.patient ? undefined : clock.after(patienceMs, this.#leave);
  }

  readonly #leave = (): void => {
    this.left = true;
    this.#leaving.resolve(LEFT);
  };

  until<T>(work: Promise<T>): Promise<T | typeof LEFT> {
    return Promise.race([work, this.#leaving.promise]);
  }

  concerns(payment: Payment): void {
    this.payment = payment;
    Object.assign(this.receipt, aboutPayment(payment));
  }

  end(outcome: Outcome, next: string, more: Partial<Ending> = {}): Ending {
    const receipt = { ...this.receipt, ts: this.#clock.now(), outcome, explanation: outcome === "free" ? null : next };
    return this.#record(
      { receipt, payment: null, charged: "no", next, retryAt: null, response: null, decision: null, history: null },
      more,
    );
  }

  refuse(refusal: Refusal, more: Partial<Ending> = {}): Ending {
    return this.#record(refusedEnding(this.receipt, refusal, this.#clock.now()), more);
  }

  dispose(): void {
    this.#cancelTimer?.();
    this.call.signal.removeEventListener("abort", this.#leave);
  }

  #record(ending: Ending, more: Partial<Ending>): Ending {
    const payment = this.payment && (this.#ledger.payments.get(this.payment.id) ?? null);
    // A reservation that was undone has left no row to point to.
    const receipt = { ...ending.receipt, paymentId: payment?.id ?? null, ...(this.launched && { id: newId() }) };
    try {
      this.#ledger.append(receipt);
    } catch (error) {
      // What the caller has to know does not change because it cannot be written down.
      if (!(error instanceof LedgerError)) throw error;
      receipt.notes = [...receipt.notes, "receipt_not_recorded"];
    }
    const charged =
      receipt.outcome === "free" ? "no" : chargedFor(payment?.reservation ? payment : (this.earlier ?? null));
    return { ...ending, receipt, payment, charged, history: this.history, ...more };
  }
}
