import Database from "better-sqlite3";
import { codeOf } from "../system/errors.ts";
import { identityOf } from "../system/file-identity.ts";

export interface Lock {
  /** False once its file has been moved, replaced or deleted, after which it keeps no other core out. */
  isInPlace(): boolean;
  /** Locks whatever is at its path now. False if another core has. */
  retake(): boolean;
  release(): void;
}

function lockFile(path: string): Database.Database | undefined {
  const db = new Database(path, { timeout: 0 });
  try {
    // Of several that try at once, exactly one gets a write lock; with no journal, holding it needs no disk space.
    db.pragma("journal_mode = MEMORY");
    db.exec("BEGIN IMMEDIATE");
    return db;
  } catch (error) {
    db.close();
    if (codeOf(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

/**
 * Takes the lock that makes a core the only one in its directory, or returns undefined if another holds it.
 * The operating system releases it when the process ends, however that happens.
 */
export function takeLock(path: string): Lock | undefined {
  // Read first, so that a file that is swapped meanwhile shows as swapped.
  let identity = identityOf(path);
  let db = lockFile(path);
  if (!db) return undefined;
  return {
    isInPlace: () => identityOf(path) === identity,
    retake() {
      const again = lockFile(path);
      if (!again) return false;
      db?.close();
      [db, identity] = [again, identityOf(path)];
      return true;
    },
    release: () => void db?.close(),
  };
}
