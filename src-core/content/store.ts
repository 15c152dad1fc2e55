import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Ledger } from "../ledger/ledger.ts";
import { type Key, keyOf, nameOf } from "../ledger/pack.ts";
import type { Payment } from "../payment/payment.ts";
import type { Policy } from "../policy/schema.ts";
import type { Clock } from "../system/clock.ts";
import { coalesce } from "../system/coalesce.ts";
import { hashFile, syncFile } from "../system/files.ts";
import { DAY, HOUSEKEEPING_BATCH, KEPT_REQUEST_BYTES, LARGE_PIECES, UNPAID_ON_DISK } from "../system/limits.ts";
import { removeFile, removeTree } from "../system/remove.ts";
import { Semaphore } from "../system/semaphore.ts";
import { type AnswerHead, type Body, bodyInFile, bodyInMemory } from "./body.ts";
import { Overflow } from "./overflow.ts";
import { Spool } from "./spool.ts";

/** What is stored of an answer besides its bytes. */
interface Description extends AnswerHead {
  bytes: number;
  sha256: string;
  /** False for a body that broke off. */
  whole: boolean;
}

export interface KeptAnswer extends AnswerHead {
  receiptId: string;
  at: number;
  whole: boolean;
  body: Body;
}

interface Row {
  rowid: number;
  payment_id: Key;
  receipt_id: string;
  at: number;
  size: number;
  inFile: number;
}

const ROW = "SELECT rowid, payment_id, receipt_id, at, size, body IS NULL AS inFile FROM content";
/** A row's own weight, so that empty answers count too. */
const ROW_BYTES = 100;
/** Content that a purchase still needs. A payment stays open for a day if nobody receives its answer. */
const NEEDED = "(unreceived OR sending OR state IN ('waiting', 'approved'))";

/** What was bought, and the start of what was asked. Its writes join whichever transaction of the ledger's is open. */
export class ContentStore {
  readonly #ledger: Ledger;
  readonly #folder: string;
  readonly #clock: Clock;
  readonly #overflow: Overflow;
  readonly #largePieces = new Semaphore(LARGE_PIECES.bodies);
  readonly #unpaid = new Semaphore(UNPAID_ON_DISK);
  readonly #limits: () => Policy["content"] | undefined;

  /** With no limits known, nothing is removed. */
  constructor(ledger: Ledger, folder: string, clock: Clock, limits: () => Policy["content"] | undefined) {
    this.#ledger = ledger;
    this.#folder = folder;
    this.#clock = clock;
    this.#limits = limits;
    this.#overflow = new Overflow(clock);
  }

  /** `unpaidAgent` is given for an answer that is not paid for, whose size nothing else would bound. */
  spool(receiptId: string, unpaidAgent?: string): Spool {
    return new Spool(join(this.#folder, receiptId), this.#clock, {
      overflow: this.#overflow,
      largePieces: this.#largePieces,
      takeDisk: unpaidAgent === undefined ? undefined : (bytes) => this.#unpaid.tryTake(unpaidAgent, bytes),
    });
  }

  keepRequest(paymentId: string, body: Uint8Array): void {
    this.#insert(paymentId, "", { bytes: body.length }, body.subarray(0, KEPT_REQUEST_BYTES), this.#clock.now());
  }

  /** For a spool that has a place. */
  keepAnswer(paymentId: string, receiptId: string, head: AnswerHead, spool: Spool, whole: boolean, at: number): void {
    const description: Description = { ...head, bytes: spool.size, sha256: spool.sha256 as string, whole };
    this.#insert(paymentId, receiptId, description, spool.place === "memory" ? spool.bytes : null, at);
  }

