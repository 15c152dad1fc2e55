import type { Address } from "../../../money/catalog.ts";
import { hasLapsed } from "../../../payment/lapse.ts";
import { Findings, placeOfBlock } from "../../findings.ts";
import { type Loss, outflowOf } from "../../loss.ts";
import type { Judgement, PaymentQueries } from "../../observer.ts";
import type { Block } from "./chain-reader.ts";
import { outflowIdOf, takePaymentOf } from "./evidence.ts";
import type { HeadScan, Scan } from "./scan.ts";

/** What a scan means for the payments as they are now. It changes nothing, and nothing else reads the chain's verdict on a payment. */
export function judge(scan: Scan, payments: Pick<PaymentQueries, "get">, now: number): Judgement {
  const { cursor, evidence, used, falls = [], latest } = scan;
  const isDeep = ({ block }: { block: number }): boolean => block <= cursor.deep.number;
  const findings = new Findings(payments, now);

  for (const payment of latest?.undone ?? []) findings.unsettle(payment);
  // What a lost log said of the charge can no longer be confirmed.
  for (const { payment } of latest?.lost ?? []) findings.unsettle(payment);
  for (const { payment, transfer } of evidence.paid) findings.settle(payment, transfer, isDeep(transfer));
  for (const { payment, place } of evidence.voided) {
    if (!isDeep(place)) continue;
    findings.unsettle(payment);
    findings.lapse(payment, "cancelled", place);
  }

  // A facilitator that settles through a contract of its own leaves a transfer with no calldata to name it.
  const unpaid = used.filter(({ id }) => !evidence.paid.some(({ payment }) => payment.id === id));
  const sent = unpaid.filter((payment) => findings.isSent(payment));
  const counted = unpaid.filter((payment) => !findings.isSent(payment));
  const losses: (Loss & { token: Address })[] = [];
  for (const transfer of evidence.unexplained.filter(isDeep)) {
    const payment = takePaymentOf(transfer, sent) ?? takePaymentOf(transfer, counted);
    if (payment) findings.settleAtMaximum(payment, transfer);
    // What left before the last checked balance was reported with it, if only as a fall.
    else if (transfer.block > Math.max(cursor.watchedFrom, cursor.checked.block.number))
      losses.push({ ...transfer, id: outflowIdOf(transfer) });
  }
  for (const { token, amount, block, source } of falls)
    losses.push({
      token,
      amount,
      source,
      to: null,
      txHash: null,
      id: `${scan.tokens[0]?.network}:${scan.payer}:${token}:${block}`,
    });

  if (latest) judgeNonces(latest, cursor.deep, findings);
  const outflows = losses.flatMap((loss) => {
    const token = scan.tokens.find(({ address }) => address === loss.token);
    return token ? outflowOf(loss, token, scan.payer, now) : [];
  });
  return { events: findings.events, outflows };
}

/** For the payments that no log decides. */
function judgeNonces({ checkedAt, due, lost }: HeadScan, deep: Block, findings: Findings): void {
  const place = placeOfBlock(deep.number, deep.timestamp);
  // A nonce that is unused now was unused at every earlier block, so no endpoint has to know the deep block's state.
  const unusedUntil = Math.min(deep.timestamp, checkedAt);
  for (const { payment, used } of due) {
    if (hasLapsed(payment.reservation, used, unusedUntil)) findings.lapse(payment, "expired", place);
  }
  // The place that was noted stays, so that its transfer is known as Purser's own if it is read again.
  for (const { payment, used } of lost) if (used) findings.settleAtMaximum(payment, payment.finding ?? place);

  // A used EIP-3009 nonce may have been cancelled, so only a Permit2 one shows that the payment was made.
  for (const { payment, used } of due)
    findings.seeSpent(payment, payment.offer.transfer === "permit2" && used === true);
}
