import type { ReactElement } from "react";
import { dollars, STATUS_LABELS } from "../../../src-core/ipc/display.ts";
import type { ListedReceipt, ReceiptStatus } from "../../../src-core/ipc/receipt-methods.ts";
import type { ReceiptView } from "../../../src-core/ipc/views.ts";
import { Badge, type Tone } from "../../shared/parts.tsx";

const TONES: Readonly<Partial<Record<ReceiptStatus, Tone>>> = {
  paid: "good",
  confirming: "info",
  in_doubt: "warn",
  waiting: "warn",
  not_delivered: "bad",
  guarded: "bad",
  failed: "bad",
};

export function Status({ receipt: { status } }: { receipt: ListedReceipt }): ReactElement {
  return <Badge tone={TONES[status]}>{STATUS_LABELS[status]}</Badge>;
}

/** A price that this call did not pay is struck out, since no total counts it. */
export function Amount({ receipt: { payment, quote } }: { receipt: ReceiptView }): ReactElement {
  if (payment?.amountUsd) return <strong className="figure">{dollars(payment.amountUsd)}</strong>;
  return (
    <span className="figure muted">
      {quote ? <s>{dollars(quote.amountUsd)}</s> : "–"}
      <span className="unseen"> not paid</span>
    </span>
  );
}
