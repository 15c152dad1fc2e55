import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { identityOf } from "../system/file-identity.ts";
import { LedgerError } from "./errors.ts";
import type { Lock } from "./lock.ts";

export interface LedgerFiles {
  ledger: string;
  anchor: string;
}

export const DISPLACED = new LedgerError(
  "This core's ledger or lock was moved, replaced or deleted, so it signs nothing more and is stopping. Repeat the call to reach the next core.",
);

/**
 * Whether a core is still the only keeper of the ledger in its directory. An open file goes on working when it is moved
 * or deleted, so without this check two cores could each spend the whole budget.
 */
export class Custody {
  readonly #files: LedgerFiles;
  readonly #lock: Lock | undefined;
  readonly #folder: string | undefined;
  readonly #ledger: string | undefined;
  readonly #log: string | undefined;
  /** The ledger's file as this core last left it. Copying a backup over it makes no new file, and shows only here. */
  #written: string | undefined;
  #isLost = false;
  #hasRival = false;

  constructor(files: LedgerFiles, lock: Lock | undefined) {
    this.#files = files;
    this.#lock = lock;
    this.#folder = identityOf(dirname(files.ledger));
    this.#ledger = identityOf(files.ledger);
    this.#log = identityOf(`${files.ledger}-wal`);
    this.afterWrite();
  }

  /** Looks at the disk. Once false it stays false, even if the files are put back: another core may have run meanwhile. */
  isKept(): boolean {
    const { ledger } = this.#files;
    if (this.#lock && !this.#hasRival && !this.#lock.isInPlace()) {
      this.#isLost = true;
      // The next core would open this very file, so it has to wait until the payments in flight are written down.
      if (identityOf(ledger) === this.#ledger) this.#hasRival = !this.#retake(this.#lock);
    }
    this.#isLost ||=
      identityOf(ledger, { untouched: true }) !== this.#written || identityOf(`${ledger}-wal`) !== this.#log;
    return !this.#isLost;
  }

  /** Payments in flight are still written down, unless another core now writes the same file. */
  beforeWrite(): void {
    if (!this.isKept() && this.#hasRival) throw DISPLACED;
  }

  /** Follows whatever may move pages from the write-ahead log to the ledger's own file: a commit, or a checkpoint. */
  afterWrite(): void {
    const written = identityOf(this.#files.ledger, { untouched: true });
    if (written?.startsWith(this.#ledger ?? "")) this.#written = written;
  }

  /**
   * This ledger's anchor would make any other ledger look cut. It is left only where the ledger has been deleted,
   * so that the next core does not begin an empty one.
   */
  mayWriteAnchor(): boolean {
    const { ledger } = this.#files;
    return this.isKept() || (!existsSync(ledger) && identityOf(dirname(ledger)) === this.#folder);
  }

  #retake(lock: Lock): boolean {
    try {
      return lock.retake();
    } catch {
      // Whatever is there is no lock that this core can hold.
      return false;
    }
  }
}
