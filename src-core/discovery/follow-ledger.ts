import type { Packed } from "../ledger/pack.ts";
import { EMPTY_HEAD, type Head } from "../ledger/record.ts";
import { decodeRecord, Records } from "../ledger/records.ts";
import type { Sql } from "../ledger/sql.ts";
import type { Receipt } from "../payment/receipt.ts";
import { productOf } from "../payment/request.ts";
import { INDEXED_PURCHASES } from "../system/limits.ts";
import { type ListingIndex, PURCHASES } from "./listing-index.ts";

/** Indexes what was bought since the last search. So a payment does no work for the index. */
export async function followLedger(index: ListingIndex, ledger: Sql): Promise<void> {
  const head = new Records(ledger).newest();
  const known = index.state<Head>(PURCHASES) ?? EMPTY_HEAD;
  if (known.hash === head.hash) return;
  // Another hash at that place means that the ledger was restored from a backup, or replaced.
  const goesOn = ledger.value("SELECT lower(hex(hash)) FROM records WHERE seq = ?", known.seq) === known.hash;
  const rows = ledger.rows<{ seq: number; body: Packed }>(
    `SELECT seq, body FROM records NOT INDEXED
     WHERE seq > ? AND seq <= ? AND tag = 'receipt' AND payment_id IS NOT NULL ORDER BY seq DESC LIMIT ?`,
    ...[goesOn ? known.seq : 0, head.seq, INDEXED_PURCHASES.receipts],
  );
  const reader = rows.length > 0 ? await import("./read-purchase.ts") : undefined;
  // Of many receipts for one service, only the newest has anything to add.
  const seen = new Set<string>();
  const newest = rows.flatMap(({ seq, body }) => {
    const receipt = decodeRecord<Receipt>(body);
    const { url, method, outcome, agent, privateTo } = receipt;
    const name = [productOf(url), method, outcome, agent, privateTo].join(" ");
    return receipt.quote && !seen.has(name) && seen.add(name) ? { seq, receipt } : [];
  });
  index.write(() => {
    if (!goesOn) index.forget(PURCHASES);
    for (const { seq, receipt } of newest.reverse())
      for (const entry of reader?.entriesOf(receipt) ?? []) index.put(PURCHASES, entry, seq);
    index.prune(PURCHASES, INDEXED_PURCHASES.entries);
    index.setState(PURCHASES, head);
  });
}
