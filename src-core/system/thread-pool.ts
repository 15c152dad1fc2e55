import { once } from "node:events";
import { parentPort, Worker } from "node:worker_threads";
import { codeOf, messageOf } from "./errors.ts";

/** Left to itself, each thread would grow a young heap of over 100 MiB. */
const THREAD_HEAP = { maxYoungGenerationSizeMb: 6 };

type JobTable<Jobs> = { [Name in keyof Jobs]: (...args: never[]) => unknown };
type Reply = { result: unknown } | { error: { code: string | undefined; message: string } };

/** Runs jobs on other threads, one at a time on each. A thread that has been idle ends, to give its memory back. */
export class ThreadPool<Jobs extends JobTable<Jobs>> {
  readonly #script: string;
  readonly #workerData: unknown;
  readonly #limits: { threads: number; idleMs: number };
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  readonly #queue: (() => void)[] = [];
  #busy = 0;

  constructor(script: string, workerData: unknown, limits: { threads: number; idleMs: number }) {
    this.#script = script;
    this.#workerData = workerData;
    this.#limits = limits;
  }

  async run<Job extends keyof Jobs>(job: Job, ...args: Parameters<Jobs[Job]>): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    while (this.#busy >= this.#limits.threads) await new Promise<void>((resume) => this.#queue.push(resume));
    this.#busy++;
    try {
      const worker = this.#take();
      worker.postMessage({ job, args });
      const [reply] = (await once(worker, "message")) as [Reply];
      this.#idle.set(
        worker,
        setTimeout(() => this.#retire(worker), this.#limits.idleMs),
      );
      if ("error" in reply)
        throw this.explain(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
      return reply.result as Awaited<ReturnType<Jobs[Job]>>;
    } finally {
      this.#busy--;
      this.#queue.shift()?.();
    }
  }

  /** Ends the threads that are idle. A later job starts a new one. */
  async close(): Promise<void> {
    await Promise.all([...this.#idle.keys()].map((worker) => this.#retire(worker)));
  }

  /** What a job's failure is thrown as. */
  protected explain(error: Error): unknown {
    return error;
  }

  #take(): Worker {
    const [worker = new Worker(this.#script, { workerData: this.#workerData, resourceLimits: THREAD_HEAP })] =
      this.#idle.keys();
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    return worker;
  }

  #retire(worker: Worker): Promise<number> {
    clearTimeout(this.#idle.get(worker));
    this.#idle.delete(worker);
    return worker.terminate();
  }
}

/** The thread's side. `open` runs with the first job, so that its failure reaches a caller. */
export function serveJobs<Jobs extends JobTable<Jobs>>(open: () => Jobs): void {
  let jobs: Jobs | undefined;
  parentPort?.on("message", async ({ job, args }: { job: keyof Jobs; args: never[] }) => {
    let reply: Reply;
    try {
      jobs ??= open();
      reply = { result: await jobs[job](...args) };
    } catch (error) {
      reply = { error: { code: codeOf(error), message: messageOf(error) } };
    }
    parentPort?.postMessage(reply);
  });
}