  /**
   * An answer is recorded as soon as its file is written, so that a killed core loses nothing while the disk catches up.
   * Until this has run, `recover` checks the file.
   */
  async sync(receiptId: string): Promise<void> {
    const path = join(this.#folder, receiptId);
    if (this.#overflow.unwritten.has(path)) return;
    await syncFile(path);
    const update = "UPDATE content SET unsynced = 0 WHERE receipt_id = ? AND body IS NULL";
    this.#ledger.transaction(() => this.#ledger.sql.run(update, receiptId));
  }

  /** How many answers wait in memory for the disk to have room. They would go with the process. */
  get unwritten(): number {
    return this.#overflow.unwritten.size;
  }

  /** Writes those answers, as far as the disk now takes them. */
  readonly catchUp = coalesce(async () => {
    for (const answer of this.#overflow.unwritten.values())
      if (await answer.finishFile()) await this.sync(basename(answer.path)).catch(() => {});
  });

  /** The answer that this receipt's own try brought, or else the payment's newest. */
  answer(paymentId: string, receiptId: string): KeptAnswer | undefined {
    const [row] = this.#ledger.sql.rows<{ receipt_id: string; at: number; head: string; body: Buffer | null }>(
      "SELECT receipt_id, at, head, body FROM content WHERE payment_id = ? AND receipt_id <> '' ORDER BY receipt_id = ? DESC, rowid DESC LIMIT 1",
      keyOf(paymentId),
      receiptId,
    );
    if (!row) return undefined;
    const { bytes, sha256: _, ...head } = JSON.parse(row.head) as Description;
    const path = join(this.#folder, row.receipt_id);
    const inMemory = row.body ? bodyInMemory(row.body) : this.#overflow.unwritten.get(path);
    if (!inMemory && statSync(path, { throwIfNoEntry: false })?.size !== bytes) return undefined;
    return {
      ...head,
      receiptId: row.receipt_id,
      at: row.at,
      body: inMemory ?? bodyInFile(path, bytes),
    };
  }

  /** A payment's delivered answer, if it is still kept. */
  delivered({ id, answer }: Payment): KeptAnswer | undefined {
    const kept = answer && this.answer(id, answer.receiptId);
    return kept?.whole && kept.receiptId === answer?.receiptId ? kept : undefined;
  }

  /** The start of a request's body, and the size of all of it. */
  request(paymentId: string): { start: Buffer; bytes: number } | undefined {
    const query =
      "SELECT body AS start, head ->> 'bytes' AS bytes FROM content WHERE payment_id = ? AND receipt_id = ''";
    return this.#ledger.sql.rows<{ start: Buffer; bytes: number }>(query, keyOf(paymentId))[0];
  }

  /** Returns whether there was anything. */
  remove(paymentId: string): boolean {
    const rows = this.#ledger.sql.rows<Row>(`${ROW} WHERE payment_id = ?`, keyOf(paymentId));
    // The owner is told if a file stays.
    for (const row of rows) if (row.inFile) removeFile(join(this.#folder, row.receipt_id));
    this.#delete(rows);
    return rows.length > 0;
  }

  /** False when what may not be removed is already past the limit, or fills the memory that stands in for a full disk. */
  hasRoom(): boolean {
    if (!this.#overflow.hasRoom) return false;
    const needed = `SELECT total(size) FROM open_payments JOIN content ON payment_id = id WHERE unreceived`;
    return this.#size() <= this.#maxBytes() || (this.#ledger.sql.value<number>(needed) ?? 0) <= this.#maxBytes();
  }

  /** Whether the limits leave no doubt that something has to go. */
  get isOverLimit(): boolean {
    return this.#limits()?.keepDays === 0 || this.#size() > this.#maxBytes();
  }

  /** Removes some of what is too old or too much, oldest first. True if there may be more. */
  sweep(isInUse: (paymentId: string) => boolean): boolean {
    let excess = this.#size() - this.#maxBytes();
    const expiredAt = this.#clock.now() - (this.#limits()?.keepDays ?? Infinity) * DAY;
    const oldest = this.#ledger.sql.rows<Row>(
      `${ROW} INDEXED BY content_by_age WHERE at <= ?
         AND NOT EXISTS (SELECT 1 FROM open_payments WHERE id = payment_id AND ${NEEDED}) ORDER BY at LIMIT ?`,
      excess > 0 ? Infinity : expiredAt,
      HOUSEKEEPING_BATCH,
    );
    const going = oldest.filter((row) => {
      if ((row.at > expiredAt && excess <= 0) || isInUse(nameOf(row.payment_id))) return false;
      excess -= row.size;
      return true;
    });
    this.#delete(going);
    return going.length === HOUSEKEEPING_BATCH;
  }

  /** At a core's start: drops files that a crash left without a row, and rows whose file a power cut left wrong. */
  async recover(): Promise<void> {
    const rows = this.#ledger.sql.rows<Row & { sha256: string }>(
      `SELECT rowid, receipt_id, 1 AS inFile, head ->> 'sha256' AS sha256 FROM content INDEXED BY content_files WHERE body IS NULL AND unsynced`,
    );
    for (const row of rows) {
      const sha256 = await hashFile(join(this.#folder, row.receipt_id)).catch(() => undefined);
      if (sha256 === row.sha256) await this.sync(row.receipt_id);
      else this.#delete([row]);
    }
    const known = new Set(
      this.#ledger.sql.column<string>("SELECT receipt_id FROM content INDEXED BY content_files WHERE body IS NULL"),
    );
    for (const name of existsSync(this.#folder) ? readdirSync(this.#folder) : [])
      if (!known.has(name)) this.#discard(name, removeTree);
  }

  #size(): number {
    return this.#ledger.sql.value<number>("SELECT bytes FROM content_size") ?? 0;
  }

  #maxBytes(): number {
    return (this.#limits()?.maxGiB ?? Infinity) * 1024 ** 3;
  }

  #insert(
    paymentId: string,
    receiptId: string,
    description: { bytes: number },
    body: Uint8Array | null,
    at: number,
  ): void {
    const head = JSON.stringify(description);
    const size = ROW_BYTES + head.length + (body?.length ?? description.bytes);
    const insert = "INSERT OR IGNORE INTO content VALUES (?, ?, ?, ?, ?, ?, ?)";
    this.#ledger.transaction(() =>
      this.#ledger.sql.run(insert, keyOf(paymentId), receiptId, at, size, Number(!body), head, body),
    );
  }

  /** A file that cannot be removed now, as when a virus scanner has it open, is tried again at the next start. */
  #discard(name: string, remove = removeFile): void {
    const path = join(this.#folder, name);
    this.#overflow.unwritten.get(path)?.discard();
    try {
      remove(path);
    } catch {}
  }

  /** Files go first, since that is what makes room on a full disk. A row without its file reads as gone. */
  #delete(rows: readonly Pick<Row, "rowid" | "receipt_id" | "inFile">[]): void {
    if (rows.length === 0) return;
    for (const row of rows) if (row.inFile) this.#discard(row.receipt_id);
    this.#ledger.transaction(() => {
      for (const { rowid } of rows) this.#ledger.sql.run("DELETE FROM content WHERE rowid = ?", rowid);
    });
  }
}
