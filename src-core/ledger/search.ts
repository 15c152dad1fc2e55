import type { Address } from "../money/catalog.ts";
import type { Payment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import { decodePayment, type PaymentRow } from "./payment-row.ts";
import type { LedgerRecord, PaymentEvent } from "./record.ts";
import type { Sql } from "./sql.ts";

export interface ReceiptFilter {
  sinceTs?: number;
  /** Exclusive. */
  untilTs?: number;
  host?: string;
  agent?: string;
  outcome?: string;
  network?: string;
  search?: string;
}

/** A receipt, with its payment as it stands now. */
export interface Entry {
  receipt: Receipt;
  payment: Payment | null;
}

export interface Page {
  entries: Entry[];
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

function sameAs(filter: ReceiptFilter, columns: readonly (keyof ReceiptFilter)[]): string[] {
  return columns.filter((column) => filter[column] !== undefined).map((column) => `${column} = @${column}`);
}

function between(filter: ReceiptFilter, column: string): string[] {
  return [
    ...(filter.sinceTs === undefined ? [] : [`${column} >= @sinceTs`]),
    ...(filter.untilTs === undefined ? [] : [`${column} < @untilTs`]),
  ];
}

function searchClause({ search }: ReceiptFilter): string[] {
  if (!search) return [];
  if (/^0x[0-9a-f]{64}$/i.test(search)) {
    return ["(payment_id IN (SELECT id FROM payments WHERE tx_hash = lower(@search)) OR instr(words, @search))"];
  }
  // LIKE folds only ASCII, and is several times faster than a function of ours.
  const contains = /^[\x20-\x7e]*$/.test(search) ? "words LIKE @pattern ESCAPE '\\'" : "contains_text(words, @search)";
  return [`(${contains} OR id = @search OR payment_id = @search)`];
}

function parameters(filter: ReceiptFilter): object {
  return { ...filter, pattern: `%${filter.search?.replace(/[\\%_]/g, "\\$&")}%` };
}

/** Questions about the past. They may read much of the ledger, so they run on a connection and a thread of their own. */
export class Search {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
    sql.db.function("contains_text", { deterministic: true }, (text: string, part: string) =>
      Number(text.toLowerCase().includes(part.toLowerCase())),
    );
  }

  #entry(body: string): Entry {
    const receipt = JSON.parse(body) as Receipt;
    const [payment] = this.#sql.rows<PaymentRow>("SELECT body, sending FROM payments WHERE id = ?", receipt.paymentId);
    return { receipt, payment: payment === undefined ? null : decodePayment(payment) };
  }

  /** Newest first. A cursor keeps its place while new receipts arrive. */
  page(filter: ReceiptFilter, limit: number, cursor?: string): Page {
    const [cursorTs, cursorSeq] = cursor?.split(".").map(Number) ?? [];
    const clauses = [
      "kind = 'receipt'",
      ...sameAs(filter, ["host", "agent", "outcome", "network"]),
      ...between(filter, "ts"),
      ...searchClause(filter),
      ...(cursor === undefined ? [] : ["ts <= @cursorTs AND (ts < @cursorTs OR seq < @cursorSeq)"]),
    ];
    const rows = this.#sql.rows<{ seq: number; ts: number; body: string }>(
      `SELECT seq, ts, body FROM records WHERE ${clauses.join(" AND ")} ORDER BY ts DESC, seq DESC LIMIT @limit`,
      { ...parameters(filter), cursorTs, cursorSeq, limit: limit + 1 },
    );
    const last = rows.length > limit ? rows[limit - 1] : undefined;
    return {
      entries: rows.slice(0, limit).map(({ body }) => this.#entry(body)),
      nextCursor: last ? `${last.ts}.${last.seq}` : null,
    };
  }

  /** Sums payments, not receipts, so that a retry is counted once. Days come newest first, the rest largest first. */
  totals(filter: ReceiptFilter, by: Grouping): Total[] {
    const byReceipt = [...sameAs(filter, ["outcome"]), ...searchClause(filter)];
    const clauses = [
      "counted IS NOT NULL",
      ...sameAs(filter, ["host", "agent", "network"]),
      ...between(filter, "reserved_at"),
      ...(byReceipt.length > 0
        ? [
            `id IN (SELECT payment_id FROM records INDEXED BY receipts_by_time WHERE kind = 'receipt' AND ${byReceipt.join(" AND ")})`,
          ]
        : []),
    ];
    const rows = this.#sql.rows<Total>(
      `SELECT ${by} AS key, test, count(*) AS payments,
         CAST(sum(coalesce(spent, 0)) AS TEXT) AS spentMicroUsd,
         CAST(sum(counted - coalesce(spent, 0)) AS TEXT) AS heldMicroUsd
       FROM payments ${byReceipt.length > 0 ? "" : "INDEXED BY payments_by_time"} WHERE ${clauses.join(" AND ")}
       GROUP BY key, test ORDER BY ${by === "day" ? "key" : "sum(counted)"} DESC`,
      parameters(filter),
    );
    return rows.map((row) => ({ ...row, test: Boolean(row.test) }));
  }

  /** Each wallet that has paid on each network, and when it first did, in seconds. Imported spending was not Purser's to sign. */
  wallets(): { network: string; payer: Address; since: number; firstBlock: number | null }[] {
    return this.#sql.rows(
      `SELECT network, payer, min(reserved_at) / 1000 AS since,
        (SELECT min(block) FROM payments WHERE state = 'settled' AND network = paid.network AND block >= 0) AS firstBlock
      FROM payments AS paid WHERE payer IS NOT NULL AND block IS NOT -1 GROUP BY 1, 2`,
    );
  }

  /** One receipt, and everything that was recorded about its payment, in order. */
  detail(receiptId: string): (Entry & { history: (Receipt | PaymentEvent)[] }) | null {
    const body = this.#sql.value<string>("SELECT body FROM records WHERE id = ? AND kind = 'receipt'", receiptId);
    if (body === undefined) return null;
    const entry = this.#entry(body);
    const bodies = this.#sql.column<string>(
      "SELECT body FROM records WHERE payment_id = ? ORDER BY seq LIMIT 500",
      entry.receipt.paymentId,
    );
    const history = bodies.map((text) => JSON.parse(text) as Extract<LedgerRecord, Receipt | PaymentEvent>);
    return { ...entry, history: history.length > 0 ? history : [entry.receipt] };
  }
}
