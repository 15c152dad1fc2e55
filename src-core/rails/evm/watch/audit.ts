import type { Token } from "../../../money/catalog.ts";
import { isPaid, type ReservedPayment } from "../../../payment/payment.ts";
import type { Withdrawal } from "../../../payment/withdrawal.ts";
import type { AuditCaller, AuditedWallet, WalletAudit } from "../../audit.ts";
import { AuditNotes, auditedTokens, signedPages, stopIfLeft } from "../../audit-notes.ts";
import type { PaymentQueries } from "../../observer.ts";
import { findTransfer, withoutWithdrawn } from "../withdraw/detail.ts";
import { BlockFinder } from "./block-finder.ts";
import type { ChainReader } from "./chain-reader.ts";
import { CalldataNonces, outflowIdOf, readEvidence, settledOneOf, type Transfer, takePaymentOf } from "./evidence.ts";
import { LogRanges } from "./log-ranges.ts";

/** What one wallet's transfers are compared with. */
export interface Books {
  open: PaymentQueries;
  tokens: readonly Token[];
  withdrawals(): readonly Withdrawal[];
}

/** A facilitator's own contract leaves a transfer that names no payment. One that fits a payment with no known transfer is no theft. */
function withoutOwn<T extends Transfer>(transfers: T[], payments: ReservedPayment[]): T[] {
  const unplaced = payments.filter((payment) => isPaid(payment) && (payment.finding?.logIndex ?? null) === null);
  return transfers.filter((transfer) => !settledOneOf(payments, transfer) && !takePaymentOf(transfer, unplaced));
}

/** Compares one wallet with the ledger, on one endpoint. */
export async function auditWallet(
  { open, tokens, withdrawals }: Books,
  reader: ChainReader,
  wallet: AuditedWallet,
  caller: AuditCaller,
): Promise<WalletAudit> {
  stopIfLeft(caller);
  const { network, payer, since, firstBlock } = wallet;
  const notes = new AuditNotes<Transfer & { id: string }>(wallet);
  const head = await reader.head();
  const [ranges, calldata] = [new LogRanges(reader), new CalldataNonces()];
  const byAddress = auditedTokens(network, tokens, withdrawals());

  // Every transfer since the first payment is one that the ledger knows, and every settlement has its transfer.
  const start = Math.min(await new BlockFinder(reader, head).after(since - 1), firstBlock ?? head.number);
  for (let from = start; from <= head.number; ) {
    stopIfLeft(caller);
    caller.progress(network, from - start, head.number - start + 1);
    const { logs, read } = await ranges.next(payer, [...byAddress.keys()], [from, head.number]);
    const [, to] = read;
    const settled = open.settledBetween(network, payer, from, to);
    // A token may have left the policy since a payment was made in it. These blocks are then read again, with its logs too.
    const unlisted = settled.find(({ offer }) => !byAddress.has(offer.token.address))?.offer.token;
    if (unlisted) {
      byAddress.set(unlisted.address, unlisted);
      continue;
    }
    const { paid, unexplained } = await readEvidence(
      logs,
      (token, nonce) => open.byNonce(network, token, payer, nonce),
      (hash) => calldata.of(reader, hash),
    );
    const onChain = new Map(paid.map(({ payment, transfer }) => [payment.id, transfer]));
    for (const { id, finding } of settled) {
      const transfer = onChain.get(id);
      if (
        finding?.kind === "transfer" &&
        (transfer?.txHash !== finding.txHash || String(transfer.amount) !== finding.chargedAtomic)
      ) {
        notes.differs(`Payment ${id} is settled in the ledger, and block ${finding.block} has no such transfer.`);
      }
    }
    // A memo is no nonce that the chain could be asked about below.
    for (const { payment, transfer } of paid)
      if (transfer.memo && payment.state === "lapsed")
        notes.differs(`Payment ${payment.id} is lapsed in the ledger, and transaction ${transfer.txHash} paid it.`);
    for (const withdrawal of withdrawals()) {
      const { id, state, token, finding } = withdrawal;
      const isDue = state === "settled" && token && finding && finding.block >= from && finding.block <= to;
      if (isDue && !findTransfer(withdrawal, logs))
        notes.differs(`Withdrawal ${id} is settled in the ledger, and block ${finding.block} has no such transfer.`);
    }
    const unpaid = unexplained.filter((log) => !settledOneOf(settled, log));
    for (const transfer of withoutWithdrawn(unpaid, withdrawals(), logs)) {
      const token = byAddress.get(transfer.token);
      if (token) notes.unexplained({ ...transfer, id: outflowIdOf(transfer) }, token);
    }
    from = to + 1;
  }

  // And each nonce is as the ledger says.
  for (const payments of signedPages(open, wallet, caller)) {
    notes.result.losses = withoutOwn(notes.result.losses, payments);
    const decided = notes.count(payments, head.number);
    const { used } = await reader.state(decided, head.number);
    for (const [index, { id, state, finding }] of decided.entries()) {
      // A token that gives no answer has had its transfers compared above.
      if (used[index] !== null && used[index] !== (finding?.kind !== "expired"))
        notes.differs(
          `Payment ${id} is ${state} in the ledger, and its nonce is ${used[index] ? "used" : "unused"} on the chain.`,
        );
    }
  }
  return notes.result;
}
