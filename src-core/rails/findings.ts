import { mostAtomic } from "../invoice/offer.ts";
import { divideRoundingUp } from "../money/usd.ts";
import type { Finding, PaymentState, ReservedPayment } from "../payment/payment.ts";
import { SECOND } from "../system/limits.ts";
import type { Judgement, PaymentQueries } from "./observer.ts";

/** Where on the chain something was found. */
export type Place = Pick<Finding, "block" | "blockTime" | "txHash" | "logIndex">;

/** For what a block's state shows, and no transaction. */
export function placeOfBlock(block: number, seconds: number): Place {
  return { block, blockTime: seconds * SECOND, txHash: null, logIndex: null };
}

/** How a hold ended, on any chain. The charge is counted at the hold's own rate, rounded up. */
export function findingOf(
  kind: Finding["kind"],
  { offer }: ReservedPayment,
  chargedAtomic: bigint,
  { block, blockTime, txHash, logIndex }: Place,
  at: number,
): Finding {
  const most = mostAtomic(offer);
  // An imported payment may be for nothing.
  const chargedMicroUsd = most === 0n ? 0n : divideRoundingUp(offer.priceMicroUsd * chargedAtomic, most);
  const charge = { chargedAtomic: String(chargedAtomic), chargedMicroUsd: String(chargedMicroUsd) };
  return { kind, at, block, blockTime, txHash, logIndex, ...charge };
}

/** Collects one judgement's events. It follows each payment's state through them, and leaves out a move that the state does not allow. */
export class Findings {
  readonly events: Judgement["events"] = [];
  readonly #moved = new Map<string, PaymentState>();
  readonly #payments: Pick<PaymentQueries, "get">;
  readonly #now: number;

  constructor(payments: Pick<PaymentQueries, "get">, now: number) {
    this.#payments = payments;
    this.#now = now;
  }

  isSent(payment: ReservedPayment): boolean {
    return this.#stateOf(payment) === "sent";
  }

  /** `isDeep` means that a reorganisation is not expected to reach the transfer. */
  settle(payment: ReservedPayment, transfer: Place & { amount: bigint; fee?: bigint }, isDeep: boolean): void {
    const state = this.#stateOf(payment);
    if (state !== "sent" && state !== "lapsed" && state !== "settled") return;
    const finding = state === "settled" ? this.#payments.get(payment.id)?.finding : null;
    const known =
      finding?.kind === "transfer" && finding.txHash === transfer.txHash && finding.block === transfer.block;
    const holdsRest = payment.offer.scheme === "upto" && transfer.amount < payment.offer.amountAtomic && !isDeep;
    if (!known) {
      const found = findingOf("transfer", payment, transfer.amount, transfer, this.#now);
      if (transfer.fee === transfer.amount) found.feeOnly = true;
      this.#decide(payment, "settled", holdsRest ? { ...found, rest: "held" } : found);
    } else if (finding.rest === "held" && !holdsRest)
      this.#decide(payment, "settled", { ...finding, rest: "returned" });
  }

  /** The payment's nonce is used, and nothing says for how much. Only the maximum is safe to assume. */
  settleAtMaximum(payment: ReservedPayment, place: Place): void {
    if (this.isSent(payment))
      this.#decide(payment, "settled", findingOf("nonce_used", payment, payment.offer.amountAtomic, place, this.#now));
  }

  lapse(payment: ReservedPayment, kind: "expired" | "cancelled", place: Place): void {
    if (this.isSent(payment)) this.#decide(payment, "lapsed", findingOf(kind, payment, 0n, place, this.#now));
  }

  /** After a reorganisation the same signature can settle again, so the money is held, not returned. */
  unsettle(payment: ReservedPayment): void {
    if (this.#stateOf(payment) !== "settled") return;
    this.#moved.set(payment.id, "sent");
    this.events.push({ paymentId: payment.id, event: { type: "unsettled" } });
  }

  seeSpent(payment: ReservedPayment, spent: boolean): void {
    if (this.isSent(payment) && spent !== (this.#payments.get(payment.id)?.seenSpent ?? false))
      this.events.push({ paymentId: payment.id, event: { type: "seen_spent", spent } });
  }

  #stateOf({ id }: ReservedPayment): PaymentState | undefined {
    return this.#moved.get(id) ?? this.#payments.get(id)?.state;
  }

  #decide({ id }: ReservedPayment, type: "settled" | "lapsed", finding: Finding): void {
    this.#moved.set(id, type);
    this.events.push({ paymentId: id, event: { type, finding } });
  }
}
