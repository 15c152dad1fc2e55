import type { Asker } from "../../content/read-again.ts";
import type { PendingView } from "../../ipc/views.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { toUsd } from "../../money/usd.ts";
import { approvalExpiresAt, type Payment } from "../../payment/payment.ts";
import { inert } from "../../system/inert.ts";
import { MAX_PAYMENT_HISTORY } from "../../system/limits.ts";
import { isOwn, originOf, pathOf, sightOf } from "./discretion.ts";

function resourceOf(ledger: Ledger, payment: Payment, asker: Asker): string {
  if (!isOwn(asker, payment)) return originOf(payment.url);
  const seesAll =
    payment.forAnyPayer ||
    ledger.records
      .about(payment.id, MAX_PAYMENT_HISTORY)
      .some((record) => record.kind === "receipt" && sightOf(asker, record) === "all");
  return seesAll ? payment.url : pathOf(payment.url);
}

/** A payment that waits for the owner, as an agent sees it. */
export function pendingView(ledger: Ledger, payment: Payment, asker: Asker): PendingView {
  return inert({
    approvalId: isOwn(asker, payment) ? payment.id : "",
    host: payment.host,
    amountUsd: toUsd(payment.offer.priceMicroUsd),
    createdTs: payment.createdAt,
    expiresTs: approvalExpiresAt(payment),
    resource: resourceOf(ledger, payment, asker),
    agent: payment.agent,
    status: payment.state === "approved" ? "granted" : "pending",
  });
}
