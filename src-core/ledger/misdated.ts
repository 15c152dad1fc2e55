import { utcDay } from "../system/clock.ts";
import { DAY } from "../system/limits.ts";
import type { Packed } from "./pack.ts";
import { decodePayment, fromBoth } from "./payment-row.ts";
import type { Sql } from "./sql.ts";
import { dayContributions, type Misdated } from "./tallies.ts";

/** Finds the payments that were booked to a later day and may really have been made today, and adds them up as today's. */
export function findMisdated(sql: Sql, now: number): Misdated {
  const [day, dayNumber] = [utcDay(now), Math.floor(now / DAY)];
  const query = fromBoth((table) => `SELECT body FROM ${table} WHERE reserved_at >= @since AND day > @dayNumber`);
  const carried: Misdated["carried"] = {};
  for (const body of sql.column<Packed>(query, { since: dayNumber * DAY, dayNumber }))
    for (const [key, amount] of dayContributions(decodePayment(body), day))
      carried[key] = String(BigInt(carried[key] ?? 0) + amount);
  return { foundAt: now, carried };
}
