import type { ExportFormat } from "../../ipc/export.ts";
import type { ReceiptView } from "../../ipc/views.ts";
import { toCsv } from "./csv.ts";

const COLUMNS: Readonly<Record<string, (receipt: ReceiptView) => string | number | null | undefined>> = {
  time: ({ ts }) => new Date(ts).toISOString(),
  receipt_id: (receipt) => receipt.receiptId,
  agent: (receipt) => receipt.agent,
  host: (receipt) => receipt.host,
  method: (receipt) => receipt.method,
  url: (receipt) => receipt.url,
  outcome: (receipt) => receipt.outcome,
  deny_code: (receipt) => receipt.denyCode,
  money: ({ quote, test }) => quote && (test ? "test" : "real"),
  price_usd: ({ quote }) => quote?.amountUsd.toFixed(6),
  settled_usd: ({ payment }) => payment?.settledAmountUsd.toFixed(6),
  held_usd: ({ payment }) => payment?.heldAmountUsd.toFixed(6),
  state: ({ payment, approval }) => payment?.state ?? approval?.state,
  network: ({ quote }) => quote?.network,
  token: ({ quote }) => quote?.symbol,
  pay_to: ({ quote }) => quote?.payTo,
  transaction: ({ payment }) => payment?.chainFinding?.txHash,
  intent_id: (receipt) => receipt.intentId,
  agent_reason: (receipt) => receipt.reason,
  merchant_description: ({ merchantText }) => merchantText.description,
  payer: ({ payment }) => payment?.payerAddress,
  mandate: (receipt) => receipt.mandate,
  grant: (receipt) => receipt.grantId,
};

type Line = (string | number)[] | string;

/** A receipt's cells in a CSV file, or its line in a JSON one. */
export function exportLine(format: ExportFormat, receipt: ReceiptView): Line {
  return format === "csv" ? Object.values(COLUMNS).map((column) => column(receipt) ?? "") : JSON.stringify(receipt);
}

export function exportText(
  format: ExportFormat,
  lines: Line[],
  { isFirst, isLast }: { isFirst: boolean; isLast: boolean },
): string {
  if (format === "csv") return toCsv(Object.keys(COLUMNS), lines as unknown[][], isFirst);
  const text = lines.map((line, index) => `${isFirst && index === 0 ? "" : ","}\n${line}`).join("");
  return `${isFirst ? "[" : ""}${text}${isLast ? "\n]\n" : ""}`;
}
