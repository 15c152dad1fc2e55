import { NOTICE_ALLOWANCES } from "../system/limits.ts";
import type { Notice } from "./compose.ts";

/** For each kind of notice, when its whole allowance is back. Each has its own, so none can use up another's. */
export type Allowances = Partial<Record<Notice["kind"], number>>;

/** How long until a notice of this kind may go. It puts right a time that a clock left too far ahead. */
export function waitFor(allowances: Allowances, kind: Notice["kind"], now: number): number {
  const { atOnce, thenEveryMs } = NOTICE_ALLOWANCES[kind];
  const fullAt = Math.min(allowances[kind] ?? 0, now + atOnce * thenEveryMs);
  allowances[kind] = fullAt;
  return Math.max(0, fullAt - now - (atOnce - 1) * thenEveryMs);
}

export function spend(allowances: Allowances, kind: Notice["kind"], now: number): void {
  allowances[kind] = Math.max(allowances[kind] ?? 0, now) + NOTICE_ALLOWANCES[kind].thenEveryMs;
}
