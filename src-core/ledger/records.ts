import { grantEndsAt } from "../payment/grant.ts";
import { privateToOf, type Receipt } from "../payment/receipt.ts";
import type { Packed } from "./pack.ts";
import { type Key, keyOf, nameOf, pack, unpack } from "./pack.ts";
import type { Columns } from "./payment-row.ts";
import {
  EMPTY_HEAD,
  type GrantRecord,
  type Head,
  type LedgerRecord,
  type Outflow,
  type PaymentRecord,
} from "./record.ts";
import type { Sql } from "./sql.ts";
import { isEmptyAnswer } from "./status.ts";

export function decodeRecord<T extends LedgerRecord>(body: Packed): T {
  return JSON.parse(unpack(body)) as T;
}

/** `from` is a query from its FROM on. */
export function readRecords<T extends LedgerRecord>(sql: Sql, from: string, ...parameters: unknown[]): T[] {
  return sql.column<Packed>(`SELECT body FROM ${from}`, ...parameters).map(decodeRecord<T>);
}

export function recordColumnsOf(record: LedgerRecord): Columns {
  const paymentId = "paymentId" in record ? record.paymentId : null;
  return { tag: record.kind === "payment" ? record.state : record.kind, payment_id: paymentId && keyOf(paymentId) };
}

export function grantColumnsOf({ grant, ts }: GrantRecord, seq: number): Columns {
  return { id: grant.id, seq, unfinished: Number(grantEndsAt(grant) > ts) };
}

export function receiptColumnsOf({
  ts,
  id,
  paymentId,
  host,
  agent,
  outcome,
  url,
  reason,
  intentId,
  denyCode,
  quote,
  privateTo,
  method,
  http,
}: Receipt): Columns {
  return {
    ts,
    id: keyOf(id),
    payment_id: paymentId && keyOf(paymentId),
    host,
    agent,
    outcome,
    network: quote?.network ?? null,
    pay_to: quote && keyOf(quote.payTo),
    words: [url, reason, intentId, denyCode, quote?.description].filter(Boolean).join(" ").toWellFormed(),
    private_to: privateToOf({ privateTo, url }) ?? null,
    empty: isEmptyAnswer({ outcome, method, http }) ? 1 : null,
  };
}

/** The hash-chained records, and the tables that find them. */
export class Records {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** `text` is the record exactly as it was hashed. */
  insert({ seq, hash }: Head, record: LedgerRecord, text: string): void {
    this.#sql.insert("records", { seq, ...recordColumnsOf(record), hash: Buffer.from(hash, "hex"), body: pack(text) });
    if (record.kind === "receipt") this.#sql.insert("receipts", { seq, ...receiptColumnsOf(record) });
    if (record.kind === "grant")
      this.#sql.run("REPLACE INTO grants VALUES (@id, @seq, @unfinished)", grantColumnsOf(record, seq));
    if (record.kind === "outflow") this.#sql.insert("outflows", { id: record.id, ts: record.ts, seq });
  }

  newest(): Head {
    return (
      this.#sql.rows<Head>("SELECT seq, lower(hex(hash)) AS hash FROM records ORDER BY seq DESC LIMIT 1")[0] ??
      EMPTY_HEAD
    );
  }

  receipt(id: string): Receipt | undefined {
    return readRecords<Receipt>(this.#sql, "receipts JOIN records USING (seq) WHERE id = ?", keyOf(id))[0];
  }

  /** What was recorded about a payment, oldest first. */
  about(paymentId: string, limit: number): (Receipt | PaymentRecord)[] {
    return readRecords(this.#sql, "records WHERE payment_id = ? ORDER BY seq LIMIT ?", keyOf(paymentId), limit);
  }

  /** The payments whose money was decided after a record, in order. */
  decidedAfter(seq: number, limit: number): { seq: number; id: string }[] {
    const query =
      "SELECT seq, payment_id AS id FROM records NOT INDEXED WHERE seq > ? AND tag IN ('sent', 'settled', 'lapsed', 'released') ORDER BY seq LIMIT ?";
    return this.#sql
      .rows<{ seq: number; id: Key }>(query, seq, limit)
      .map((row) => ({ seq: row.seq, id: nameOf(row.id) }));
  }

  /** How many receipts with no payment each agent has between two times. */
  unpaidByAgent(since: number, until: number): Map<string, number> {
    const query =
      "SELECT agent, count(*) AS count FROM receipts WHERE ts >= ? AND ts < ? AND payment_id IS NULL GROUP BY agent";
    return new Map(
      this.#sql.rows<{ agent: string; count: number }>(query, since, until).map(({ agent, count }) => [agent, count]),
    );
  }

  hasOutflow(id: string): boolean {
    return this.#sql.value("SELECT 1 FROM outflows WHERE id = ?", id) !== undefined;
  }

  /** Newest first. */
  outflows(limit: number): Outflow[] {
    return readRecords(this.#sql, "outflows JOIN records USING (seq) ORDER BY ts DESC LIMIT ?", limit);
  }
}
