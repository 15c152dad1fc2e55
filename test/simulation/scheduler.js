/** A small seeded generator (a 32-bit xorshift), so that a seed replays a run. */
export function createRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  return { below, chance: (odds) => next() < odds, pick: (items) => items[below(items.length)] };
}

/** Time and waiting for one life of the core. Whatever the core waits for finishes only when the simulation picks it. */
export function createScheduler(time) {
  const timers = new Set();
  const waiting = [];
  return {
    waiting,
    clock: {
      now: () => time.real + time.skew,
      monotonic: () => time.real,
      after(ms, run) {
        const timer = { at: time.real + ms, run };
        timers.add(timer);
        return () => timers.delete(timer);
      },
    },
    later: (work) =>
      new Promise((resolve, reject) => {
        waiting.push(() => Promise.resolve().then(work).then(resolve, reject));
      }),
    fireTimers() {
      for (const timer of [...timers].sort((a, b) => a.at - b.at))
        if (timer.at <= time.real && timers.delete(timer)) timer.run();
    },
  };
}
