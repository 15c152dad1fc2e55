import { LARGE_MCP_REPLIES, LARGE_RESULT_BYTES, LONG_MESSAGES, MEMORY } from "../system/limits.ts";
import { type Lease, Semaphore } from "../system/semaphore.ts";

/** The parts of the memory budget that the ways in draw on. */
export interface Memory {
  /** Long messages that are arriving on sockets. Their size is not known until they end, so they take turns. */
  arrivals: Semaphore;
  /** The same for long answers from remote MCP servers. */
  replies: Semaphore;
  requests: Semaphore;
  results: Semaphore;
}

export function createMemory(): Memory {
  return {
    arrivals: new Semaphore(LONG_MESSAGES),
    replies: new Semaphore(LARGE_MCP_REPLIES),
    requests: new Semaphore(MEMORY.requests),
    results: new Semaphore(MEMORY.results),
  };
}

export const NO_MEMORY =
  "Too many large requests are under way, so this one was not begun and nothing was paid. Repeat it when some have ended.";

/** The memory that one request holds, from its arrival until it is answered or given up. */
export class MemoryLease {
  readonly #results: Semaphore;
  readonly #agent: string;
  readonly #leases: Lease[];
  readonly #onEnd: (() => void) | undefined;
  #ending: AbortController | undefined;
  #room: Promise<void> | undefined;
  #hasEnded = false;

  constructor({ results }: Memory, agent: string, request: Lease | undefined, onEnd?: () => void) {
    this.#results = results;
    this.#agent = agent;
    this.#leases = request ? [request] : [];
    this.#onEnd = onEnd;
  }

  get hasLargeResult(): boolean {
    return this.#ending !== undefined;
  }

  /** Waits until a large result may be built. `bytes` is for one that holds a whole body. False if the request has ended meanwhile. */
  async roomForResult(bytes = 0): Promise<boolean> {
    // The requests of one batch share their room, or they could wait on each other.
    this.#room ??= this.#takeRoom(Math.min(Math.max(bytes, LARGE_RESULT_BYTES), MEMORY.results.pool));
    await this.#room;
    return !this.#hasEnded;
  }

  async #takeRoom(bytes: number): Promise<void> {
    if (this.#hasEnded) return;
    this.#ending = new AbortController();
    const lease = await this.#results.take(this.#agent, bytes, { signal: this.#ending.signal });
    if (lease && !this.#hasEnded) this.#leases.push(lease);
    else lease?.release();
  }

  end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#ending?.abort(null);
    for (const lease of this.#leases) lease.release();
    this.#onEnd?.();
  }
}
