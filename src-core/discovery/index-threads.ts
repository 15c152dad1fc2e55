import { existsSync } from "node:fs";
import { codeOf, UserError } from "../system/errors.ts";
import { READER_IDLE_MS, SEARCHER_IDLE_MS } from "../system/limits.ts";
import { removeFile } from "../system/remove.ts";
import { ThreadPool } from "../system/thread-pool.ts";
import type { IndexJobs, IndexPaths } from "./index-thread.ts";

const DAMAGED = /^(SQLITE_(CORRUPT|NOTADB|ERROR)|INDEX_OTHER_FORMAT)/;

export function isDamage(error: unknown): boolean {
  return DAMAGED.test(codeOf(error) ?? "");
}

/** The index's file, with a thread that searches it and one that writes catalogs to it, so that neither waits for the other. */
export class IndexThreads {
  readonly #path: string;
  readonly #pools: Record<"searcher" | "writer", ThreadPool<IndexJobs>>;
  readonly #running = new Set<Promise<unknown>>();

  constructor(script: string, paths: IndexPaths) {
    this.#path = paths.index;
    this.#pools = {
      searcher: new ThreadPool(script, { workerData: paths, threads: 1, idleMs: SEARCHER_IDLE_MS }),
      writer: new ThreadPool(script, { workerData: paths, threads: 1, idleMs: READER_IDLE_MS }),
    };
  }

  get exists(): boolean {
    return existsSync(this.#path);
  }

  async run<Job extends keyof IndexJobs>(
    thread: "searcher" | "writer",
    job: Job,
    ...args: Parameters<IndexJobs[Job]>
  ): Promise<Awaited<ReturnType<IndexJobs[Job]>>> {
    const running = this.#pools[thread].run(job, ...args);
    this.#running.add(running);
    try {
      return await running;
    } catch (error) {
      if (isDamage(error) || !codeOf(error)?.startsWith("SQLITE_")) throw error;
      throw new UserError(`The index of services cannot be used (${codeOf(error)}). Payments do not depend on it.`);
    } finally {
      this.#running.delete(running);
    }
  }

  async close(): Promise<void> {
    while (this.#running.size > 0) await Promise.allSettled(this.#running);
    await Promise.all(Object.values(this.#pools).map((pool) => pool.close()));
  }

  /** The next job starts an empty index. */
  async discard(): Promise<void> {
    await this.close();
    for (const suffix of ["", "-wal", "-shm"]) removeFile(this.#path + suffix);
  }
}
