import { ownershipOf } from "../payment/buyer.ts";
import type { Payment } from "../payment/payment.ts";
import type { Purchase } from "./context.ts";

/** A new name takes an abandoned payment over, and the old one has then bought nothing. */
export function isNewName({ call, intent }: Purchase, { intentIds }: Payment): boolean {
  return call.mode === "pay" && intent !== undefined && !intentIds.includes(intent);
}

/** Makes an earlier payment this call's. One that the call names stays its buyer's. */
export function adopt<T extends Payment>(purchase: Purchase, payment: T): T {
  const { call, intent, services } = purchase;
  const isRenamed = isNewName(purchase, payment);
  const { connection, secret } = intent === undefined || isRenamed ? ownershipOf(call) : payment;
  const cookiesOf = payment.cookiesOf ?? (call.inSession?.() ? call.connection : undefined);
  const isAsItWas = connection === payment.connection && secret === payment.secret && cookiesOf === payment.cookiesOf;
  if (isAsItWas && !isRenamed && payment.left?.as !== "stalled") return payment;
  const intentIds = isRenamed ? [intent as string] : payment.intentIds;
  return services.ledger.apply<T>(payment.id, { type: "taken_up", intentIds, connection, secret, cookiesOf });
}
