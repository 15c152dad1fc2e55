import type { Clock } from "../system/clock.ts";
import { MAX_UNSTORED_BYTES, MEMORY, STALLED_READER_MS } from "../system/limits.ts";
import { type Lease, Semaphore } from "../system/semaphore.ts";
import type { Body } from "./body.ts";

/** A paid answer that has ended, and whose last bytes are only in memory. */
export interface Unwritten extends Body {
  readonly path: string;
  readonly bytesInMemory: number;
  /** Someone has read it to its end, and nobody is using it now. */
  readonly isSpare: boolean;
  /** Tries the disk again. Resolves with whether its file is now whole. */
  finishFile(): Promise<boolean>;
  /** Frees its memory, and removes what there is of its file. */
  discard(): void;
}

/** The memory for answers that the disk will not take, and the paid ones that wait there for the disk to have room. */
export class Overflow {
  /** By path, oldest first. */
  readonly unwritten = new Map<string, Unwritten>();
  readonly #memory = new Semaphore(MEMORY.unstored);
  readonly #turn: Semaphore;

  constructor(clock: Clock) {
    this.#turn = new Semaphore({ pool: 1, reserve: 0, little: 0 }, clock);
  }

  /** False when answers that nobody has had leave too little for the largest that memory may hold. */
  get hasRoom(): boolean {
    const needed = [...this.unwritten.values()].reduce((all, one) => all + (one.isSpare ? 0 : one.bytesInMemory), 0);
    return needed + MAX_UNSTORED_BYTES <= MEMORY.unstored.pool;
  }

  /** Bodies that nobody is reading arrive one at a time, or together they could fill the memory before any had ended. */
  takeTurn(): Promise<Lease | undefined> {
    return this.#turn.take("", 1, { patienceMs: STALLED_READER_MS });
  }

  /** An answer that is arriving comes before one that its caller has had. */
  takeMemory(bytes: number): Lease | undefined {
    for (;;) {
      const lease = this.#memory.tryTake("", bytes);
      const spare = lease ? undefined : this.unwritten.values().find(({ isSpare }) => isSpare);
      if (!spare) return lease;
      spare.discard();
    }
  }
}
