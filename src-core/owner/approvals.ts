import type { Ledger } from "../ledger/ledger.ts";
import { approvalExpiresAt, type Payment } from "../payment/payment.ts";
import { waitingForOwner } from "../purchase/ask.ts";
import type { Clock } from "../system/clock.ts";
import { DENIAL_STICKS_MS } from "../system/limits.ts";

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
  resolve(id: string, verdict: "approve" | "deny", note: string | null = null): boolean {
    if (!this.waiting().some((payment) => payment.id === id)) return false;
    this.#ledger.apply(id, verdict === "approve" ? { type: "approved" } : { type: "denied", note: note ?? undefined });
    return true;
  }

  /** Denials that still hold, and whose request could still be answered. */
  denied(): Payment[] {
    const now = this.#clock.now();
    return this.#ledger.payments
      .denied()
      .filter((payment) => now < Math.min(payment.changedAt + DENIAL_STICKS_MS, approvalExpiresAt(payment)));
  }

  /** Puts a denied payment back among those that wait. */
  undoDenial(id: string): boolean {
    if (!this.denied().some((payment) => payment.id === id)) return false;
    this.#ledger.apply(id, { type: "denial_undone" });
    return true;
  }

  /** Turns an approval that has not been used into a denial. False if it is too late. */
  withdraw(id: string): boolean {
    if (!this.open().some((payment) => payment.id === id && payment.state === "approved")) return false;
    this.#ledger.apply(id, { type: "denied" });
    return true;
  }
}
