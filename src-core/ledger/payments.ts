import type { Address } from "../money/catalog.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import type { PaidRequest } from "../payment/request.ts";
import type { Packed } from "./pack.ts";
import { type Key, keyOf, nameOf, shortKeyOf } from "./pack.ts";
import { decodePayment, fromBoth } from "./payment-row.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";

const HELD = "open_payments INDEXED BY open_payments_held WHERE holds";

export function readPayment(sql: Sql, id: string): Payment | undefined {
  const query = fromBoth((table) => `SELECT body FROM ${table} WHERE id = @id`);
  const body = sql.value<Packed>(query, { id: keyOf(id) });
  return body === undefined ? undefined : decodePayment(body);
}

/** The ways to find a payment. Each reads one index, whatever the size of the ledger, and none writes. */
export class Payments {
  readonly #sql: Sql;
  readonly #cache: RowCache<Payment | undefined>;

  constructor(sql: Sql, cache: RowCache<Payment | undefined>) {
    this.#sql = sql;
    this.#cache = cache;
  }

  #select<T extends Payment>(query: string, ...parameters: unknown[]): T[] {
    return this.#sql.column<Packed>(query, ...parameters).map(decodePayment) as T[];
  }

  /** For payments that were probably just written, and so need not be decoded again. */
  #selectIds(query: string, ...parameters: unknown[]): Payment[] {
    return this.#sql.column<Key>(query, ...parameters).flatMap((key) => this.get(nameOf(key)) ?? []);
  }

  get(id: string): Payment | undefined {
    return this.#cache.get(id, () => readPayment(this.#sql, id));
  }

  byNonce(network: string, token: Address, payer: Address, nonce: string): ReservedPayment | undefined {
    const query = fromBoth((table) => `SELECT body FROM ${table} WHERE nonce_key = @key`);
    return this.#select<ReservedPayment>(query, { key: shortKeyOf(nonce) }).find(
      ({ offer, reservation }) =>
        reservation.nonce === nonce &&
        reservation.payer === payer &&
        offer.token.network === network &&
        offer.token.address === token,
    );
  }

  /** Newest first. */
  byIntent(intentId: string): Payment[] {
    return this.#selectIds("SELECT payment_id FROM intents WHERE intent_id = ? ORDER BY payment_id DESC", intentId);
  }

  /** Oldest first. */
  resumable({ requestHash, asWritten }: PaidRequest): Payment[] {
    // For a list, SQLite would build a table on every call.
    const query = "SELECT id FROM open_payments INDEXED BY open_payments_by_request WHERE request_hash = +?";
    return [...new Set([requestHash, asWritten.requestHash])]
      .flatMap((hash) => this.#selectIds(query, hash))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  /** Waiting or approved, oldest first. */
  asked(): Payment[] {
    return this.#select(
      "SELECT body FROM open_payments INDEXED BY open_payments_asked WHERE state IN ('waiting', 'approved') ORDER BY rowid",
    );
  }

  /** Denied within the time that a denial holds, or not yet packed away. */
  denied(): Payment[] {
    return this.#select(
      "SELECT body FROM open_payments INDEXED BY open_payments_closing WHERE closes_at IS NOT NULL AND state = 'denied'",
    );
  }

  /** Those with a try that has begun and not ended. */
  beingSent(): Payment[] {
    return this.#selectIds("SELECT id FROM open_payments INDEXED BY open_payments_sending WHERE sending");
  }

  /** Open payments to which nothing more is expected to happen. */
  closable(now: number, limit: number): Payment[] {
    return this.#select("SELECT body FROM open_payments WHERE closes_at <= ? LIMIT ?", now, limit);
  }

  held(test: boolean, limit: number): ReservedPayment[] {
    return this.#select(`SELECT body FROM ${HELD} AND test = ? LIMIT ?`, Number(test), limit);
  }

  /** The networks and payers that have money held. It steps from one pair to the next, never over each payment. */
  holders(): { network: string; payer: Address }[] {
    const found: { network: string; payer: Key }[] = [];
    const first = (clause: string, ...values: Key[]): (typeof found)[number] | undefined =>
      this.#sql.rows<(typeof found)[number]>(
        `SELECT network, payer FROM ${HELD} AND ${clause} ORDER BY network, payer LIMIT 1`,
        ...values,
      )[0];
    for (;;) {
      const { network = "", payer = "" } = found.at(-1) ?? {};
      const next = first("network = ? AND payer > ?", network, payer) ?? first("network > ?", network);
      if (!next) return found.map((holder) => ({ network: holder.network, payer: nameOf(holder.payer) }));
      found.push(next);
    }
  }

  /** Held payments of one kind that expire before `seconds`, soonest first. */
  expiringBefore(network: string, payer: Address, transfer: string, seconds: number, limit: number): ReservedPayment[] {
    const query = `SELECT body FROM ${HELD} AND state <> 'settled' AND network = ? AND payer = ? AND transfer = ? AND valid_before < ? ORDER BY valid_before LIMIT ?`;
    return this.#select(query, network, keyOf(payer), transfer, seconds, limit);
  }

  /** Held payments of any kind that expire between two times in seconds. */
  heldExpiring(network: string, payer: Address, from: number, to: number, limit: number): ReservedPayment[] {
    const query = `SELECT body FROM ${HELD} AND network = ? AND payer = ? AND valid_before BETWEEN ? AND ? LIMIT ?`;
    return this.#select(query, network, keyOf(payer), from, to, limit);
  }

  /** Metered payments that settled by this block, and still hold what they did not take. */
  holdingRest(network: string, payer: Address, block: number): ReservedPayment[] {
    const query = `SELECT body FROM ${HELD} AND state = 'settled' AND network = ? AND payer = ? AND settled_block <= ?`;
    return this.#select(query, network, keyOf(payer), block);
  }

  settledBetween(network: string, payer: Address, fromBlock: number, toBlock: number): ReservedPayment[] {
    const query = fromBoth(
      (table) =>
        `SELECT body FROM ${table} WHERE settled_block BETWEEN @fromBlock AND @toBlock AND network = @network AND payer = @payer`,
    );
    return this.#select(query, { network, payer: keyOf(payer), fromBlock, toBlock });
  }

  /** A page of one wallet's payments on a network, by the time they were made. A page never ends within one millisecond. */
  signedAfter(
    network: string,
    payer: Address,
    after: number,
    limit: number,
  ): { payments: ReservedPayment[]; last: number } {
    const own = { network, payer: keyOf(payer), after };
    const select = (column: string, bound: string): string =>
      fromBoth(
        (table) =>
          `SELECT ${column} FROM ${table} WHERE reserved_at > @after ${bound} AND network = @network AND payer = @payer`,
      );
    const last =
      this.#sql.column<number>(`${select("reserved_at", "")} ORDER BY 1 LIMIT @limit`, { ...own, limit }).at(-1) ??
      after;
    return { payments: this.#select(select("body", "AND reserved_at <= @last"), { ...own, last }), last };
  }

  /** The newest that count against a budget. */
  recent(test: boolean, limit: number): ReservedPayment[] {
    const query = fromBoth(
      (table) =>
        `SELECT body, moved_at FROM ${table} INDEXED BY ${table}_by_move WHERE counted IS NOT NULL AND test = @test`,
    );
    return this.#select(`${query} ORDER BY 2 DESC LIMIT @limit`, { test: Number(test), limit });
  }
}
