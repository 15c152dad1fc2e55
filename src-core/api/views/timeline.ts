import { OUTCOME_LABELS } from "../../ipc/display.ts";
import type { ReceiptDetail } from "../../ipc/receipt-methods.ts";
import type { PaymentRecord } from "../../ledger/record.ts";
import { formatUsd } from "../../money/usd.ts";
import type { PaymentState } from "../../payment/payment.ts";
import type { Receipt } from "../../payment/receipt.ts";

const ENTERED: Readonly<Record<PaymentState, string>> = {
  waiting: "Asked for your approval",
  approved: "You approved it",
  denied: "You denied it",
  expired: "The request for approval ended unused",
  reserved: "Set aside, and signed",
  released: "Nothing was sent, and the hold was released",
  sent: "The blockchain undid the payment; held again",
  settled: "Settled",
  lapsed: "Lapsed",
};

/** By a receipt's note. */
const AGAIN: Readonly<Record<string, string>> = {
  resent: "Same payment sent again. ",
  joined: "An identical call shared the answer. ",
  replayed: "Kept answer given to a later call. ",
  collected: "Collected by a later call. ",
};

function describeEvent({ state, finding }: PaymentRecord): string {
  switch (finding?.kind) {
    case "transfer":
      if (finding.rest === "returned") return "The rest of the hold was given back";
      return `Settled for ${formatUsd(BigInt(finding.chargedMicroUsd))} in block ${finding.block}`;
    case "nonce_used":
      return "Charged, but the blockchain shows no amount, so the maximum counts";
    case "expired":
      return "Expired unused; the budget was given back";
    case "cancelled":
      return "Cancelled on the chain; the budget was given back";
    case "counted":
      return "The chain did not decide it, and the owner counted it as spent";
    case "imported":
      return "Imported as spent";
    case undefined:
      return ENTERED[state];
  }
}

function describeCall({ outcome, http, notes }: Receipt): string {
  if (outcome === "approval_pending" || outcome === "approval_queued") return "The agent was told to come back";
  const again = notes.map((note) => AGAIN[note]).find(Boolean) ?? "";
  return `${again}${OUTCOME_LABELS[outcome] ?? outcome}${http ? ` (HTTP ${http.status})` : ""}`;
}

export function timelineOf(history: (Receipt | PaymentRecord)[]): ReceiptDetail["timeline"] {
  return history.map((record) => ({
    ts: record.ts,
    text:
      record.kind === "receipt"
        ? describeCall(record)
        : describeEvent(record) + (record.tray ? `, on ${record.tray}` : ""),
  }));
}
