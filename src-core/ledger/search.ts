import type { Dimension } from "../ipc/receipt-methods.ts";
import type { Address } from "../money/catalog.ts";
import type { Payment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import { MAX_PAYMENT_HISTORY } from "../system/limits.ts";
import type { Key, Packed } from "./pack.ts";
import { keyOf, nameOf } from "./pack.ts";
import { decodePayment, fromBoth } from "./payment-row.ts";
import { readPayment } from "./payments.ts";
import {
  addFilterFunctions,
  between,
  parameters,
  type ReceiptFilter,
  receiptClauses,
  sameAs,
  searchClause,
} from "./receipt-filter.ts";
import type { PaymentRecord } from "./record.ts";
import { decodeRecord, Records } from "./records.ts";
import type { Sql } from "./sql.ts";
import { GOT_EMPTY_ANSWER } from "./status-clause.ts";
import { type Sum, sumReceipts } from "./sum-receipts.ts";

export type { ReceiptFilter };

/** A receipt, with its payment as it stands now. */
export interface Entry {
  receipt: Receipt;
  payment: Payment | null;
  /** The payment's answer had no body, whichever of its tries brought it. */
  gotEmptyAnswer?: boolean;
}

export interface Page<T = Entry> {
  entries: T[];
  nextCursor: string | null;
}

export type Grouping = "host" | "day" | "agent" | "network";

export interface Total {
  key: string;
  test: boolean;
  payments: number;
  spentMicroUsd: string;
  heldMicroUsd: string;
}

/** Questions about the past. They may read much of the ledger, so they run on a connection and a thread of their own. */
export class Search {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
    addFilterFunctions(sql);
  }

  /** Newest first. A cursor keeps its place while new receipts arrive. */
  page(filter: ReceiptFilter, limit: number, cursor?: string): Page {
    return this.pageAs((entry) => entry, filter, limit, cursor);
  }

  /** Each entry is converted as soon as it is unpacked. A whole page of them would outlive the young heap. */
  pageAs<T>(convert: (entry: Entry) => T, filter: ReceiptFilter, limit: number, cursor?: string): Page<T> {
    const [cursorTs, cursorSeq] = cursor?.split(".").map(Number) ?? [];
    const clauses = [
      ...receiptClauses(filter),
      ...(cursor === undefined ? [] : ["ts <= @cursorTs AND (ts < @cursorTs OR seq < @cursorSeq)"]),
    ];
    const payment = fromBoth((table) => `SELECT body FROM ${table} WHERE id = receipts.payment_id`);
    const rows = this.#sql.rows<{
      seq: number;
      ts: number;
      body: Packed;
      payment: Packed | null;
      empty: number | null;
    }>(
      `SELECT seq, ts, (SELECT body FROM records WHERE seq = receipts.seq) AS body, (${payment}) AS payment,
         ${GOT_EMPTY_ANSWER} AS empty
       FROM receipts WHERE ${clauses.join(" AND ")} ORDER BY ts DESC, seq DESC LIMIT @limit`,
      { ...parameters(filter), cursorTs, cursorSeq, limit: limit + 1 },
    );
    const last = rows.length > limit ? rows[limit - 1] : undefined;
    return {
      entries: rows.slice(0, limit).map((row) =>
        convert({
          receipt: decodeRecord<Receipt>(row.body),
          payment: row.payment === null ? null : decodePayment(row.payment),
          gotEmptyAnswer: row.empty === 1,
        }),
      ),
      nextCursor: last ? `${last.ts}.${last.seq}` : null,
    };
  }

  /** Sums payments, not receipts, so that a retry is counted once. Days come newest first, the rest largest first. */
  totals(filter: ReceiptFilter, by: Grouping): Total[] {
    const byReceipt = [...sameAs(filter, ["outcome"]), ...searchClause(filter)];
    const clauses = [
      "reserved_at IS NOT NULL AND counted IS NOT NULL",
      ...sameAs(filter, ["host", "agent", "network"]),
      ...between(filter, "reserved_at"),
      ...(byReceipt.length > 0 ? [`id IN (SELECT payment_id FROM receipts WHERE ${byReceipt.join(" AND ")})`] : []),
    ];
    const matching = fromBoth(
      (table) =>
        `SELECT ${by}, test, spent, counted FROM ${table} ${byReceipt.length > 0 ? "" : `INDEXED BY ${table}_by_time`} WHERE ${clauses.join(" AND ")}`,
    );
    const rows = this.#sql.rows<Total>(
      `SELECT ${by === "day" ? "date(day * 86400, 'unixepoch')" : by} AS key, test, count(*) AS payments,
         CAST(sum(coalesce(spent, 0)) AS TEXT) AS spentMicroUsd,
         CAST(sum(counted - coalesce(spent, 0)) AS TEXT) AS heldMicroUsd
       FROM (${matching}) GROUP BY ${by}, test ORDER BY ${by === "day" ? "key" : "sum(counted)"} DESC`,
      parameters(filter),
    );
    return rows.map((row) => ({ ...row, test: Boolean(row.test) }));
  }

  sums(filter: ReceiptFilter, edges: number[], by: Dimension[]): Sum[] {
    return sumReceipts(this.#sql, filter, edges, by);
  }

  /** Each wallet that has paid on each network, and when it first did, in seconds. Imported spending was not Purser's to sign. */
  wallets(): { network: string; payer: Address; since: number; firstBlock: number | null }[] {
    const signed = fromBoth(
      (table) =>
        `SELECT network, payer, reserved_at, settled_block FROM ${table} WHERE payer IS NOT NULL AND settled_block IS NOT -1`,
    );
    return this.#sql
      .rows<{ network: string; payer: Key; since: number; firstBlock: number | null }>(
        `SELECT network, payer, min(reserved_at) / 1000 AS since, min(settled_block) AS firstBlock FROM (${signed}) GROUP BY 1, 2`,
      )
      .map((wallet) => ({ ...wallet, payer: nameOf(wallet.payer) }));
  }

  /** One receipt, and everything that was recorded about its payment, in order. */
  detail(receiptId: string): (Entry & { history: (Receipt | PaymentRecord)[] }) | null {
    const records = new Records(this.#sql);
    const receipt = records.receipt(receiptId);
    if (!receipt) return null;
    return {
      receipt,
      payment: receipt.paymentId === null ? null : (readPayment(this.#sql, receipt.paymentId) ?? null),
      gotEmptyAnswer: this.#sql.value(`SELECT ${GOT_EMPTY_ANSWER} FROM receipts WHERE id = ?`, keyOf(receiptId)) === 1,
      history: receipt.paymentId === null ? [receipt] : records.about(receipt.paymentId, MAX_PAYMENT_HISTORY),
    };
  }
}
