import type { Database } from "better-sqlite3";

/**
 * Migration n brings a ledger from `user_version` n − 1 to n. A released migration is never edited.
 *
 * Rows hold JSON, and each indexed column is generated from it, so the two cannot disagree.
 */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE records (
    seq INTEGER PRIMARY KEY,
    kind TEXT AS (body ->> 'kind') STORED,
    id TEXT AS (body ->> 'id') STORED,
    ts INTEGER AS (body ->> 'ts') STORED,
    payment_id TEXT AS (body ->> 'paymentId') STORED,
    host TEXT AS (body ->> 'host') STORED,
    agent TEXT AS (body ->> 'agent') STORED,
    outcome TEXT AS (body ->> 'outcome') STORED,
    network TEXT AS (body ->> '$.quote.network') STORED,
    words TEXT AS (concat_ws(' ', body ->> 'url', body ->> 'agent', body ->> 'reason', body ->> 'intentId', body ->> 'denyCode',
      body ->> '$.quote.description', body ->> '$.quote.payTo')) STORED,
    hash TEXT NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX records_by_id ON records (id) WHERE id IS NOT NULL;
  CREATE INDEX records_by_payment ON records (payment_id) WHERE payment_id IS NOT NULL;
  -- It holds all that a search or filter tests, so that only the matches are read from the table.
  CREATE INDEX receipts_by_time ON records (ts, seq, host, agent, outcome, network, id, payment_id, words) WHERE kind = 'receipt';
  CREATE INDEX receipts_by_host ON records (host, ts) WHERE kind = 'receipt';
  CREATE INDEX receipts_by_outcome ON records (outcome, ts) WHERE kind = 'receipt';
  CREATE INDEX outflows ON records (ts) WHERE kind = 'outflow';

  CREATE TABLE payments (
    id TEXT NOT NULL UNIQUE,
    state TEXT AS (body ->> 'state') STORED,
    delivery TEXT AS (sending ->> 'delivery') STORED,
    request_hash TEXT AS (body ->> 'requestHash') STORED,
    host TEXT AS (body ->> 'host') STORED,
    agent TEXT AS (body ->> 'agent') STORED,
    mandate TEXT AS (body ->> 'mandate') STORED,
    test INTEGER AS (body ->> 'test') STORED,
    network TEXT AS (body ->> '$.offer.token.network') STORED,
    token TEXT AS (body ->> '$.offer.token.address') STORED,
    transfer TEXT AS (body ->> '$.offer.transfer') STORED,
    pay_to TEXT AS (body ->> '$.offer.payTo') STORED,
    payer TEXT AS (body ->> '$.reservation.payer') STORED,
    nonce TEXT AS (body ->> '$.reservation.nonce') STORED,
    valid_before INTEGER AS (body ->> '$.reservation.validBefore') STORED,
    reserved_at INTEGER AS (body ->> '$.reservation.at') STORED,
    day TEXT AS (body ->> '$.reservation.day') STORED,
    open_receipt TEXT AS (sending ->> 'openReceiptId') STORED,
    block INTEGER AS (body ->> '$.finding.block') STORED,
    tx_hash TEXT AS (body ->> '$.finding.txHash') STORED,
    -- The last moment at which the money could move, or did. Rolling windows count a payment from here.
    moved_at INTEGER AS (max(reserved_at, min(valid_before * 1000,
      coalesce(body ->> '$.finding.blockTime', body ->> '$.finding.at', valid_before * 1000)))) STORED,
    spent INTEGER AS (CASE WHEN state = 'settled' THEN body ->> '$.finding.chargedMicroUsd' END) STORED,
    holds INTEGER AS (state IN ('reserved', 'sent') OR body ->> '$.finding.rest' IS 'held') STORED,
    -- Spent and held together.
    counted INTEGER AS (CASE WHEN holds THEN body ->> '$.offer.priceMicroUsd' ELSE spent END) STORED,
    -- A later call may still have to do with this payment.
    resumable INTEGER AS (delivery = 'delivered'
      OR (delivery <> 'handed_over' AND state NOT IN ('expired', 'released', 'lapsed'))) STORED,
    body TEXT NOT NULL,
    sending TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX payments_by_nonce ON payments (nonce, network, token, payer) WHERE nonce IS NOT NULL;
  CREATE INDEX payments_by_request ON payments (request_hash) WHERE resumable;
  CREATE INDEX payments_asked ON payments (state) WHERE state IN ('waiting', 'approved');
  CREATE INDEX payments_held ON payments (network, payer, transfer, valid_before, state) WHERE holds;
  CREATE INDEX payments_settled ON payments (network, block) WHERE state = 'settled';
  CREATE INDEX payments_by_transaction ON payments (tx_hash) WHERE tx_hash IS NOT NULL;
  CREATE INDEX payments_by_move ON payments (test, moved_at, counted, pay_to, mandate) WHERE counted IS NOT NULL;
  CREATE INDEX payments_by_time ON payments (reserved_at, test, day, host, agent, network, spent, counted) WHERE counted IS NOT NULL;
  CREATE INDEX payments_unfinished ON payments (delivery) WHERE open_receipt IS NOT NULL OR delivery = 'delivered';
  CREATE INDEX payments_struck ON payments (host, moved_at) WHERE state = 'settled' AND delivery = 'failed';

  CREATE TABLE intents (intent_id TEXT NOT NULL, payment_id TEXT NOT NULL, PRIMARY KEY (intent_id, payment_id)) STRICT, WITHOUT ROWID;
  CREATE INDEX intents_by_payment ON intents (payment_id);

  -- Running sums, as text: an 18-decimal amount outgrows SQLite's integers.
  CREATE TABLE tallies (key TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE prices (key TEXT PRIMARY KEY, micro_usd TEXT NOT NULL, expires_at INTEGER) STRICT, WITHOUT ROWID;
  CREATE INDEX prices_by_expiry ON prices (expires_at) WHERE expires_at IS NOT NULL;
  `,
];

export function versionOf(db: Database): number {
  return db.pragma("user_version", { simple: true }) as number;
}

export function migrate(db: Database): void {
  db.transaction(() => {
    for (const migration of MIGRATIONS.slice(versionOf(db))) db.exec(migration);
    db.pragma(`user_version = ${MIGRATIONS.length}`);
  })();
}
