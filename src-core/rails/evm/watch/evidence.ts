import type { Hex } from "viem";
import type { Address } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Place } from "../../findings.ts";
import { nonceInCalldata } from "../permit2.ts";
import type { ChainLog, ChainReader } from "./chain-reader.ts";
import { joinSplits } from "./join-splits.ts";

export type Transfer = Extract<ChainLog, { kind: "transfer" }>;

/** What a run of logs says about the wallet's payments. */
export interface Evidence {
  paid: { payment: ReservedPayment; transfer: Transfer }[];
  /** The nonce was cancelled, or spent on another transfer than ours, so the payment can never settle. */
  voided: { payment: ReservedPayment; place: Place }[];
  /** Transfers that no payment accounts for. */
  unexplained: Transfer[];
}

export const NO_EVIDENCE: Evidence = { paid: [], voided: [], unexplained: [] };

export type FindPayment = (token: Address, nonce: Hex) => ReservedPayment | undefined;

export function isTransferOf({ offer }: ReservedPayment, { token, to, amount, fee = 0n, isSplit }: Transfer): boolean {
  const paid = amount - fee;
  // A transaction that fails pays the merchant nothing, and the network its fee.
  const hasFailed = fee > 0n && paid === 0n;
  const isInFull = paid === offer.amountAtomic && Boolean(isSplit) === Boolean(offer.splits);
  const amountFits = offer.scheme === "upto" ? paid <= offer.amountAtomic : isInFull || hasFailed;
  return token === offer.token.address && to === offer.payTo && amountFits && fee <= (offer.maxFeeAtomic ?? 0n);
}

/** Whoever has the key can use a memo again, so only the first transfer with it is the payment. */
function isFirstWithMemo({ id, finding }: ReservedPayment, { txHash }: Transfer, { paid }: Evidence): boolean {
  return (finding?.txHash ?? txHash) === txHash && !paid.some(({ payment }) => payment.id === id);
}

/** The observer and the audit may each find a loss. With one id it is reported once. */
export function outflowIdOf({ txHash, logIndex }: Transfer): string {
  return `${txHash}:${logIndex}`;
}

/** Whether the ledger names this very transfer as what settled one of these payments. */
export function settledOneOf(
  payments: ReservedPayment[],
  { txHash, logIndex }: Pick<Transfer, "txHash" | "logIndex">,
): boolean {
  return payments.some(({ finding }) => finding?.txHash === txHash && finding.logIndex === logIndex);
}

/** Takes from `transfers` the first that could be this payment's. */
function takeTransferOf(payment: ReservedPayment, transfers: Transfer[]): Transfer | undefined {
  const index = transfers.findIndex((transfer) => isTransferOf(payment, transfer));
  return index < 0 ? undefined : transfers.splice(index, 1)[0];
}

/**
 * Takes from `payments` the one that this transfer fits most tightly. Each larger one is then left for a transfer that
 * only it can explain, in whatever order the transfers come.
 */
export function takePaymentOf(transfer: Transfer, payments: ReservedPayment[]): ReservedPayment | undefined {
  const isMetered = ({ offer }: ReservedPayment): number => Number(offer.scheme === "upto");
  const [tightest] = payments
    .filter((payment) => isTransferOf(payment, transfer))
    .sort((a, b) => Number(a.offer.amountAtomic - b.offer.amountAtomic) || isMetered(a) - isMetered(b));
  return tightest && payments.splice(payments.indexOf(tightest), 1)[0];
}

/** The Permit2 nonce that each transaction spends, asked of the chain once. */
export class CalldataNonces {
  #known = new Map<Hex, Hex | null>();

  async of(reader: ChainReader, txHash: Hex): Promise<Hex | null> {
    if (!this.#known.has(txHash)) {
      // Only the newest blocks are read twice, so old answers are of no use.
      if (this.#known.size >= 10_000) this.#known = new Map();
      const transaction = await reader.transaction(txHash);
      if (transaction) this.#known.set(txHash, nonceInCalldata(transaction));
    }
    return this.#known.get(txHash) ?? null;
  }
}

/** An authorization counts as paid only with its own Transfer, in the same transaction, to our payee, for our amount. */
export async function readEvidence(
  logs: ChainLog[],
  find: FindPayment,
  nonceOf: (txHash: Hex) => Promise<Hex | null>,
): Promise<Evidence> {
  const evidence: Evidence = { paid: [], voided: [], unexplained: [] };
  for (const inTransaction of Map.groupBy(logs, ({ txHash }) => txHash).values()) {
    const transfers = inTransaction.filter((log) => log.kind === "transfer");
    for (const log of inTransaction) {
      const payment = log.kind === "transfer" ? undefined : find(log.token, log.nonce);
      if (payment?.offer.transfer !== "eip3009") continue;
      const transfer = log.kind === "used" ? takeTransferOf(payment, transfers) : undefined;
      if (transfer) evidence.paid.push({ payment, transfer });
      else evidence.voided.push({ payment, place: log });
    }
    // Anyone can emit a transfer of nothing from any address, and address poisoners do.
    for (const transfer of joinSplits(transfers, find).filter(({ amount }) => amount > 0n)) {
      const { memo } = transfer;
      const nonce = memo === undefined ? await nonceOf(transfer.txHash) : memo;
      const payment = nonce ? find(transfer.token, nonce) : undefined;
      const isNamed =
        payment && (memo ? isFirstWithMemo(payment, transfer, evidence) : payment.offer.transfer === "permit2");
      if (isNamed && isTransferOf(payment, transfer)) evidence.paid.push({ payment, transfer });
      else evidence.unexplained.push(transfer);
    }
  }
  return evidence;
}
