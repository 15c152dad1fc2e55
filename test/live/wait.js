import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src-core/system/errors.ts";

/** Resolves with the first value that `probe` gives without throwing. It slows down, since public endpoints limit the rate. */
export async function keepTrying({ waitSeconds, signal }, probe) {
  const giveUpAt = performance.now() + waitSeconds * 1000;
  for (let pauseMs = 500; ; pauseMs = Math.min(1.2 * pauseMs, 4000)) {
    try {
      return await probe();
    } catch (error) {
      if (performance.now() > giveUpAt) throw new Error(`After ${waitSeconds} s: ${messageOf(error)}`);
    }
    await sleep(pauseMs, undefined, { signal });
  }
}

export function check(isTrue, otherwise) {
  if (!isTrue) throw new Error(otherwise);
}
