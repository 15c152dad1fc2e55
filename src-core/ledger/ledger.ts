import { EventEmitter } from "node:events";
import type { Database } from "better-sqlite3";
import type { Address, Token } from "../money/catalog.ts";
import type { Grant } from "../payment/grant.ts";
import { isInForce } from "../payment/grant.ts";
import type { Payment } from "../payment/payment.ts";
import type { ReserveEvent } from "../payment/reserve.ts";
import type { Happening } from "../payment/transition.ts";
import { transition } from "../payment/transition.ts";
import { type Replacement, type Withdrawal, type WithdrawalEvent, withdrawalAfter } from "../payment/withdrawal.ts";
import { type Clock, utcDay } from "../system/clock.ts";
import { HOUSEKEEPING_BATCH } from "../system/limits.ts";
import type { Custody } from "./custody.ts";
import { LedgerError } from "./errors.ts";
import { Grants } from "./grants.ts";
import { Merchants } from "./merchants.ts";
import { findMisdated } from "./misdated.ts";
import { Owed } from "./owed.ts";
import { Payments } from "./payments.ts";
import { type Answerable, chainHash, type Head, hashTerms, type LedgerRecord, type OwnerEvent } from "./record.ts";
import { Records } from "./records.ts";
import { Reserves } from "./reserves.ts";
import type { RowCache } from "./row-cache.ts";
import { Settings } from "./settings.ts";
import { Sql } from "./sql.ts";
import { storePayment } from "./store-payment.ts";
import { Tallies } from "./tallies.ts";
import { type Shared, Transactions } from "./transactions.ts";
import { Withdrawals } from "./withdrawals.ts";

/** What the ledger waits for. The simulation passes its own. */
export interface Disk {
  /** Resolves once every commit so far would survive a power cut. */
  sync(): Promise<void>;
  /** Runs `commit` once the work that is ready now has had its turn. */
  soon(commit: () => void): void;
  /** Absent for a ledger in memory. */
  custody?: Custody;
}

/** Every write to the ledger. It tells of each record once its transaction has committed. */
export class Ledger extends EventEmitter<{ record: [LedgerRecord] }> {
  readonly sql: Sql;
  readonly settings: Settings;
  readonly records: Records;
  readonly payments: Payments;
  readonly owed: Owed;
  readonly tallies: Tallies;
  readonly merchants: Merchants;
  readonly grants: Grants;
  readonly withdrawals: Withdrawals;
  readonly reserves: Reserves;
  /** Why the last write failed, until one succeeds. Damage stays. */
  fault: LedgerError | null = null;
  readonly #cached: RowCache<Payment | undefined>;
  readonly #clock: Clock;
  readonly #disk: Disk;
  readonly #transactions: Transactions;
  /** Kept here rather than read back, so that rows cut from under a running core leave a gap that shows. */
  #head: Head;
  #uncommitted: { record: LedgerRecord; head: Head }[] = [];
  readonly #untold: LedgerRecord[] = [];
  #answerer: Answerable = {};

