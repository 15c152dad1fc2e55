import type { Reader } from "../api/reader.ts";
import { explainLedgerError } from "../ledger/errors.ts";
import { MAX_READER_THREADS, READER_IDLE_MS } from "../system/limits.ts";
import { ThreadPool } from "../system/thread-pool.ts";

/** Runs long reads on other threads, so that a search, an export or `verify` never holds up a payment. */
export function openReader(script: string, ledgerPath: string): Reader {
  return new ThreadPool(script, {
    workerData: ledgerPath,
    threads: MAX_READER_THREADS,
    idleMs: READER_IDLE_MS,
    explain: explainLedgerError,
  });
}
