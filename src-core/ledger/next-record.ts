import type { Clock } from "../system/clock.ts";
import type { Ledger } from "./ledger.ts";
import type { LedgerRecord } from "./record.ts";

/** How long to wait: for `ms` if it is given, and until any of the signals. */
export interface Patience {
  clock: Clock;
  ms: number | undefined;
  signals: readonly AbortSignal[];
}

/** Resolves when such a record has been committed, or patience runs out. */
export async function nextRecord(
  ledger: Ledger,
  isWanted: (record: LedgerRecord) => boolean,
  { clock, ms, signals }: Patience,
): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<unknown>();
  const onRecord = (record: LedgerRecord): unknown => isWanted(record) && resolve(record);
  const cancel = ms === undefined ? undefined : clock.after(ms, () => resolve(undefined));
  ledger.on("record", onRecord);
  for (const signal of signals) signal.addEventListener("abort", resolve);
  if (!signals.some(({ aborted }) => aborted)) await promise;
  cancel?.();
  ledger.off("record", onRecord);
  for (const signal of signals) signal.removeEventListener("abort", resolve);
}
