import { workerData } from "node:worker_threads";
import Database from "better-sqlite3";
import { serveJobs } from "../system/thread-pool.ts";
import { backUp } from "./backup.ts";
import type { Head } from "./record.ts";
import { Search } from "./search.ts";
import { Sql } from "./sql.ts";
import { type Verification, verifyLedger } from "./verify.ts";

function open(): ReaderJobs {
  const db = new Database(workerData as string, { readonly: true, fileMustExist: true });
  const search = new Search(new Sql(db));
  return {
    page: (...query) => search.page(...query),
    totals: (...query) => search.totals(...query),
    sums: (...query) => search.sums(...query),
    detail: (receiptId) => search.detail(receiptId),
    wallets: () => search.wallets(),
    verify: (anchor) => verifyLedger(db, anchor),
    backup: (path) => backUp(workerData as string, path),
  };
}

export interface ReaderJobs extends Pick<Search, "page" | "totals" | "sums" | "detail" | "wallets"> {
  verify(anchor: Head): Verification;
  backup(path: string): void;
}

serveJobs(open);
