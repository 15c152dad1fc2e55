import { workerData } from "node:worker_threads";
import Database from "better-sqlite3";
import type { ReaderJobs } from "../api/reader.ts";
import { exportLine, exportText } from "../api/views/export.ts";
import { listedReceipt, receiptView } from "../api/views/receipt-view.ts";
import { backUp } from "../ledger/backup.ts";
import { type Entry, Search } from "../ledger/search.ts";
import { Sql } from "../ledger/sql.ts";
import { verifyLedger } from "../ledger/verify.ts";
import { readActivity } from "../statement/activity.ts";
import { readStatement } from "../statement/read-statement.ts";
import { MAX_RECEIPTS_PER_PAGE } from "../system/limits.ts";
import { serveJobs } from "../system/thread-pool.ts";

function open(): ReaderJobs {
  const db = new Database(workerData as string, { readonly: true, fileMustExist: true });
  const sql = new Sql(db);
  const search = new Search(sql);
  return {
    page: (...query) => search.page(...query),
    exportPage(format, filter, reader, cursor) {
      const lineOf = (entry: Entry) =>
        exportLine(format, reader === "dashboard" ? listedReceipt(entry) : receiptView(entry, reader));
      const { entries, nextCursor } = search.pageAs(lineOf, filter, MAX_RECEIPTS_PER_PAGE, cursor);
      const text = exportText(format, entries, { isFirst: cursor === undefined, isLast: nextCursor === null });
      return { text, count: entries.length, nextCursor };
    },
    totals: (...query) => search.totals(...query),
    sums: (...query) => search.sums(...query),
    detail: (receiptId) => search.detail(receiptId),
    wallets: () => search.wallets(),
    activity: (...query) => readActivity(sql, ...query),
    statement: (query) => readStatement(sql, query),
    verify: (anchor) => verifyLedger(db, anchor),
    backup: (path) => backUp(workerData as string, path),
  };
}

export default serveJobs(open);
