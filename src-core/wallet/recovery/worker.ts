import { join } from "node:path";
import { codeOf, UserError } from "../../system/errors.ts";
import { ThreadPool } from "../../system/thread-pool.ts";
import type { RecoveryJobs } from "./thread.ts";

/** age stretches a passphrase for seconds, in 256 MiB. On a thread that ends with the job, that holds up no payment and is given back. */
export const recoveryWorker = new ThreadPool<RecoveryJobs>(join(import.meta.dirname, "recovery-thread.js"), {
  threads: 1,
  idleMs: 0,
  explain: (error) => (codeOf(error) ? error : new UserError(error.message)),
});
