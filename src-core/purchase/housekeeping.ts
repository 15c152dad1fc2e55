import type { Payment } from "../payment/payment.ts";
import { aboutPayment, draftReceipt } from "../payment/receipt.ts";
import { KEEP_UNCOLLECTED_MS, MINUTE } from "../system/limits.ts";
import type { PurchaseDeps } from "./deps.ts";
import { SAFE_TO_REPEAT } from "./landing.ts";

/** Housekeeping runs this often, so content goes this much early rather than late. */
export const HOUSEKEEPING_MS = MINUTE / 4;

/** Writes the receipt of a sending that never reached its own. Its signature may have left, so `reserved` counts as `sent`. */
export function closeInterrupted({ ledger, clock }: PurchaseDeps, payment: Payment): void {
  const { id, openReceiptId, agent, method, url, mandate, reason, state } = payment;
  if (openReceiptId === null) return;
  ledger.transaction(() => {
    ledger.append(
      draftReceipt({
        ...aboutPayment(payment),
        id: openReceiptId,
        ts: clock.now(),
        agent,
        method,
        url,
        mandate,
        reason,
        outcome: "unknown_settlement",
        explanation: `Purser was interrupted while paying. ${SAFE_TO_REPEAT}`,
        notes: ["interrupted"],
      }),
    );
    ledger.update(id, { openReceiptId: null, state: state === "reserved" ? "sent" : state });
  });
}

/** Ends what a crash or a full disk left open, and removes content that nobody came for. */
export function tidy(deps: PurchaseDeps, isBusy: (paymentId: string) => boolean): void {
  const { ledger, clock, downloads } = deps;
  for (const payment of ledger.payments.unfinished().filter(({ id }) => !isBusy(id))) {
    closeInterrupted(deps, payment);
    const { content } = payment;
    if (payment.delivery !== "delivered" || !content) continue;
    if (content.path === null) ledger.update(payment.id, { delivery: "none", content: null });
    else if (clock.now() - content.at >= KEEP_UNCOLLECTED_MS - HOUSEKEEPING_MS) {
      downloads.remove(content.path);
      ledger.update(payment.id, { delivery: "handed_over", content: { ...content, path: null } });
    }
  }
}
