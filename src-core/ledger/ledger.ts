import { EventEmitter } from "node:events";
import type { Database } from "better-sqlite3";
import { NEXT_STATES, type Payment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import { type Clock, utcDay } from "../system/clock.ts";
import { LedgerError } from "./errors.ts";
import { Merchants } from "./merchants.ts";
import { Payments } from "./payments.ts";
import {
  chainHash,
  EMPTY_HEAD,
  type Head,
  type LedgerRecord,
  type Outflow,
  type OwnerEvent,
  termsOf,
} from "./record.ts";
import { Settings } from "./settings.ts";
import { Sql } from "./sql.ts";
import { Tallies } from "./tallies.ts";
import { type Shared, Transactions } from "./transactions.ts";

/** What the ledger waits for. The simulation passes its own. */
export interface Disk {
  /** Resolves once every commit so far would survive a power cut. */
  sync(): Promise<void>;
  /** Runs `commit` once the work that is ready now has had its turn. */
  soon(commit: () => void): void;
}

/** Every write to the ledger. It tells of each record once its transaction has committed. */
export class Ledger extends EventEmitter<{ record: [LedgerRecord] }> {
  readonly sql: Sql;
  readonly settings: Settings;
  readonly payments: Payments;
  readonly tallies: Tallies;
  readonly merchants: Merchants;
  /** Why the last write failed, until one succeeds. Damage stays. */
  fault: LedgerError | null = null;
  readonly #clock: Clock;
  readonly #disk: Disk;
  readonly #transactions: Transactions;
  /** Kept here rather than read back, so that rows cut from under a running core leave a gap that shows. */
  #head: Head;
  #uncommitted: { record: LedgerRecord; head: Head }[] = [];
  readonly #untold: LedgerRecord[] = [];

  constructor(db: Database, clock: Clock, disk: Disk) {
    super();
    this.setMaxListeners(0);
    this.sql = new Sql(db);
    this.settings = new Settings(this.sql);
    this.payments = new Payments(this.sql);
    this.tallies = new Tallies(this.sql);
    this.merchants = new Merchants(this.sql, this.settings, this.tallies);
    this.#clock = clock;
    this.#disk = disk;
    this.#head = this.sql.rows<Head>("SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1")[0] ?? EMPTY_HEAD;
    this.#transactions = new Transactions(this.sql, disk.soon, {
      committing: () => this.tallies.save(),
      committed: () => {
        for (const { record, head } of this.#uncommitted.splice(0)) {
          this.#untold.push(record);
          [this.#head, this.fault] = [head, null];
        }
      },
      rolledBack: (error) => {
        this.#uncommitted = [];
        this.tallies.discard();
        if (error instanceof LedgerError) this.fault = error;
      },
      ended: () => {
        for (let record = this.#untold.shift(); record; record = this.#untold.shift()) this.emit("record", record);
      },
    });
  }

  /** The newest record that was committed. */
  get head(): Head {
    return this.#head;
  }

  /** All or nothing, and committed when it returns. Inside another transaction it is part of that one. */
  transaction<T>(work: () => T): T {
    return this.#transactions.alone(work);
  }

  /** For the writes of each payment. Whatever must not happen without the write has to wait for `committed`. */
  sharedTransaction<T>(work: () => T): Shared<T> {
    return this.#transactions.shared(work);
  }

  /** Resolves once every write so far would survive a power cut. */
  async durable(): Promise<void> {
    this.#transactions.commitShared();
    await this.#disk.sync();
  }

  append(record: LedgerRecord): void {
    this.transaction(() => {
      const body = JSON.stringify(record);
      const previous = this.#uncommitted.at(-1)?.head ?? this.#head;
      const head = { seq: previous.seq + 1, hash: chainHash(previous, body) };
      this.sql.run("INSERT INTO records (seq, hash, body) VALUES (?, ?, ?)", head.seq, head.hash, body);
      this.#uncommitted.push({ record, head });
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

  hasUnseenOutflow(): boolean {
    return (this.outflows(1)[0]?.ts ?? 0) > Number(this.settings.get("outflowsSeenUntil") ?? 0);
  }

  markOutflowsSeen(): void {
    this.transaction(() => this.settings.set("outflowsSeenUntil", String(this.outflows(1)[0]?.ts ?? 0)));
  }

  /** The budget day never moves backwards, so setting the clock back refills nothing. */
  today(): string {
    const [day, last = ""] = [utcDay(this.#clock.now()), this.settings.get("lastDay")];
    return day > last ? day : last;
  }

  create(payment: Payment): void {
    this.transaction(() => {
      this.payments.insert(payment);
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
      this.payments.replace(after, changes);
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
      this.update(earlierId, { supersededBy: laterId });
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
