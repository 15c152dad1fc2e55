import type { FetchView } from "../../ipc/views.ts";

/** Fields of payfetch's that hold the same sentence as `next`. Its users still find them, and a model reads the sentence once. */
const GUIDANCE = ["approvalInstructions", "approvalGuidance", "hint", "guardBlockGuidance"] as const;

/** A model pays for each word of a result, and may repeat a pending call many times. `payment_quote` has what is left out. */
function pendingView(view: FetchView): object {
  const { approvalInstructions, policyNotice, passedOver, merchantHistory, remainingBudgets, quote, ...kept } = view;
  if (!quote) return kept;
  const { amountUsd, scheme, network, symbol, payTo, paymentFlow, maxFeeUsd } = quote;
  const cautions = { ...(paymentFlow && { paymentFlow }), ...(maxFeeUsd && { maxFeeUsd }) };
  return { ...kept, quote: { amountUsd, scheme, network, symbol, payTo, ...cautions } };
}

/** A result as a model gets it with `full`. */
export function modelView(view: FetchView): object {
  if (view.outcome === "approval_pending") return pendingView(view);
  return { ...view, ...Object.fromEntries(GUIDANCE.filter((name) => view[name]).map((name) => [name, "See `next`."])) };
}
