import type { ReaderJobs } from "../api/reader.ts";
import { explainLedgerError } from "../ledger/errors.ts";
import { MAX_READER_THREADS, READER_IDLE_MS } from "../system/limits.ts";
import { ThreadPool } from "../system/thread-pool.ts";

/** Runs long reads on other threads, so that a search, an export or `verify` never holds up a payment. */
export class Reader extends ThreadPool<ReaderJobs> {
  constructor(script: string, ledgerPath: string) {
    super(script, ledgerPath, { threads: MAX_READER_THREADS, idleMs: READER_IDLE_MS });
  }

  protected override explain(error: Error): unknown {
    return explainLedgerError(error);
  }
}
