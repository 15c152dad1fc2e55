import { codeOf } from "../system/errors.ts";
import { explainLedgerError, LedgerError } from "./errors.ts";
import type { Sql } from "./sql.ts";

export interface Shared<T> {
  result: T;
  /** Rejects with a LedgerError if the write was undone, along with all that shared its transaction. */
  committed: Promise<void>;
}

interface Listener {
  /** The last chance to write. */
  committing(): void;
  committed(): void;
  rolledBack(error: unknown): void;
  /** Nothing is half done now, so other code may run. */
  ended(): void;
}

/**
 * Payments that move in the same turn of the event loop share one transaction, since a commit costs more than all the
 * writes in it. Each sees what the others wrote, and all stand or fall together. Any other write commits that one first.
 */
export class Transactions {
  readonly #sql: Sql;
  readonly #soon: (commit: () => void) => void;
  readonly #listener: Listener;
  #shared: PromiseWithResolvers<void> | undefined;
  #working = false;
  #damage: unknown;

  constructor(sql: Sql, soon: (commit: () => void) => void, listener: Listener) {
    this.#sql = sql;
    this.#soon = soon;
    this.#listener = listener;
  }

  alone<T>(work: () => T): T {
    if (this.#working) return work();
    try {
      // The caller may have read what the shared transaction wrote, so if that fails, this does too.
      if (this.#shared) this.#commit();
      const result = this.#write(work);
      this.#commit();
      return result;
    } finally {
      this.#listener.ended();
    }
  }

  shared<T>(work: () => T): Shared<T> {
    const result = this.#write(work);
    this.#shared ??= this.#share();
    return { result, committed: this.#shared.promise };
  }

  commitShared(): void {
    if (!this.#shared) return;
    this.#commit();
    this.#listener.ended();
  }

  #share(): PromiseWithResolvers<void> {
    const shared = Promise.withResolvers<void>();
    // Not every write has someone waiting for it.
    shared.promise.catch(() => {});
    this.#soon(() => {
      try {
        if (this.#shared === shared && this.#sql.db.open) this.commitShared();
      } catch (error) {
        // Those who wait for the commit have been told.
        if (!(explainLedgerError(error) instanceof LedgerError)) throw error;
      }
    });
    return shared;
  }

  #write<T>(work: () => T): T {
    if (this.#damage) throw this.#damage;
    this.#working = true;
    try {
      if (this.#shared) this.#checkStillOpen();
      else this.#sql.run("BEGIN IMMEDIATE");
      return work();
    } catch (error) {
      throw this.#rollBack(error);
    } finally {
      this.#working = false;
    }
  }

  #commit(): void {
    try {
      this.#checkStillOpen();
      this.#listener.committing();
      this.#sql.run("COMMIT");
    } catch (error) {
      throw this.#rollBack(error);
    }
    this.#shared?.resolve();
    this.#shared = undefined;
    this.#listener.committed();
  }

  /** SQLite may roll back by itself when a read fails. A write must not then go ahead on its own. */
  #checkStillOpen(): void {
    if (!this.#sql.db.inTransaction) throw UNDONE;
  }

  #rollBack(cause: unknown): unknown {
    const error = explainLedgerError(cause);
    if (codeOf(cause)?.startsWith("SQLITE_CORRUPT")) this.#damage = error;
    this.#shared?.reject(error instanceof LedgerError ? error : UNDONE);
    this.#shared = undefined;
    this.#listener.rolledBack(error);
    this.#sql.rollBack();
    return error;
  }
}

const UNDONE = new LedgerError("A write to the ledger was undone, because another one failed. Try again.");
