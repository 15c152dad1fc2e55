import type { Ledger } from "./ledger.ts";
import type { Outflow } from "./record.ts";
import { readRecords } from "./records.ts";
import type { Sql } from "./sql.ts";

/** What the owner has said of the money that left without a payment: that they have seen it, or that it was their own. */

const OUTFLOWS = "outflows JOIN records USING (seq)";

/** Those that the owner has not marked as seen. The last to be recorded comes first, whatever its date. */
export function unseenOutflows({ sql, settings }: Ledger, limit = -1): Outflow[] {
  // SQLite takes a negative limit as none.
  const outflows = readRecords<Outflow>(sql, `${OUTFLOWS} ORDER BY seq DESC LIMIT ?`, limit);
  const seenAt = outflows.findIndex(({ ts }) => String(ts) === settings.get("outflowsSeenUntil"));
  return seenAt < 0 ? outflows : outflows.slice(0, seenAt);
}

export function seenOutflows(ledger: Ledger): Outflow[] {
  const unseen = new Set(unseenOutflows(ledger).map(({ id }) => id));
  return ledger.records.outflows(-1).filter(({ id }) => !unseen.has(id));
}

/** The unseen ones that were recorded after a record, oldest first. */
export function unseenAfter(ledger: Ledger, seq: number): Outflow[] {
  return unseenOutflows(ledger, ledger.sql.value("SELECT count(*) FROM outflows WHERE seq > ?", seq)).reverse();
}

const RUNS = "json_each(coalesce((SELECT value FROM settings WHERE key = 'ownOutflows'), '[]'))";

/** True of an outflow that the owner recognised after a restore, which had forgotten the payment. */
export const IS_OWN_OUTFLOW = `EXISTS (SELECT 1 FROM ${RUNS} WHERE seq BETWEEN value ->> 0 AND value ->> 1)`;

export function ownOutflowIds(sql: Sql): Set<string> {
  return new Set(sql.column<string>(`SELECT id FROM outflows WHERE ${IS_OWN_OUTFLOW}`));
}

/** Notes that these were no theft. They may be thousands, so each unbroken run is kept as its first and last record. */
export function recognise({ sql, settings }: Ledger, outflows: Outflow[], afterSeq: number): void {
  const ids = new Set(outflows.map(({ id }) => id));
  const runs: number[][] = JSON.parse(settings.get("ownOutflows") ?? "[]");
  const query = "SELECT seq, id FROM outflows WHERE seq > ? ORDER BY seq";
  let run: number[] | undefined;
  for (const { seq, id } of sql.rows<{ seq: number; id: string }>(query, afterSeq)) {
    if (!ids.has(id)) run = undefined;
    else if (run) run[1] = seq;
    else {
      run = [seq, seq];
      runs.push(run);
    }
  }
  settings.set("ownOutflows", JSON.stringify(runs));
}
