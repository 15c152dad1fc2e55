import type { Ledger } from "../ledger/ledger.ts";
import type { Payment } from "../payment/payment.ts";
import { approvalExpiresAt } from "../payment/payment.ts";
import { waitingForOwner } from "../purchase/ask.ts";
import type { Clock } from "../system/clock.ts";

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
    return waitingForOwner(this.#ledger, this.#clock.now());
  }

  /** A waiting row's terms never change, so its id names exactly what the owner saw. False if it is no longer waiting. */
  resolve(id: string, verdict: "approve" | "deny"): boolean {
    if (!this.waiting().some((payment) => payment.id === id)) return false;
    this.#ledger.apply(id, { type: verdict === "approve" ? "approved" : "denied" });
    return true;
  }
}
