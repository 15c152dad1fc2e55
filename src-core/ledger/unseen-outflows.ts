import type { Ledger } from "./ledger.ts";
import type { Packed } from "./pack.ts";
import type { Outflow } from "./record.ts";
import { decodeRecord } from "./records.ts";

/** The outflows that the owner has not marked as seen. The last to be recorded comes first, whatever its date. */
export function unseenOutflows({ sql, settings }: Ledger, limit: number): Outflow[] {
  const query = "SELECT body FROM outflows JOIN records USING (seq) ORDER BY seq DESC LIMIT ?";
  const outflows = sql.column<Packed>(query, limit).map(decodeRecord<Outflow>);
  const seenAt = outflows.findIndex(({ ts }) => String(ts) === settings.get("outflowsSeenUntil"));
  return seenAt < 0 ? outflows : outflows.slice(0, seenAt);
}

export function seenOutflows(ledger: Ledger): Outflow[] {
  // SQLite takes a negative limit as none.
  const unseen = new Set(unseenOutflows(ledger, -1).map(({ id }) => id));
  return ledger.records.outflows(-1).filter(({ id }) => !unseen.has(id));
}
