import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { MAX_READER_THREADS, READER_IDLE_MS } from "../system/limits.ts";
import { explainLedgerError } from "./errors.ts";
import type { ReaderJobs, ReaderReply } from "./reader-thread.ts";

/** Left to itself, each thread would grow a young heap of over 100 MiB. */
const THREAD_HEAP = { maxYoungGenerationSizeMb: 6 };

/** Runs long reads on other threads, so that a search, an export or `verify` never holds up a payment. */
export class Reader {
  readonly #script: string;
  readonly #ledgerPath: string;
  readonly #idle = new Map<Worker, NodeJS.Timeout>();
  readonly #queue: (() => void)[] = [];
  #busy = 0;

  constructor(script: string, ledgerPath: string) {
    this.#script = script;
    this.#ledgerPath = ledgerPath;
  }

  async run<Job extends keyof ReaderJobs>(
    job: Job,
    ...args: Parameters<ReaderJobs[Job]>
  ): Promise<ReturnType<ReaderJobs[Job]>> {
    while (this.#busy >= MAX_READER_THREADS) await new Promise<void>((resume) => this.#queue.push(resume));
    this.#busy++;
    try {
      const worker = this.#take();
      worker.postMessage({ job, args });
      const [reply] = (await once(worker, "message")) as [ReaderReply];
      this.#idle.set(
        worker,
        setTimeout(() => this.#retire(worker), READER_IDLE_MS),
      );
      if ("error" in reply)
        throw explainLedgerError(Object.assign(new Error(reply.error.message), { code: reply.error.code }));
      return reply.result as ReturnType<ReaderJobs[Job]>;
    } finally {
      this.#busy--;
      this.#queue.shift()?.();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#idle.keys()].map((worker) => this.#retire(worker)));
  }

  #take(): Worker {
    const [worker = new Worker(this.#script, { workerData: this.#ledgerPath, resourceLimits: THREAD_HEAP })] =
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
