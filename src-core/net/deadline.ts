import type { Clock } from "../system/clock.ts";
import { BYTES_PER_EXTRA_SECOND, SECOND } from "../system/limits.ts";

/** The time allowed for a whole response: a base, plus a little for each byte, and never a silence longer than the base. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly #clock: Clock;
  readonly #baseMs: number;
  #endsAt: number;
  #cancel: () => void;
  expired = false;

  constructor(clock: Clock, baseMs: number) {
    this.#clock = clock;
    this.#baseMs = baseMs;
    this.#endsAt = clock.now() + baseMs;
    this.#cancel = clock.after(baseMs, () => this.#check());
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  received(bytes: number): void {
    this.#endsAt = Math.min(this.#endsAt + (bytes / BYTES_PER_EXTRA_SECOND) * SECOND, this.#clock.now() + this.#baseMs);
  }

  /** Time spent waiting for a slow reader is not the merchant's. */
  async excuse(wait: Promise<void>): Promise<void> {
    const left = this.#endsAt - this.#clock.now();
    this.#cancel();
    await wait;
    this.#endsAt = this.#clock.now() + left;
    this.#cancel = this.#clock.after(left, () => this.#check());
  }

  abort(): void {
    this.#controller.abort();
  }

  clear(): void {
    this.#cancel();
  }

  #check(): void {
    const left = this.#endsAt - this.#clock.now();
    if (left > 0 && left <= this.#baseMs) this.#cancel = this.#clock.after(left, () => this.#check());
    else {
      this.expired = true;
      this.abort();
    }
  }
}
