import type { Outflow } from "../../../ledger/record.ts";
import { SECOND } from "../../../system/limits.ts";
import type { Judgement, PaymentQueries } from "../../observer.ts";
import { type Transfer, takeTransferOf } from "./evidence.ts";
import type { Facts, LatestFacts } from "./facts.ts";
import { Findings } from "./findings.ts";

/** What the facts mean for the payments as they are now. It changes nothing, and nothing else settles or lapses a payment. */
export function judge(facts: Facts, payments: Pick<PaymentQueries, "get">, now: number): Judgement {
  const { cursor, evidence, used, latest } = facts;
  const isDeep = ({ block }: { block: number }): boolean => block <= cursor.deep.number;
  const findings = new Findings(payments, now);

  for (const payment of latest?.undone ?? []) findings.unsettle(payment);
  // What a lost log said of the charge can no longer be confirmed.
  for (const { payment } of latest?.lost ?? []) findings.unsettle(payment);
  for (const { payment, transfer } of evidence.paid) findings.settle(payment, transfer, isDeep(transfer));
  for (const { payment, log } of evidence.voided) {
    if (!isDeep(log)) continue;
    findings.unsettle(payment);
    findings.lapse(payment, "cancelled", log);
  }

  // A facilitator that settles through a contract of its own leaves a transfer with no calldata to name it.
  const strays = evidence.unexplained.filter(isDeep);
  for (const payment of used) {
    if (payment.offer.transfer !== "permit2" || !findings.isSent(payment)) continue;
    const transfer = takeTransferOf(payment, strays);
    if (transfer) findings.settleAtMaximum(payment, transfer);
  }

  if (latest) judgeNonces(latest, findings);
  return { events: findings.events, outflows: strays.flatMap((transfer) => outflowOf(transfer, facts, now) ?? []) };
}

/** For the payments that no log decides. */
function judgeNonces({ deep, due, lost }: LatestFacts, findings: Findings): void {
  const place = { block: deep.number, blockTime: deep.timestamp * SECOND, txHash: null, logIndex: null };
  for (const { payment, used } of due) {
    if (used === false && deep.timestamp > payment.reservation.validBefore) findings.lapse(payment, "expired", place);
  }
  // The place that was noted stays, so that its transfer is known as Purser's own if it is read again.
  for (const { payment, used } of lost) if (used) findings.settleAtMaximum(payment, payment.finding ?? place);

  // A used EIP-3009 nonce may have been cancelled, so only a Permit2 one shows that the payment was made.
  for (const { payment, used, searchedOut } of due)
    findings.seeSpent(payment, payment.offer.transfer === "permit2" && used === true && !searchedOut);
  for (const { payment } of lost) {
    if (!due.some((check) => check.payment.id === payment.id)) findings.seeSpent(payment, false);
  }
}

function outflowOf(transfer: Transfer, { payer, tokens, cursor }: Facts, now: number): Outflow | undefined {
  const { block, txHash, logIndex, to, amount } = transfer;
  const token = tokens.find(({ address }) => address === transfer.token);
  if (!token || block <= cursor.watchedFrom) return undefined;
  const { network, symbol, decimals } = token;
  return {
    kind: "outflow",
    id: `${txHash}:${logIndex}`,
    ts: now,
    network,
    symbol,
    decimals,
    from: payer,
    to,
    amountAtomic: String(amount),
    txHash,
  };
}
