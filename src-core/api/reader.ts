import type { Asker } from "../content/read-again.ts";
import type { ExportFormat, ExportPage } from "../ipc/export.ts";
import type { ActivityView, StatementQuery } from "../ipc/statement-methods.ts";
import type { Head } from "../ledger/record.ts";
import type { ReceiptFilter, Search } from "../ledger/search.ts";
import type { Verification } from "../ledger/verify.ts";
import type { readStatement } from "../statement/read-statement.ts";
import type { ThreadPool } from "../system/thread-pool.ts";

/** The long reads of the ledger, which `reader/` runs on other threads. */
export interface ReaderJobs extends Pick<Search, "page" | "totals" | "sums" | "detail" | "wallets"> {
  /** It is made into text here, which leaves the core's own thread to the payments. */
  exportPage(format: ExportFormat, filter: ReceiptFilter, reader: Asker | "dashboard", cursor?: string): ExportPage;
  activity(timeZone: string, now: number): ActivityView;
  statement(query: StatementQuery): ReturnType<typeof readStatement>;
  verify(anchor: Head): Verification;
  backup(path: string): void;
}

export type Reader = ThreadPool<ReaderJobs>;