  constructor(db: Database, clock: Clock, disk: Disk) {
    super();
    this.setMaxListeners(0);
    this.sql = new Sql(db);
    this.settings = new Settings(this.sql);
    this.records = new Records(this.sql);
    this.#cached = this.sql.cache();
    this.payments = new Payments(this.sql, this.#cached);
    this.tallies = new Tallies(this.sql, this.settings);
    this.merchants = new Merchants(this.sql, this.settings, this.tallies);
    this.grants = new Grants(this.sql, this.tallies, this.payments);
    this.withdrawals = new Withdrawals(this.sql);
    this.reserves = new Reserves(this.sql);
    this.#clock = clock;
    this.#disk = disk;
    this.#head = this.records.newest();
    this.#transactions = new Transactions(this.sql, disk.soon, {
      committing: () => {
        disk.custody?.beforeWrite();
        this.tallies.save();
      },
      committed: () => {
        disk.custody?.afterWrite();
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
    this.owed = new Owed(this.#transactions);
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

  /** The write-ahead log keeps old pages until it is reused. A long read that is under way makes this wait for the next time. */
  emptyLog(): void {
    this.#transactions.commitShared();
    this.#disk.custody?.beforeWrite();
    this.sql.db.pragma("wal_checkpoint(TRUNCATE)");
    this.#disk.custody?.afterWrite();
  }

  /** False for good once the ledger or the core's lock has been moved, replaced or deleted. It looks at the disk each time. */
  isInPlace(): boolean {
    return this.#disk.custody?.isKept() ?? true;
  }

  append(record: LedgerRecord): void {
    this.transaction(() => {
      const body = JSON.stringify(record);
      const previous = this.#uncommitted.at(-1)?.head ?? this.#head;
      const head = { seq: previous.seq + 1, hash: chainHash(previous, body) };
      this.records.insert(head, record, body);
      this.#uncommitted.push({ record, head });
      if (record.kind === "grant") this.grants.changed();
      if (record.kind === "withdrawal" || record.kind === "replacement") this.withdrawals.changed();
      if (record.kind === "reserve") this.reserves.changed();
    });
  }

  /** The records that `work` writes before it first waits carry this tray's name. */
  forTray<T>(tray: string, work: () => T): T {
    this.#answerer = { tray };
    try {
      return work();
    } finally {
      this.#answerer = {};
    }
  }

  noteGrant(grant: Grant): void {
    this.append({ kind: "grant", ts: this.#clock.now(), grant, ...this.#answerer });
  }

  /**
   * Marks what has run out of time as over, so that setting the clock back cannot bring a grant back. In a restored backup
   * that is all of them, since it cannot know which were spent or ended after it was made.
   */
  endOldGrants(): void {
    const now = this.#clock.now();
    const wasRestored = this.settings.get("isBackup") !== undefined;
    for (const grant of this.grants.unfinished()) {
      if (wasRestored || !isInForce(grant, now))
        this.noteGrant({ ...grant, state: grant.state === "given" ? "ended" : "expired", changedAt: now });
    }
    if (wasRestored) this.transaction(() => this.settings.remove("isBackup"));
  }

  noteWithdrawal(withdrawal: Withdrawal): void {
    this.append({ kind: "withdrawal", ts: this.#clock.now(), withdrawal });
  }

  changeWithdrawal(id: string, event: WithdrawalEvent): void {
    this.noteWithdrawal(withdrawalAfter(this.withdrawals.get(id) as Withdrawal, event));
  }

  noteReplacement(replacement: Omit<Replacement, "at"> & { at?: number }): void {
    const ts = this.#clock.now();
    this.append({ kind: "replacement", ts, replacement: { at: ts, ...replacement } });
  }

  noteReserve(event: ReserveEvent): void {
    this.append({ kind: "reserve", ts: this.#clock.now(), event });
  }

  /** What open payments take from a pool, and for the balance itself ("token"), what open withdrawals take too. */
  held(pool: string, token: Token, payer: Address): bigint {
    return this.tallies.held(pool, token, payer) + (pool === "token" ? this.withdrawals.held(token, payer) : 0n);
  }

  noteOwner(action: OwnerEvent["action"], detail: string | null = null): void {
    this.append({ kind: "owner", ts: this.#clock.now(), action, detail, ...this.#answerer });
  }

  hasUnseenOutflow(): boolean {
    return this.#lastOutflowAt() !== Number(this.settings.get("outflowsSeenUntil") ?? 0);
  }

  markOutflowsSeen(): void {
    this.transaction(() => this.settings.set("outflowsSeenUntil", String(this.#lastOutflowAt())));
  }

  /** The last to be recorded, and not the latest by date: one that a wrong clock dated next year must not hide the next theft. */
  #lastOutflowAt(): number {
    return this.sql.value<number>("SELECT ts FROM outflows ORDER BY seq DESC LIMIT 1") ?? 0;
  }

  /** The budget day does not follow the clock backwards, so setting the clock back refills nothing. */
  today(): string {
    const [day, last = ""] = [utcDay(this.#clock.now()), this.settings.get("lastDay")];
    return day > last ? day : last;
  }

  /** Whether the budget day is later than the clock's: either the clock was ahead at some payment, or it is behind now. */
  isAhead(): boolean {
    return (this.settings.get("lastDay") ?? "") > utcDay(this.#clock.now());
  }

  /** For a clock that is known to be right. What may have been spent today counts today, so this refills nothing either. */
  returnToToday(): void {
    const now = this.#clock.now();
    this.transaction(() => {
      this.settings.set("misdated", JSON.stringify(findMisdated(this.sql, now)));
      this.settings.set("lastDay", utcDay(now));
    });
  }

  /** The only way in which a payment changes. Its row, the running sums and its record are written together. */
  apply<T extends Payment = Payment>(paymentId: string, happening: Happening): T {
    return this.transaction(() => {
      const [before, at] = [this.payments.get(paymentId), this.#clock.now()];
      const after = transition(before ?? null, { ...happening, paymentId, at });
      storePayment(this.sql, before, after, this.provenNow());
      this.#cached.set(paymentId, after);
      this.tallies.apply(before, after);
      const { state, finding } = after;
      // A reserved payment already counts as sent, so that move is not worth a record.
      const justSent = before?.state === "reserved" && state === "sent";
      if (!justSent && (before?.state !== state || before.finding !== finding))
        this.append({ kind: "payment", ts: at, paymentId, state, terms: hashTerms(after), finding, ...this.#answerer });
      return after as T;
    });
  }

  /** The time of the newest block that has been read, or Infinity if none has. No wrong clock can move it. */
  blockTime(network: string): number {
    return Number(this.settings.get(`block time ${network}`) ?? Infinity);
  }

  /** The latest time that both this clock and a block have shown. Any network will do, since one that is switched off shows no more. */
  provenNow(): number {
    return Math.min(this.#clock.now(), Number(this.settings.get("provenTime") ?? Infinity));
  }

  noteBlock(network: string, time: number): void {
    const latest = Math.max(time, Number(this.settings.get("provenTime") ?? 0));
    this.settings.set(`block time ${network}`, String(time));
    this.settings.set("provenTime", String(Math.min(latest, this.#clock.now())));
  }

  /** Packs away some payments whose time for a retry has run out. None of them changes. True if there may be more. */
  closeFinished(): boolean {
    const now = this.provenNow();
    const finished = this.payments.closable(now, HOUSEKEEPING_BATCH);
    if (finished.length > 0)
      this.transaction(() => {
        for (const payment of finished) storePayment(this.sql, payment, payment, now);
      });
    return finished.length === HOUSEKEEPING_BATCH;
  }
}
