import { quotedCalling } from "../../discovery/read-calling.ts";
import { merchantText } from "../../invoice/decode.ts";
import type { BudgetsView, FetchView, QuoteResultView, Verdict } from "../../ipc/views.ts";
import { toUsd } from "../../money/usd.ts";
import type { Payment } from "../../payment/payment.ts";
import { countedMicroUsd } from "../../payment/payment.ts";
import type { GuardResult } from "../../payment/receipt.ts";
import type { Result } from "../../purchase/call.ts";
import { inert } from "../../system/inert.ts";
import { SECOND } from "../../system/limits.ts";
import {
  budgetsView,
  guardView,
  historyView,
  merchantTextOf,
  quoteView,
  rejectedQuotes,
  txRefOf,
} from "./receipt-view.ts";

function remainingOf({ receipt, grantLeftMicroUsd }: Result): BudgetsView | null {
  const budgets = budgetsView(receipt);
  return budgets && grantLeftMicroUsd ? { ...budgets, grantRemainingUsd: toUsd(grantLeftMicroUsd) } : budgets;
}

function verdictOf({ receipt, charged, next, retryAt, response, history, words: reason, wires }: Result): Verdict {
  const retryAfter = merchantText(response?.headers["retry-after"]);
  const words = {
    ...merchantTextOf(receipt),
    ...(wires && quotedCalling(wires)),
    ...(reason && { reason }),
    ...(retryAfter && { retryAfter }),
  };
  const guardWarnings = receipt.guards
    .filter(({ verdict }) => verdict !== "pass")
    .map(({ id, verdict }) => `guard ${id}: ${verdict}`);
  return {
    receiptId: receipt.id,
    charged,
    next,
    warnings: [...guardWarnings, ...receipt.notes],
    ...(retryAt !== null && { retryAfterSeconds: Math.max(1, Math.ceil((retryAt - receipt.ts) / SECOND)) }),
    ...(Object.keys(words).length > 0 && { merchantText: words }),
    ...(receipt.passedOver.length > 0 && { passedOver: receipt.passedOver }),
    ...(history && receipt.quote && { merchantHistory: historyView(history, BigInt(receipt.quote.priceMicroUsd)) }),
  };
}

function guardBlockReason({ receipt }: Result): string | undefined {
  const guard = receipt.guards.find(({ id }: GuardResult) => receipt.rule === `guards.${id}`);
  if (!guard) return undefined;
  if (guard.verdict === "block") return "danger";
  return { degraded_screen: "degraded", timeout: "timeout" }[guard.detail] ?? "unavailable";
}

/** The fields that payfetch adds to each outcome but the two that simply worked. */
function explanationOf(result: Result): Partial<FetchView> {
  const { receipt, payment, next, decision } = result;
  const { outcome, denyCode, rule, quote } = receipt;
  const blockReason = guardBlockReason(result);
  return {
    denyCode,
    rule,
    quote: quote && quoteView(quote),
    remainingBudgets: remainingOf(result),
    ...(decision && { decision }),
    ...(outcome !== "dry_run" &&
      denyCode !== "http_error" && {
        policyNotice: "The owner's policy decides what is paid. No tool or argument can loosen it.",
      }),
    ...(payment?.state === "waiting" && { approvalId: payment.id, approvalInstructions: next }),
    ...(outcome === "approval_denied" && { approvalGuidance: next }),
    ...(outcome === "payment_rejected" && { hint: next }),
    ...(blockReason && { guardBlockReason: blockReason, guardBlockGuidance: next }),
  };
}

/** A result without its body, which each adapter hands over in its own way. */
export function fetchView(result: Result): FetchView {
  const { receipt, payment, response, decision } = result;
  const { outcome, http } = receipt;
  const ageMs = response?.ageMs ?? null;
  // Another call was told of this payment, so results add up as receipts do.
  const isRepeat = ageMs !== null && result.charged === "no";
  const amountUsd = (paid: Payment): number =>
    isRepeat ? 0 : toUsd(paid.state === "settled" ? countedMicroUsd(paid) : paid.offer.priceMicroUsd);
  const view: FetchView = {
    outcome,
    ...verdictOf(result),
    status: http?.status ?? null,
    contentType: http?.contentType ?? null,
    bodyBytes: http?.bodyBytes ?? null,
    truncated: false,
    payment: payment?.reservation
      ? { outcome, amountUsd: amountUsd(payment), txRef: txRefOf(payment), state: payment.state, paymentId: payment.id }
      : null,
    ...(ageMs !== null && { replayed: true, ageSeconds: Math.round(ageMs / SECOND) }),
    ...(outcome === "free" || outcome === "paid_delivered" ? decision && { decision } : explanationOf(result)),
  };
  // Headers are part of what was bought, like the body.
  return { ...inert(view), ...(response && { headers: response.headers }) };
}

export function quoteResultView(result: Result): QuoteResultView {
  const { receipt } = result;
  const quote = receipt.quote && quoteView(receipt.quote);
  const blockReason = guardBlockReason(result);
  return inert({
    decision: {
      outcome: receipt.outcome,
      denyCode: receipt.denyCode,
      decision: result.decision ?? "would_deny",
      rule: receipt.rule,
      ...(blockReason && { guardBlockReason: blockReason }),
    },
    ...verdictOf(result),
    ...(receipt.http && { status: receipt.http.status }),
    terms: quote ? [quote] : [],
    selectedQuote: quote,
    rejectedQuotes: rejectedQuotes(receipt),
    guards: receipt.guards.map(guardView),
    remainingBudgets: remainingOf(result),
  });
}
