import type { Ledger } from "../../../ledger/ledger.ts";
import type { Address, Token } from "../../../money/catalog.ts";
import { divideRoundingUp } from "../../../money/usd.ts";
import type { Finding, ReservedPayment } from "../../../payment/payment.ts";
import type { Evidence, Transfer } from "./evidence.ts";

type Place = Pick<Finding, "block" | "blockTime" | "txHash" | "logIndex">;

/** Writes what the chain showed into the ledger. Nothing else settles or lapses a payment. */
export class Findings {
  readonly #ledger: Ledger;
  readonly #now: number;

  constructor(ledger: Ledger, now: number) {
    this.#ledger = ledger;
    this.#now = now;
  }

  #finding(
    kind: Finding["kind"],
    { offer }: ReservedPayment,
    chargedAtomic: bigint,
    { block, blockTime, txHash, logIndex }: Place,
  ): Finding {
    const chargedMicroUsd = divideRoundingUp(offer.priceMicroUsd * chargedAtomic, offer.amountAtomic);
    return {
      kind,
      at: this.#now,
      block,
      blockTime,
      txHash,
      logIndex,
      chargedAtomic: String(chargedAtomic),
      chargedMicroUsd: String(chargedMicroUsd),
    };
  }

  /** The row as it is now: the chain was read over some time, and purchases went on meanwhile. */
  #stateOf(payment: ReservedPayment): ReservedPayment["state"] | undefined {
    return this.#ledger.payments.get(payment.id)?.state;
  }

  /** `deepBlock` is the newest block that a reorganisation is not expected to reach. */
  record({ paid, voided }: Evidence, deepBlock: number): void {
    for (const { payment, transfer } of paid) {
      const { finding, state } = payment;
      const known =
        state === "settled" &&
        finding?.kind === "transfer" &&
        finding.txHash === transfer.txHash &&
        finding.block === transfer.block;
      if (state === "reserved" || state === "released") continue;
      const holdsRest = transfer.amount < payment.offer.amountAtomic && transfer.block > deepBlock;
      if (!known) {
        const found = this.#finding("transfer", payment, transfer.amount, transfer);
        this.#ledger.update(payment.id, { state: "settled", finding: holdsRest ? { ...found, rest: "held" } : found });
      } else if (finding.rest === "held" && !holdsRest)
        this.#ledger.update(payment.id, { finding: { ...finding, rest: "returned" } });
    }
    for (const { payment, log } of voided) {
      if (log.block > deepBlock) continue;
      this.undoSettlement(payment);
      this.lapse(payment, "cancelled", log);
    }
  }

  lapse(payment: ReservedPayment, kind: "expired" | "cancelled", place: Place): void {
    if (this.#stateOf(payment) !== "sent") return;
    this.#ledger.update(payment.id, { state: "lapsed", finding: this.#finding(kind, payment, 0n, place) });
  }

  /** A Permit2 nonce is used, and no calldata says for how much. Only the maximum is safe to assume. */
  settleAtMaximum(payment: ReservedPayment, place: Place): void {
    if (this.#stateOf(payment) !== "sent") return;
    this.#ledger.update(payment.id, {
      state: "settled",
      finding: this.#finding("nonce_used", payment, payment.offer.amountAtomic, place),
    });
  }

  /** After a reorganisation the same signature can settle again, so the money is held, not returned. */
  undoSettlement(payment: ReservedPayment): void {
    if (this.#stateOf(payment) === "settled") this.#ledger.update(payment.id, { state: "sent", finding: null });
  }

  outflow({ txHash, logIndex, to, amount }: Transfer, { network, symbol, decimals }: Token, from: Address): void {
    const id = `${txHash}:${logIndex}`;
    if (this.#ledger.record(id)) return;
    this.#ledger.append({
      kind: "outflow",
      id,
      ts: this.#now,
      network,
      symbol,
      decimals,
      from,
      to,
      amountAtomic: String(amount),
      txHash,
    });
  }
}
