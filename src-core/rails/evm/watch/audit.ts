import { networkOf, type Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Withdrawal } from "../../../payment/withdrawal.ts";
import { UserError } from "../../../system/errors.ts";
import { AUDIT } from "../../../system/limits.ts";
import type { AuditCaller, AuditedWallet, ChainAudit } from "../../audit.ts";
import type { PaymentQueries } from "../../observer.ts";
import { findTransfer, withoutWithdrawn } from "../withdraw/detail.ts";
import { BlockFinder } from "./block-finder.ts";
import { type ChainReader, RpcError } from "./chain-reader.ts";
import { CalldataNonces, readEvidence, settledOneOf } from "./evidence.ts";
import { LogRanges } from "./log-ranges.ts";
import { matchSeen } from "./seen-outflows.ts";

/** What one wallet's transfers are compared with. */
export interface Books {
  open: PaymentQueries;
  tokens: readonly Token[];
  withdrawals(): readonly Withdrawal[];
}

async function auditWallet(
  { open, tokens, withdrawals }: Books,
  reader: ChainReader,
  { network, payer, since, firstBlock, seenOutflows = [] }: AuditedWallet,
  { hasLeft, progress }: AuditCaller,
): Promise<ChainAudit> {
  const stopIfLeft = (): void => {
    if (hasLeft()) throw new UserError("The comparison with the chain was stopped.");
  };
  stopIfLeft();
  const audit: ChainAudit = { ok: true, compared: 0, open: 0, differences: [], seen: [] };
  const isSeen = matchSeen(seenOutflows);
  const differs = (text: string): void =>
    void (audit.differences.length < AUDIT.mostDifferences && audit.differences.push(text));
  const head = await reader.head();
  const [ranges, calldata] = [new LogRanges(reader), new CalldataNonces()];
  const addresses = [
    ...new Set(
      [...tokens, ...withdrawals().flatMap(({ token }) => token ?? [])]
        .filter((token) => token.network === network)
        .map(({ address }) => address),
    ),
  ];

  // Every transfer since the first payment is one that the ledger knows, and every settlement has its transfer.
  const start = Math.min(await new BlockFinder(reader, head).after(since - 1), firstBlock ?? head.number);
  for (let from = start; from <= head.number; ) {
    stopIfLeft();
    progress(network, from - start, head.number - start + 1);
    const { logs, read } = await ranges.next(payer, addresses, [from, head.number]);
    const [, to] = read;
    const { paid, unexplained } = await readEvidence(
      logs,
      (token, nonce) => open.byNonce(network, token, payer, nonce),
      (hash) => calldata.of(reader, hash),
    );
    const settled = open.settledBetween(network, payer, from, to);
    const onChain = new Map(paid.map(({ payment, transfer }) => [payment.id, transfer]));
    for (const { id, finding } of settled) {
      const transfer = onChain.get(id);
      if (
        finding?.kind === "transfer" &&
        (transfer?.txHash !== finding.txHash || String(transfer.amount) !== finding.chargedAtomic)
      ) {
        differs(`Payment ${id} is settled in the ledger, and block ${finding.block} has no such transfer.`);
      }
    }
    // A memo is no nonce that the chain could be asked about below.
    for (const { payment, transfer } of paid)
      if (transfer.memo && payment.state === "lapsed")
        differs(`Payment ${payment.id} is lapsed in the ledger, and transaction ${transfer.txHash} paid it.`);
    for (const withdrawal of withdrawals()) {
      const { id, state, token, finding } = withdrawal;
      const isDue = state === "settled" && token && finding && finding.block >= from && finding.block <= to;
      if (isDue && !findTransfer(withdrawal, logs))
        differs(`Withdrawal ${id} is settled in the ledger, and block ${finding.block} has no such transfer.`);
    }
    const unpaid = unexplained.filter((log) => !settledOneOf(settled, log));
    for (const transfer of withoutWithdrawn(unpaid, withdrawals(), logs)) {
      const { txHash, amount, token, to: payee } = transfer;
      const text = `Transaction ${txHash} moved ${amount} units of ${token} to ${payee}, and no payment accounts for it.`;
      if (!isSeen(transfer)) differs(text);
      else if (audit.seen.length < AUDIT.mostDifferences) audit.seen.push(`${text} It has been marked as seen.`);
    }
    from = to + 1;
  }

  // And each nonce is as the ledger says.
  for (let after = 0; ; ) {
    stopIfLeft();
    const { payments, last } = open.signedAfter(network, payer, after, AUDIT.page);
    if (payments.length === 0) return audit;
    after = last;
    const isDecided = ({ finding }: ReservedPayment): boolean =>
      finding !== null && finding.kind !== "imported" && finding.kind !== "counted" && finding.block <= head.number;
    const decided = payments.filter(isDecided);
    audit.open += payments.filter(({ state }) => state === "sent" || state === "reserved").length;
    audit.compared += decided.length;
    const { used } = await reader.state(decided, head.number);
    for (const [index, { id, state, finding }] of decided.entries()) {
      // A token that gives no answer has had its transfers compared above.
      if (used[index] !== null && used[index] !== (finding?.kind !== "expired"))
        differs(
          `Payment ${id} is ${state} in the ledger, and its nonce is ${used[index] ? "used" : "unused"} on the chain.`,
        );
    }
  }
}

/** Compares one wallet with the ledger, on the first endpoint that can. */
export async function auditOnAnyEndpoint(
  books: Books,
  readers: readonly ChainReader[],
  wallet: AuditedWallet,
  caller: AuditCaller,
): Promise<ChainAudit> {
  const failures: string[] = [];
  for (const reader of readers) {
    try {
      return await auditWallet(books, reader, wallet, caller);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      failures.push(`${reader.name} ${error.message}`);
    }
  }
  const differences = [`${networkOf(wallet.network).name} could not be compared: ${failures.join("; ")}.`];
  return { ok: false, compared: 0, open: 0, differences, seen: [] };
}
