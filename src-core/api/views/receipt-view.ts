import { formatUnits } from "viem";
import type {
  BudgetsView,
  CompactReceiptView,
  GuardView,
  HistoryView,
  MerchantText,
  OutflowView,
  QuoteView,
  ReceiptView,
} from "../../ipc/views.ts";
import type { MerchantHistory } from "../../ledger/merchants.ts";
import type { Outflow } from "../../ledger/record.ts";
import type { Entry } from "../../ledger/search.ts";
import { networkOf } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import { countedMicroUsd, isDelivered, isHeld, type Payment, tallyOf } from "../../payment/payment.ts";
import type { GuardResult, Receipt, RecordedQuote } from "../../payment/receipt.ts";

export function quoteView({
  priceMicroUsd,
  lifetimeSeconds,
  network,
  description: _,
  ...quote
}: RecordedQuote): QuoteView {
  return {
    ...quote,
    network: networkOf(network).slug,
    networkId: network,
    amountUsd: toUsd(priceMicroUsd),
    maxTimeoutSeconds: lifetimeSeconds,
  };
}

export function budgetsView({ budgets }: Receipt): BudgetsView | null {
  if (!budgets) return null;
  return {
    dayRemainingUsd: toUsd(budgets.day),
    hostRemainingUsd: toUsd(budgets.host),
    totalRemainingUsd: budgets.total === null ? null : toUsd(budgets.total),
  };
}

export function guardView({ costMicroUsd, ...guard }: GuardResult): GuardView {
  return { ...guard, costUsd: toUsd(costMicroUsd) };
}

export function historyView(
  { delivered, failed, newPayee, lastPriceMicroUsd: last }: MerchantHistory,
  priceMicroUsd: bigint,
): HistoryView {
  const higherPrice = last !== null && priceMicroUsd > last;
  return {
    firstTime: delivered + failed === 0,
    delivered,
    failed,
    newPayee,
    lastPriceUsd: last === null ? null : toUsd(last),
    higherPrice,
  };
}

export function outflowView({ ts, network, amountAtomic, decimals, symbol, to, txHash }: Outflow): OutflowView {
  return { ts, network, amount: formatUnits(BigInt(amountAtomic), decimals), symbol, to, txHash };
}

export function rejectedQuotes({ passedOver }: Receipt): Record<string, number> | null {
  const byCause = Object.entries(
    Object.groupBy(
      passedOver.filter(({ cause }) => cause !== "not_chosen"),
      ({ cause }) => cause,
    ),
  );
  return byCause.length > 0 ? Object.fromEntries(byCause.map(([cause, offers = []]) => [cause, offers.length])) : null;
}

export function merchantTextOf({ quote, claim }: Receipt): MerchantText {
  return {
    ...(quote?.description && { description: quote.description }),
    ...(claim?.reason && { reason: claim.reason }),
  };
}

export function txRefOf(payment: Payment): string | null {
  if (payment.state === "settled") return payment.finding?.txHash ?? null;
  return isHeld(payment) ? (payment.claim?.txHash ?? null) : null;
}

function paymentView(receipt: Receipt, payment: Payment): ReceiptView["payment"] {
  const { id, state, reservation, claim, finding } = payment;
  if (!reservation) return null;
  const isFirst = reservation.receiptId === receipt.id;
  const shown = (microUsd: bigint): number => (isFirst ? toUsd(microUsd) : 0);
  const { spent, held } = tallyOf(payment);
  return {
    paymentId: id,
    state,
    payerAddress: reservation.payer,
    nonce: reservation.nonce,
    validBeforeTs: reservation.validBefore,
    amountUsd: shown(countedMicroUsd(payment)),
    settledAmountUsd: shown(spent),
    heldAmountUsd: shown(held),
    repeatOf: isFirst ? null : reservation.receiptId,
    txRef: txRefOf(payment),
    settlementConfirmed: state === "settled" && finding?.kind !== "imported",
    delivered: isDelivered(payment),
    merchantClaim: claim && { success: claim.success, txHash: claim.txHash },
    chainFinding: finding && { kind: finding.kind, block: finding.block, txHash: finding.txHash, ts: finding.at },
  };
}

export function receiptView({ receipt, payment }: Entry): ReceiptView {
  const { kind: _, id, paymentId: __, claim: ___, client: ____, quote, guards, http, ...plain } = receipt;
  const wasAsked = payment !== null && payment.asks.length > 0;
  const wasApproved = wasAsked && (payment.state === "approved" || payment.reservation !== null);
  return {
    schema: "purser.receipt.v1",
    receiptId: id,
    ...plain,
    quote: quote && quoteView(quote),
    rejectedQuotes: rejectedQuotes(receipt),
    budgets: budgetsView(receipt),
    guards: guards.map(guardView),
    approval: wasAsked
      ? { approvalId: payment.id, mode: "tray", approvedBy: wasApproved ? "owner" : null, state: payment.state }
      : null,
    payment: payment && paymentView(receipt, payment),
    http: http && { ...http, truncated: false },
    merchantText: merchantTextOf(receipt),
  };
}

export function compactReceiptView({
  receiptId,
  ts,
  url,
  agent,
  outcome,
  payment,
  approval,
  test,
}: ReceiptView): CompactReceiptView {
  return {
    receiptId,
    ts,
    url,
    agent,
    outcome,
    amountUsd: payment?.amountUsd ?? 0,
    state: payment?.state ?? approval?.state ?? null,
    test,
  };
}
