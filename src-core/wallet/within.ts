import type { Clock } from "../system/clock.ts";

/** Rejects with `lateError` if whatever holds a key has not answered in time. The work itself goes on. */
export function within<T>(clock: Clock, ms: number, work: Promise<T>, lateError: () => Error): Promise<T> {
  const late = Promise.withResolvers<never>();
  const cancel = clock.after(ms, () => late.reject(lateError()));
  return Promise.race([work, late.promise]).finally(cancel);
}
