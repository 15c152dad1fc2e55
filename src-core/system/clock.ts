/** Time is passed in, so that tests can cross midnight or skip an hour. */
export interface Clock {
  now(): number;
  /** Ms since some fixed moment. Setting the clock does not move it. */
  monotonic(): number;
  /** Returns the function that cancels the timer. */
  after(ms: number, run: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(ms, run) {
    const timer = setTimeout(run, ms);
    return () => clearTimeout(timer);
  },
};

/** Waits for `work`, but no longer than `ms`. The work itself goes on. */
export function waitAtMost(clock: Clock, ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(ms, resolve);
    const done = (): void => {
      cancel();
      resolve();
    };
    work.then(done, done);
  });
}

export function utcDay(ms: number): string {
  return new Date(ms).toISOString().slice(0, 10);
}
