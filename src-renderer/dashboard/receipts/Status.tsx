import type { ReactElement } from "react";
import { dollars, OUTCOME_LABELS } from "../../../src-core/ipc/display.ts";
import type { ReceiptView } from "../../../src-core/ipc/views.ts";
import { Badge, type Tone } from "../../shared/parts.tsx";

/** What became of the money says more than how the call ended. */
function statusOf({ outcome, payment, approval }: ReceiptView): [string, Tone] {
  const label = OUTCOME_LABELS[outcome] ?? outcome;
  if (approval && (outcome === "approval_pending" || outcome === "approval_queued")) {
    if (approval.state === "waiting") return ["Waiting for you", "warn"];
    return [
      approval.approvedBy ? "You approved" : approval.state === "denied" ? "You denied" : "Not answered",
      "plain",
    ];
  }
  if (outcome === "payment_in_progress" || outcome === "policy_denied" || outcome === "dry_run")
    return [label, "plain"];
  if (!payment) return [label, outcome === "fetch_error" || outcome === "guard_blocked" ? "bad" : "plain"];
  if (payment.repeatOf) return [outcome === "paid_delivered" ? "Delivered on retry" : "Retry", "plain"];
  if (payment.state === "settled") return payment.delivered ? ["Paid", "good"] : ["Not delivered", "bad"];
  if (payment.state === "sent" || payment.state === "reserved")
    return payment.delivered ? ["Confirming", "info"] : ["In doubt", "warn"];
  return ["Not charged", "plain"];
}

export function Status({ receipt }: { receipt: ReceiptView }): ReactElement {
  const [label, tone] = statusOf(receipt);
  return <Badge tone={tone}>{label}</Badge>;
}

/** A price that was not paid is greyed. */
export function Amount({ receipt: { payment, quote } }: { receipt: ReceiptView }): ReactElement {
  if (payment?.amountUsd) return <strong className="figure">{dollars(payment.amountUsd)}</strong>;
  return (
    <span className="figure muted">
      {quote ? dollars(quote.amountUsd) : "–"}
      <span className="unseen"> not paid</span>
    </span>
  );
}
