import type { Offer } from "../invoice/offer.ts";
import type { Address, Hex } from "../money/catalog.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import { decodePayment, encodeBody, encodeSending, onlySending, type PaymentRow } from "./payment-row.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";

const HELD = "INDEXED BY payments_held WHERE holds";

/** The payments table. Each way to find one reads one index, whatever the size of the ledger. */
export class Payments {
  readonly #sql: Sql;
  readonly #cache: RowCache<Payment | undefined>;

  constructor(sql: Sql) {
    this.#sql = sql;
    this.#cache = sql.cache();
  }

  /** Like `replace`, for the Ledger alone, which keeps the sums and records in step. */
  insert(payment: Payment): void {
    this.#sql.run(
      "INSERT INTO payments (id, body, sending) VALUES (?, ?, ?)",
      payment.id,
      encodeBody(payment),
      encodeSending(payment),
    );
    this.#cache.set(payment.id, payment);
  }

  replace(payment: Payment, changes: Partial<Payment>): void {
    const sending = encodeSending(payment);
    if (onlySending(changes)) this.#sql.run("UPDATE payments SET sending = ? WHERE id = ?", sending, payment.id);
    else
      this.#sql.run("UPDATE payments SET body = ?, sending = ? WHERE id = ?", encodeBody(payment), sending, payment.id);
    this.#cache.set(payment.id, payment);
  }

  #select<T extends Payment>(clause: string, ...parameters: unknown[]): T[] {
    return this.#sql
      .rows<PaymentRow>(`SELECT body, sending FROM payments ${clause}`, ...parameters)
      .map(decodePayment) as T[];
  }

  get(id: string): Payment | undefined {
    return this.#cache.get(id, () => this.#select("WHERE id = ?", id)[0]);
  }

  byNonce(network: string, token: Address, payer: Address, nonce: Hex): ReservedPayment | undefined {
    return this.#select<ReservedPayment>(
      "WHERE nonce = ? AND network = ? AND token = ? AND payer = ?",
      nonce,
      network,
      token,
      payer,
    )[0];
  }

  byIntent(intentId: string): Payment[] {
    return this.#select(
      "WHERE id IN (SELECT payment_id FROM intents WHERE intent_id = ?) ORDER BY rowid DESC",
      intentId,
    );
  }

  intentsOf(paymentId: string): string[] {
    return this.#sql.column("SELECT intent_id FROM intents WHERE payment_id = ?", paymentId);
  }

  /** Newest first. */
  resumable(requestHash: string): Payment[] {
    return this.#select(
      "INDEXED BY payments_by_request WHERE resumable AND request_hash = +? ORDER BY rowid DESC",
      requestHash,
    );
  }

  /** Waiting or approved, oldest first. */
  asked(): Payment[] {
    return this.#select("INDEXED BY payments_asked WHERE state IN ('waiting', 'approved') ORDER BY rowid");
  }

  held(test: boolean, limit: number): ReservedPayment[] {
    return this.#select(`${HELD} AND test = ? LIMIT ?`, Number(test), limit);
  }

  /** The networks and payers that have money held. It steps from one pair to the next, never over each payment. */
  holders(): { network: string; payer: Address }[] {
    const found: { network: string; payer: Address }[] = [];
    for (;;) {
      const { network = "", payer = "" } = found.at(-1) ?? {};
      const first = (clause: string, ...values: string[]): (typeof found)[number] | undefined =>
        this.#sql.rows<(typeof found)[number]>(
          `SELECT network, payer FROM payments ${HELD} AND ${clause} ORDER BY network, payer LIMIT 1`,
          ...values,
        )[0];
      const next = first("network = ? AND payer > ?", network, payer) ?? first("network > ?", network);
      if (!next) return found;
      found.push(next);
    }
  }

  /** Held payments of one kind that expire before `seconds`, soonest first. */
  expiringBefore(
    network: string,
    payer: Address,
    transfer: Offer["transfer"],
    seconds: number,
    limit: number,
  ): ReservedPayment[] {
    const clause = `${HELD} AND state <> 'settled' AND network = ? AND payer = ? AND transfer = ? AND valid_before < ? ORDER BY valid_before LIMIT ?`;
    return this.#select(clause, network, payer, transfer, seconds, limit);
  }

  /** Metered payments that settled by this block, and still hold what they did not take. */
  holdingRest(network: string, payer: Address, block: number): ReservedPayment[] {
    const clause = `${HELD} AND state = 'settled' AND network = ? AND payer = ? AND transfer = 'permit2' AND block <= ?`;
    return this.#select(clause, network, payer, block);
  }

  settledBetween(network: string, payer: Address, fromBlock: number, toBlock: number): ReservedPayment[] {
    const clause =
      "INDEXED BY payments_settled WHERE state = 'settled' AND network = ? AND block BETWEEN ? AND ? AND payer = ?";
    return this.#select(clause, network, fromBlock, toBlock, payer);
  }

  /** A page of one wallet's payments on a network, in the order they were made. */
  signedAfter(
    network: string,
    payer: Address,
    after: number,
    limit: number,
  ): { payments: ReservedPayment[]; last: number } {
    const query =
      "SELECT rowid, body, sending FROM payments NOT INDEXED WHERE rowid > ? AND network = ? AND payer = ? ORDER BY rowid LIMIT ?";
    const rows = this.#sql.rows<PaymentRow & { rowid: number }>(query, after, network, payer, limit);
    return {
      payments: rows.map(decodePayment) as ReservedPayment[],
      last: rows.at(-1)?.rowid ?? after,
    };
  }

  /** Those with a receipt owed, or with content that no caller has collected. */
  unfinished(): ReservedPayment[] {
    return this.#select("INDEXED BY payments_unfinished WHERE open_receipt IS NOT NULL OR delivery = 'delivered'");
  }

  /** The newest that count against a budget. */
  recent(test: boolean, limit: number): ReservedPayment[] {
    return this.#select(
      "INDEXED BY payments_by_move WHERE counted IS NOT NULL AND test = ? ORDER BY moved_at DESC LIMIT ?",
      Number(test),
      limit,
    );
  }
}
