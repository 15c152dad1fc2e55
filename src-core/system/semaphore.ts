import { type Clock, systemClock } from "./clock.ts";

/** Anyone may draw on the pool. The reserve is only for a holder that has less than `little`, so no one holder can take everything. */
export interface Allowance {
  pool: number;
  reserve: number;
  little: number;
}

export interface Lease {
  /** Gives back all but `keep`. Repeating it does nothing. */
  release(keep?: number): void;
}

interface Waiter {
  holder: string;
  amount: number;
  end(lease: Lease | undefined): void;
}

/** Something scarce that agents share: calls, connections, or bytes of memory or disk. */
export class Semaphore {
  readonly #allowance: Allowance;
  readonly #clock: Clock;
  readonly #held = new Map<string, number>();
  readonly #waiters = new Set<Waiter>();
  /** Holders that have waited in vain since anything was last given back. They are not made to wait again. */
  readonly #stuck = new Set<string>();
  #total = 0;
  #served = 0;

  constructor(allowance: Allowance, clock: Clock = systemClock) {
    this.#allowance = allowance;
    this.#clock = clock;
  }

  tryTake(holder: string, amount: number): Lease | undefined {
    const { pool, reserve, little } = this.#allowance;
    const limit = (this.#held.get(holder) ?? 0) < little ? pool + reserve : pool;
    return this.#total + amount <= limit ? this.charge(holder, amount) : undefined;
  }

  /** Waits for room. Undefined if the signal aborts, or the queue does not move for `patienceMs`. */
  async take(
    holder: string,
    amount: number,
    { patienceMs, signal }: { patienceMs?: number; signal?: AbortSignal } = {},
  ): Promise<Lease | undefined> {
    if (signal?.aborted) return undefined;
    const lease = this.tryTake(holder, amount);
    if (lease || (patienceMs !== undefined && this.#stuck.has(holder))) return lease;
    const { promise, resolve } = Promise.withResolvers<Lease | undefined>();
    let cancelTimer: (() => void) | undefined;
    const giveUp = (): void => waiter.end(undefined);
    const waiter: Waiter = {
      holder,
      amount,
      end: (granted) => {
        this.#waiters.delete(waiter);
        signal?.removeEventListener("abort", giveUp);
        cancelTimer?.();
        resolve(granted);
      },
    };
    const watch = (ms: number, served: number): void => {
      cancelTimer = this.#clock.after(ms, () => {
        if (this.#served > served) return watch(ms, this.#served);
        this.#stuck.add(holder);
        giveUp();
      });
    };
    this.#waiters.add(waiter);
    signal?.addEventListener("abort", giveUp);
    if (patienceMs !== undefined) watch(patienceMs, this.#served);
    return promise;
  }

  /** Counts what already exists, whether or not it fits. */
  charge(holder: string, amount: number): Lease {
    let left = amount;
    this.#add(holder, amount);
    return {
      release: (keep = 0) => {
        if (keep >= left) return;
        this.#add(holder, keep - left);
        left = keep;
        this.#serve(holder);
      },
    };
  }

  #add(holder: string, amount: number): void {
    const held = (this.#held.get(holder) ?? 0) + amount;
    this.#total += amount;
    if (held > 0) this.#held.set(holder, held);
    else this.#held.delete(holder);
  }

  /** The holder that has just had its turn goes last. */
  #serve(last: string): void {
    if (this.#stuck.size > 0) this.#stuck.clear();
    if (this.#waiters.size === 0) return;
    for (const waiter of [...this.#waiters].sort((a, b) => Number(a.holder === last) - Number(b.holder === last))) {
      const lease = this.tryTake(waiter.holder, waiter.amount);
      if (!lease) continue;
      this.#served++;
      waiter.end(lease);
    }
  }
}
