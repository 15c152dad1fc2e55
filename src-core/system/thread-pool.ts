import { Piscina } from "piscina";
import { codeOf, messageOf } from "./errors.ts";

type JobTable<Jobs> = { [Name in keyof Jobs]: (...args: never[]) => unknown };
type Task<Jobs> = { job: keyof Jobs; args: never[] };
/** A thrown error would lose its `code` between threads. */
type Reply = { result: unknown } | { error: { code: string | undefined; message: string } };

interface Options {
  threads: number;
  /** A thread that has been idle this long ends, to give its memory back. */
  idleMs: number;
  workerData?: unknown;
  /** What a job's failure is thrown as. */
  explain?(error: Error): unknown;
}

/** Runs a script's jobs on other threads, one at a time on each. */
export class ThreadPool<Jobs extends JobTable<Jobs>> {
  readonly #pool: Piscina<unknown, Reply>;
  readonly #explain: (error: Error) => unknown;
  /** Why the latest thread could not start, if it could not. */
  #startFailure: Error | undefined;

  constructor(script: string, { threads, idleMs, workerData, explain = (error) => error }: Options) {
    this.#explain = explain;
    this.#pool = new Piscina({
      filename: script,
      workerData,
      minThreads: 0,
      maxThreads: threads,
      idleTimeout: idleMs,
      recordTiming: false,
      // Otherwise a job that finds no free thread goes to the back of the queue.
      stricterFIFO: true,
      // Otherwise a thread blocks between jobs, and does not finish closing its files.
      atomics: "disabled",
      // Left to itself, each thread would grow a young heap of over 100 MiB.
      resourceLimits: { maxYoungGenerationSizeMb: 6 },
    });
    // Unheard, this would end the process.
    this.#pool.on("error", (error: Error) => {
      this.#startFailure = error;
      void this.#failStranded();
    });
    this.#pool.on("workerCreate", () => {
      this.#startFailure = undefined;
    });
  }

  async run<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    const reply = await this.#pool.run({ job, args }).catch(async (error: unknown) => {
      await this.#failStranded();
      throw this.#startFailure ?? error;
    });
    if ("error" in reply) throw this.#explain(Object.assign(new Error(), reply.error));
    return reply.result as Awaited<ReturnType<Jobs[Job]>>;
  }

  /** Ends the threads, and fails the jobs that are under way. A later job starts a new thread. */
  close(): Promise<void> {
    return this.#pool.destroy();
  }

  /** When its last thread has failed, piscina starts no other for the jobs that wait. */
  async #failStranded(): Promise<void> {
    if (this.#pool.threads.length === 0 && this.#pool.queueSize > 0) await this.close();
  }
}

/** The script's default export. `open` runs with the first job, so that its failure reaches a caller. */
export function serveJobs<Jobs extends JobTable<Jobs>>(open: () => Jobs): (task: Task<Jobs>) => Promise<Reply> {
  let jobs: Jobs | undefined;
  return async ({ job, args }) => {
    try {
      jobs ??= open();
      return { result: await jobs[job](...args) };
    } catch (error) {
      return { error: { code: codeOf(error), message: messageOf(error) } };
    }
  };
}
