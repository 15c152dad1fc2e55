import { EventEmitter } from "node:events";
import type { Database } from "better-sqlite3";
import { type Clock, utcDay } from "../clock.ts";
import { codeOf, messageOf, UserError } from "../errors.ts";
import { Merchants } from "./merchants.ts";
import { encodePayment, NEXT_STATES, type Payment } from "./payment.ts";
import { Payments } from "./payments.ts";
import {
  chainHash,
  EMPTY_HEAD,
  type Head,
  type LedgerRecord,
  type Outflow,
  type OwnerEvent,
  type Receipt,
  termsOf,
} from "./record.ts";
import { Settings } from "./settings.ts";
import { Sql } from "./sql.ts";
import { Tallies } from "./tallies.ts";

/** The ledger cannot be read or written, so nothing may be paid. */
export class LedgerError extends UserError {}

export const RESTORE_HINT =
  "Purser has not changed or replaced it. The owner can restore a backup, as docs/ledger.md describes.";

/** Turns SQLite's errors into the owner's terms, and leaves any other as it is. */
export function explainLedgerError(error: unknown): unknown {
  const code = codeOf(error);
  if (code === "SQLITE_FULL" || code?.startsWith("SQLITE_IOERR")) {
    return new LedgerError(
      "The ledger cannot be written: the disk is full or failing. Payments resume once it has room.",
    );
  }
  if (code?.startsWith("SQLITE_CORRUPT") || code === "SQLITE_NOTADB")
    return new LedgerError(`The ledger is corrupt. ${RESTORE_HINT}`);
  return code?.startsWith("SQLITE_")
    ? new LedgerError(`The ledger cannot be used (${messageOf(error)}). ${RESTORE_HINT}`)
    : error;
}

/** Every write to the ledger. It tells of each record once its transaction has committed. */
export class Ledger extends EventEmitter<{ record: [LedgerRecord] }> {
  readonly sql: Sql;
  readonly settings: Settings;
  readonly payments: Payments;
  readonly tallies: Tallies;
  readonly merchants: Merchants;
  /** Resolves once every transaction committed so far would survive a power cut. */
  readonly durable: () => Promise<void>;
  /** Why the last write failed, until one succeeds. Damage stays. */
  fault: LedgerError | null = null;
  readonly #clock: Clock;
  #damaged = false;
  /** Kept here rather than read back, so that rows cut from under a running core leave a gap that shows. */
  #head: Head;
  #uncommitted: LedgerRecord[] = [];

  constructor(db: Database, clock: Clock, durable: () => Promise<void>) {
    super();
    this.setMaxListeners(0);
    this.sql = new Sql(db);
    this.settings = new Settings(this.sql);
    this.payments = new Payments(this.sql);
    this.tallies = new Tallies(this.sql);
    this.merchants = new Merchants(this.sql, this.settings, this.tallies);
    this.durable = durable;
    this.#clock = clock;
    this.#head = this.sql.rows<Head>("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1")[0] ?? EMPTY_HEAD;
  }

  get head(): Head {
    return this.#head;
  }

  /** All or nothing. Inside another transaction it is part of that one. */
  transaction<T>(work: () => T): T {
    if (this.sql.db.inTransaction) return work();
    if (this.#damaged) throw this.fault;
    const head = this.#head;
    let result: T;
    try {
      this.sql.run("BEGIN IMMEDIATE");
      result = work();
      this.sql.run("COMMIT");
    } catch (error) {
      this.#head = head;
      this.#uncommitted = [];
      if (this.sql.db.inTransaction) this.sql.run("ROLLBACK");
      const explained = explainLedgerError(error);
      if (explained instanceof LedgerError) this.fault = explained;
      this.#damaged = codeOf(error)?.startsWith("SQLITE_CORRUPT") ?? false;
      throw explained;
    }
    if (this.#head !== head) this.fault = null;
    for (const record of this.#uncommitted.splice(0)) this.emit("record", record);
    return result;
  }

  append(record: LedgerRecord): void {
    this.transaction(() => {
      const body = JSON.stringify(record);
      const head = { seq: this.#head.seq + 1, hash: chainHash(this.#head, body) };
      this.sql.run("INSERT INTO records (seq, hash, body) VALUES (?, ?, ?)", head.seq, head.hash, body);
      this.#head = head;
      this.#uncommitted.push(record);
    });
  }

  noteOwner(action: OwnerEvent["action"], detail: string | null = null): void {
    this.append({ kind: "owner", ts: this.#clock.now(), action, detail });
  }

  record<T extends LedgerRecord = Receipt>(id: string): T | undefined {
    const body = this.sql.value<string>("SELECT body FROM records WHERE id = ?", id);
    return body === undefined ? undefined : (JSON.parse(body) as T);
  }

  /** Newest first. */
  outflows(limit: number): Outflow[] {
    const bodies = this.sql.column<string>(
      "SELECT body FROM records WHERE kind = 'outflow' ORDER BY ts DESC LIMIT ?",
      limit,
    );
    return bodies.map((body) => JSON.parse(body) as Outflow);
  }

  /** The budget day never moves backwards, so setting the clock back refills nothing. */
  today(): string {
    const [day, last = ""] = [utcDay(this.#clock.now()), this.settings.get("lastDay")];
    return day > last ? day : last;
  }

  create(payment: Payment): void {
    this.transaction(() => {
      this.sql.run("INSERT INTO payments (id, body) VALUES (?, ?)", payment.id, encodePayment(payment));
      this.#account(undefined, payment);
    });
  }

  /** Changes the row as it stands now. A move that its state does not allow is a bug. */
  update<T extends Payment = Payment>(id: string, changes: Partial<Payment>): T {
    return this.transaction(() => {
      const before = this.payments.get(id);
      if (!before) throw new Error(`No payment ${id}`);
      const after = { ...before, ...changes };
      if (after.state !== before.state) {
        if (!NEXT_STATES[before.state].includes(after.state))
          throw new Error(`A ${before.state} payment cannot become ${after.state}`);
        after.changedAt = this.#clock.now();
      }
      this.sql.run("UPDATE payments SET body = ? WHERE id = ?", encodePayment(after), id);
      this.#account(before, after);
      return after as T;
    });
  }

  bindIntent(intentId: string | null, paymentId: string): void {
    if (intentId !== null)
      this.transaction(() => this.sql.run("INSERT OR IGNORE INTO intents VALUES (?, ?)", intentId, paymentId));
  }

  unbindIntents(paymentId: string): void {
    this.transaction(() => this.sql.run("DELETE FROM intents WHERE payment_id = ?", paymentId));
  }

  /** The owner has approved another payment for the same purchase, which takes over the earlier one's names. */
  supersede(earlierId: string, laterId: string): void {
    this.transaction(() => {
      this.update(earlierId, { superseded: true });
      this.sql.run(
        "INSERT OR IGNORE INTO intents SELECT intent_id, ? FROM intents WHERE payment_id = ?",
        laterId,
        earlierId,
      );
    });
  }

  #account(before: Payment | undefined, after: Payment): void {
    this.tallies.apply(before, after);
    // A reserved payment already counts as sent, so that move is not worth a record.
    const justSent = before?.state === "reserved" && after.state === "sent";
    if (justSent || (before?.state === after.state && before.finding === after.finding)) return;
    const { id: paymentId, state, finding } = after;
    this.append({ kind: "payment", ts: this.#clock.now(), paymentId, state, terms: termsOf(after), finding });
  }
}
