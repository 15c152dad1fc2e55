import { formatUnits } from "viem";
import type { Asker } from "../../content/read-again.ts";
import type { ListedReceipt } from "../../ipc/receipt-methods.ts";
import type {
  BudgetsView,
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
import { statusOf } from "../../ledger/status.ts";
import { networkOf } from "../../money/catalog.ts";
import { toUsd } from "../../money/usd.ts";
import { countedMicroUsd, isDelivered, isHeld, type Payment, reachedMerchant, tallyOf } from "../../payment/payment.ts";
import type { GuardResult, Receipt, RecordedQuote } from "../../payment/receipt.ts";
import { inert } from "../../system/inert.ts";
import { isOwn, sightOf, withhold } from "./discretion.ts";

export function quoteView({
  priceMicroUsd,
  lifetimeSeconds,
  network,
  description: _,
  ...quote
}: RecordedQuote): QuoteView {
  const fee = BigInt(quote.maxFeeAtomic ?? 0);
  return {
    ...quote,
    ...(fee > 0n && { maxFeeUsd: toUsd((BigInt(priceMicroUsd) * fee) / (BigInt(quote.amountAtomic) + fee)) }),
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

export function outflowView(outflow: Outflow): OutflowView {
  const { ts, network, amountAtomic, decimals, symbol, to, txHash, source } = outflow;
  const amount = formatUnits(BigInt(amountAtomic), decimals);
  return { ts, network, amount, symbol, to, txHash, ...(source && { source }) };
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

function paymentView(receipt: Receipt, payment: Payment, showsIds: boolean): ReceiptView["payment"] {
  const { id, state, reservation, claim, finding } = payment;
  if (!reservation) return null;
  const isFirst = reservation.receiptId === receipt.id;
  const shown = (microUsd: bigint): number => (isFirst ? toUsd(microUsd) : 0);
  const { spent, held } = tallyOf(payment);
  const view = {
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
    settlementConfirmed: reachedMerchant(payment) && finding?.kind !== "imported" && finding?.kind !== "counted",
    delivered: isDelivered(payment),
    merchantClaim: claim && { success: claim.success, txHash: claim.txHash },
    chainFinding: finding && { kind: finding.kind, block: finding.block, txHash: finding.txHash, ts: finding.at },
  };
  if (showsIds) return view;
  const noIds = { paymentId: "", nonce: "", txRef: null, merchantClaim: null, chainFinding: null };
  return { ...view, ...noIds, repeatOf: isFirst ? null : "" };
}

/** The only way in which a receipt leaves the core, so that each reader gets what it may see, and as inert text. */
export function receiptView({ receipt: whole, payment }: Entry, asker: Asker): ReceiptView {
  const sight = sightOf(asker, whole);
  const receipt = sight === "all" ? whole : withhold(whole, sight);
  const {
    kind: _,
    id,
    paymentId: __,
    claim: ___,
    client: ____,
    privateTo: _____,
    quote,
    guards,
    http,
    ...plain
  } = receipt;
  // Version 0.1.0 wrote another agent's payment into the receipt of a call that its denial stopped.
  const showsIds = sight !== "amount" && (payment?.agent === whole.agent || isOwn(asker, payment ?? whole));
  const wasAsked = payment !== null && payment.asks.length > 0;
  const wasApproved = wasAsked && (payment.state === "approved" || payment.reservation !== null);
  return inert({
    schema: "purser.receipt.v1",
    receiptId: id,
    ...plain,
    quote: quote && quoteView(quote),
    rejectedQuotes: rejectedQuotes(receipt),
    budgets: budgetsView(receipt),
    guards: guards.map(guardView),
    approval: wasAsked
      ? {
          approvalId: showsIds ? payment.id : "",
          mode: "tray",
          approvedBy: wasApproved ? "owner" : null,
          state: payment.state,
        }
      : null,
    payment: payment && paymentView(whole, payment, showsIds),
    http: http && { ...http, truncated: false },
    merchantText: merchantTextOf(receipt),
    ...(sight !== "all" && { withheld: true }),
  });
}

/** As the dashboard lists it. */
export function listedReceipt(entry: Entry): ListedReceipt {
  return { ...receiptView(entry, "owner"), status: statusOf(entry.receipt, entry.payment, entry.gotEmptyAnswer) };
}
