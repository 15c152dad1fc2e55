import type { Payment } from "../payment/payment.ts";
import { keyOf } from "./pack.ts";
import {
  closesAt,
  columnsOf,
  encodePayment,
  isSameValue,
  oncePerPayment,
  openColumnsOf,
  packPayment,
} from "./payment-row.ts";
import type { Sql } from "./sql.ts";

const columnsOfOpen = oncePerPayment(openColumnsOf);

/** SQLite rewrites every index on a column that is set, so only those that differ are. False if the payment is not open. */
function updateOpen(sql: Sql, before: Payment, after: Payment): boolean {
  const [old, now] = [columnsOfOpen(before), columnsOfOpen(after)];
  const changed = Object.keys(now).filter((name) => now[name] !== old[name] && !isSameValue(now[name], old[name]));
  const update = `UPDATE open_payments SET ${[...changed, "body"].join(" = ?, ")} = ? WHERE id = ?`;
  return sql.run(update, ...changed.map((name) => now[name]), encodePayment(after), old.id) > 0;
}

/** Puts a payment in the table where it now belongs. It is for `Ledger.apply`, which keeps the sums and records in step. */
export function storePayment(sql: Sql, before: Payment | undefined, after: Payment, now: number): void {
  const id = keyOf(after.id);
  if (before?.intentIds !== after.intentIds) {
    for (const intentId of before?.intentIds ?? [])
      sql.run("DELETE FROM intents WHERE intent_id = ? AND payment_id = ?", intentId, id);
    for (const intentId of after.intentIds) sql.run("INSERT INTO intents VALUES (?, ?)", intentId, id);
  }
  const isOpen = closesAt(after) > now;
  if (before && isOpen && updateOpen(sql, before, after)) return;
  if (before && sql.run("DELETE FROM open_payments WHERE id = ?", id) === 0)
    sql.run("DELETE FROM closed_payments WHERE id = ?", id);
  if (isOpen) sql.insert("open_payments", { ...columnsOfOpen(after), body: encodePayment(after) });
  else sql.insert("closed_payments", { ...columnsOf(after), body: packPayment(after) });
}
