import { codeOf, messageOf, UserError } from "../system/errors.ts";

/** The ledger cannot be read or written, so nothing may be paid. */
export class LedgerError extends UserError {}

export const RESTORE_HINT =
  "Purser has not changed or replaced it. The owner can restore a backup, as docs/reference/ledger.md describes.";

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
