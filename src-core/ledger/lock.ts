import Database from "better-sqlite3";
import { codeOf } from "../system/errors.ts";

export interface Lock {
  release(): void;
}

/**
 * Takes the lock that makes a core the only one in its directory, or returns undefined if another holds it.
 * The operating system releases it when the process ends, however that happens.
 */
export function takeLock(path: string): Lock | undefined {
  const db = new Database(path, { timeout: 0 });
  try {
    // Of several that try at once, exactly one gets a write lock; with no journal, holding it needs no disk space.
    db.pragma("journal_mode = MEMORY");
    db.exec("BEGIN IMMEDIATE");
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (codeOf(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}
