import type { Grant } from "../payment/grant.ts";
import type { Receipt } from "../payment/receipt.ts";
import { SETBACKS } from "../system/limits.ts";
import { fromBoth } from "./payment-row.ts";
import type { GrantRecord } from "./record.ts";
import { readRecords } from "./records.ts";
import type { Sql } from "./sql.ts";

export interface Undelivered {
  agent: string;
  host: string;
  test: number;
  ts: number;
  spent: number;
}

/** The newest payments that settled and brought nothing. */
export function undeliveredSince(sql: Sql, since: number): Undelivered[] {
  const rows = fromBoth(
    (table) => `SELECT agent, host, test, moved_at AS ts, spent FROM ${table}
      WHERE standing <> 'paid' AND standing = 'not_delivered' AND moved_at > @since`,
  );
  return sql.rows(`${rows} ORDER BY ts DESC LIMIT ${SETBACKS.read}`, { since });
}

/** Among the newest refusals, each agent's last one for each host whose code starts with `code`. */
export function refusalsSince(sql: Sql, since: number, code: string): Receipt[] {
  const newest = `SELECT seq, agent, host, words FROM receipts INDEXED BY receipts_by_outcome
    WHERE outcome = 'policy_denied' AND ts >= ? ORDER BY ts DESC LIMIT ${SETBACKS.read}`;
  // A few of each are read, because the last may be only a price check.
  const ranked = `SELECT seq, row_number() OVER (PARTITION BY agent, host ORDER BY seq DESC) AS place
    FROM (${newest}) WHERE instr(words, ' ' || ?)`;
  const opened = `SELECT seq FROM (${ranked}) ORDER BY place, seq DESC LIMIT ${SETBACKS.opened}`;
  const receipts = readRecords<Receipt>(sql, `records WHERE seq IN (${opened}) ORDER BY seq`, since, code);
  const refusals = receipts.filter(({ denyCode, dryRun }) => !dryRun && denyCode?.startsWith(code));
  const last = new Map(refusals.map((refusal) => [`${refusal.host} ${refusal.agent}`, refusal]));
  return [...last.values()].sort((a, b) => b.ts - a.ts).slice(0, SETBACKS.listed);
}

/** Whether one of the first purchases after a refusal was that agent's, at that host. */
export function hasBoughtSince(sql: Sql, { ts, agent, host }: Receipt): boolean {
  const next = `SELECT agent, host FROM receipts INDEXED BY receipts_by_outcome
    WHERE outcome = 'paid_delivered' AND ts > ? ORDER BY ts LIMIT ${SETBACKS.read}`;
  return sql.column(`SELECT 1 FROM (${next}) WHERE agent = ? AND host = ? LIMIT 1`, ts, agent, host).length > 0;
}

/** The newest grants that were given after a time, even if they have ended since. */
export function grantsGivenSince(sql: Sql, since: number): Grant[] {
  return readRecords<GrantRecord>(sql, `grants JOIN records USING (seq) ORDER BY id DESC LIMIT ${SETBACKS.listed}`)
    .map(({ grant }) => grant)
    .filter(({ state, changedAt, createdAt }) =>
      state === "given" ? changedAt >= since : state === "ended" && createdAt >= since,
    );
}
