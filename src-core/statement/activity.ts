import type { ActivityEntry, ActivityView, DepositView } from "../ipc/statement-methods.ts";
import { Books, type Deposit } from "../ledger/books.ts";
import { ownOutflowIds } from "../ledger/outflows.ts";
import { fromBoth } from "../ledger/payment-row.ts";
import { Records } from "../ledger/records.ts";
import { Reserves } from "../ledger/reserves.ts";
import type { Sql } from "../ledger/sql.ts";
import { Withdrawals } from "../ledger/withdrawals.ts";
import { type Address, findNetwork } from "../money/catalog.ts";
import { isOpen } from "../payment/withdrawal.ts";
import { railOf } from "../rails/rails.ts";
import { ACTIVITY, RECENT_DEPOSITS } from "../system/limits.ts";
import { decimalText, moneyKindOf } from "./amounts.ts";
import { Calendar, type Day } from "./calendar.ts";

function shown(network: string, address: Address | null): string | null {
  return address && railOf(network).showAddress(address);
}

function depositView({ id, time, account: { token }, amountAtomic, from, txHash }: Deposit): DepositView {
  const amount = decimalText(amountAtomic, token);
  return { ...moneyKindOf(token), id, ts: time, amount, from: shown(token.network, from), txHash };
}

function fromOthers(books: Books): Deposit[] {
  const own = new Set<Address | null>(books.stretches().map(({ account }) => account.address));
  return books.deposits().filter(({ from }) => !own.has(from));
}

/** The last that were noticed as they arrived, newest first. */
export function recentDeposits(books: Books): DepositView[] {
  const news = fromOthers(books).filter(({ isLate }) => !isLate);
  return news.slice(-RECENT_DEPOSITS).reverse().map(depositView);
}

/** It reads only an index, so a million payments take about a second. */
function paymentsOn(sql: Sql, { name: day, start, end }: Day): ActivityEntry[] {
  const settled = fromBoth(
    (table) =>
      `SELECT network, reserved_at, spent FROM ${table} WHERE reserved_at >= @start AND reserved_at < @end AND spent > 0`,
  );
  const query = `SELECT network, max(reserved_at) AS ts, count(*) AS count, CAST(sum(spent) AS TEXT) AS spent FROM (${settled}) GROUP BY network`;
  return sql
    .rows<{ network: string; ts: number; count: number; spent: string }>(query, { start, end })
    .filter(({ network }) => findNetwork(network))
    .map(({ network, ts, count, spent }) => ({
      ...moneyKindOf({ network, symbol: "USD" }),
      ...{ kind: "payments", id: `${day} ${network}`, ts, day, count, amount: decimalText(spent, { decimals: 6 }) },
    }));
}

/** What has moved the owner's money. Draws, and a retired wallet's money on its way to the new one, are left out. */
export function readActivity(sql: Sql, timeZone: string, now: number): ActivityView {
  const days = new Calendar(timeZone).daysUpTo(now, ACTIVITY.days);
  const deposits = fromOthers(new Books(sql)).map((deposit): ActivityEntry => {
    const { from, ...view } = depositView(deposit);
    return { ...view, kind: "deposit", address: from };
  });
  const withdrawals = new Withdrawals(sql)
    .all()
    .filter(({ cause }) => cause !== "replacement")
    .map(
      (one): ActivityEntry => ({
        ...moneyKindOf(one),
        kind: "withdrawal",
        id: one.id,
        ts: one.createdAt,
        amount: decimalText(one.amountAtomic, one),
        address: railOf(one.network).showAddress(one.to),
        txHash: one.finding?.txHash ?? null,
        state: isOpen(one) ? "open" : (one.state as "settled" | "failed"),
      }),
    );
  const fromReserves = new Reserves(sql)
    .transfers()
    .filter(({ kind, state }) => kind !== "draw" && state !== "lapsed")
    .map(
      (one): ActivityEntry => ({
        ...moneyKindOf(one.token),
        kind: "withdrawal",
        id: `${one.from} ${one.nonce}`,
        ts: one.createdAt,
        amount: decimalText(one.amountAtomic, one.token),
        address: railOf(one.token.network).showAddress(one.to),
        txHash: one.finding?.txHash ?? null,
        state: one.state === "settled" ? "settled" : "open",
      }),
    );
  const recognised = ownOutflowIds(sql);
  const losses = new Records(sql).outflows(ACTIVITY.entries + 1).map(
    (one): ActivityEntry => ({
      ...moneyKindOf(one),
      kind: recognised.has(one.id) ? "recognised" : "loss",
      id: one.id,
      ts: one.blockTime ?? one.ts,
      amount: decimalText(one.amountAtomic, one),
      address: shown(one.network, one.to),
      txHash: one.txHash,
    }),
  );
  const all = [...deposits, ...withdrawals, ...fromReserves, ...losses, ...days.flatMap((day) => paymentsOn(sql, day))];
  const older = fromBoth((table) => `SELECT 1 FROM ${table} WHERE reserved_at < @start AND spent > 0`);
  return {
    entries: all.sort((a, b) => b.ts - a.ts).slice(0, ACTIVITY.entries),
    hasMore: all.length > ACTIVITY.entries || sql.value(older, { start: days[0]?.start }) !== undefined,
  };
}
