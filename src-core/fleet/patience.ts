import { FLEET_TIMEOUT_MS, FLEET_TIMEOUT_STEPS, SECOND } from "../system/limits.ts";

/**
 * Rejects if the database has not answered in `FLEET_TIMEOUT_MS`. The time is counted in steps, and a step that comes
 * late counts once: while this process is too busy to read an answer, the wait is not the database's.
 */
export function patiently<T>(answer: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let steps = 0;
    const timer = setInterval(() => {
      if (++steps < FLEET_TIMEOUT_STEPS) return;
      clearInterval(timer);
      reject(new Error(`no answer in ${FLEET_TIMEOUT_MS / SECOND} s`));
    }, FLEET_TIMEOUT_MS / FLEET_TIMEOUT_STEPS);
    answer.then(resolve, reject).finally(() => clearInterval(timer));
  });
}
