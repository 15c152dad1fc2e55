import { merchantText } from "../../invoice/decode.ts";
import type { FetchView, QuoteResultView, Verdict } from "../../ipc/views.ts";
import { toUsd } from "../../money/usd.ts";
import { countedMicroUsd } from "../../payment/payment.ts";
import type { GuardResult } from "../../payment/receipt.ts";
import type { Ending } from "../../purchase/call.ts";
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

function verdictOf({ receipt, charged, next, retryAt, response, history }: Ending): Verdict {
  const retryAfter = merchantText(response?.headers["retry-after"]);
  const words = { ...merchantTextOf(receipt), ...(retryAfter && { retryAfter }) };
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

function guardBlockReason({ receipt }: Ending): string | undefined {
  const guard = receipt.guards.find(({ id }: GuardResult) => receipt.rule === `guards.${id}`);
  if (!guard) return undefined;
  if (guard.verdict === "block") return "danger";
  return { degraded_screen: "degraded", timeout: "timeout" }[guard.detail] ?? "unavailable";
}

/** The fields that payfetch adds to each outcome but the two that simply worked. */
function explanationOf(ending: Ending): Partial<FetchView> {
  const { receipt, payment, next, decision } = ending;
  const { outcome, denyCode, rule, quote } = receipt;
  const blockReason = guardBlockReason(ending);
  return {
    denyCode,
    rule,
    quote: quote && quoteView(quote),
    remainingBudgets: budgetsView(receipt),
    ...(decision && { decision }),
    ...(outcome !== "dry_run" && {
      policyNotice: "The owner's policy decides what is paid. No tool or argument can loosen it.",
    }),
    ...(payment?.state === "waiting" && { approvalId: payment.id, approvalInstructions: next }),
    ...(outcome === "approval_denied" && { approvalGuidance: next }),
    ...(outcome === "payment_rejected" && { hint: next }),
    ...(blockReason && { guardBlockReason: blockReason, guardBlockGuidance: next }),
  };
}

/** A result without its body, which each adapter hands over in its own way. */
export function fetchView(ending: Ending): FetchView {
  const { receipt, payment, response, decision } = ending;
  const { outcome, http } = receipt;
  const amountUsd = (paid: NonNullable<Ending["payment"]>): number =>
    toUsd(paid.state === "settled" ? countedMicroUsd(paid) : paid.offer.priceMicroUsd);
  return {
    outcome,
    ...verdictOf(ending),
    status: http?.status ?? null,
    contentType: http?.contentType ?? null,
    bodyBytes: http?.bodyBytes ?? null,
    truncated: false,
    payment: payment?.reservation
      ? { outcome, amountUsd: amountUsd(payment), txRef: txRefOf(payment), state: payment.state, paymentId: payment.id }
      : null,
    ...(response?.ageMs != null && { ageSeconds: Math.round(response.ageMs / SECOND) }),
    ...(outcome === "free" || outcome === "paid_delivered" ? decision && { decision } : explanationOf(ending)),
  };
}

export function quoteResultView(ending: Ending): QuoteResultView {
  const { receipt } = ending;
  const quote = receipt.quote && quoteView(receipt.quote);
  const blockReason = guardBlockReason(ending);
  return {
    decision: {
      outcome: receipt.outcome,
      denyCode: receipt.denyCode,
      decision: ending.decision ?? "would_deny",
      rule: receipt.rule,
      ...(blockReason && { guardBlockReason: blockReason }),
    },
    ...verdictOf(ending),
    terms: quote ? [quote] : [],
    selectedQuote: quote,
    rejectedQuotes: rejectedQuotes(receipt),
    guards: receipt.guards.map(guardView),
    remainingBudgets: budgetsView(receipt),
  };
}
