import type { Ledger } from "../ledger/ledger.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import type { Payment } from "../payment/payment.ts";
import type { Clock } from "../system/clock.ts";
import { APPROVAL_LIFETIME_MS } from "../system/limits.ts";

export function approvalExpiresAt({ createdAt }: Payment): number {
  return createdAt + APPROVAL_LIFETIME_MS;
}

/** Payments that were put to the owner. Only the approver's socket is given `resolve`. */
export class Approvals {
  readonly #ledger: Ledger;
  readonly #clock: Clock;

  constructor(ledger: Ledger, clock: Clock) {
    this.#ledger = ledger;
    this.#clock = clock;
  }

  /** Waiting, or approved and not yet paid. Oldest first. */
  open(): Payment[] {
    const now = this.#clock.now();
    return this.#ledger.payments.asked().filter((payment) => now < approvalExpiresAt(payment));
  }

  waiting(): Payment[] {
    return this.open().filter(({ state }) => state === "waiting");
  }

  /** A waiting row's terms never change, so its id names exactly what the owner saw. False if it is no longer waiting. */
  resolve(id: string, verdict: "approve" | "deny"): boolean {
    if (!this.waiting().some((payment) => payment.id === id)) return false;
    this.#ledger.update(id, { state: verdict === "approve" ? "approved" : "denied" });
    return true;
  }

  expireOld(): void {
    const now = this.#clock.now();
    for (const payment of this.#ledger.payments.asked()) {
      if (now >= approvalExpiresAt(payment)) this.#ledger.update(payment.id, { state: "expired" });
    }
  }

  /** Resolves when the payment leaves `waiting`. */
  watch(id: string): { answered: Promise<void>; stop(): void } {
    const { promise, resolve } = Promise.withResolvers<void>();
    const listener = (record: LedgerRecord): void => {
      if (record.kind === "payment" && record.paymentId === id) resolve();
    };
    this.#ledger.on("record", listener);
    return { answered: promise, stop: () => this.#ledger.off("record", listener) };
  }
}
