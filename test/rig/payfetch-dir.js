import { createHmac, hash, randomBytes, randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A receipt in payfetch's format, for a payment on Base Sepolia. */
export function payfetchReceipt({
  usd,
  outcome = "paid_delivered",
  host = "shop.example",
  ts = Date.now(),
  payer = `0x${"aa".repeat(20)}`,
  lifetime = 300,
}) {
  const quote = {
    rail: "x402",
    scheme: "exact",
    network: "base-sepolia",
    asset: "0x036cbd53842c5426634e7929541ec2318f3dcf7e",
    amountAtomic: String(Math.round(usd * 1e6)),
    amountUsd: usd,
    payTo: `0x${"11".repeat(20)}`,
    maxTimeoutSeconds: 60,
    x402Version: 2,
  };
  const payment = {
    payerAddress: payer,
    nonce: `0x${randomBytes(32).toString("hex")}`,
    validBeforeTs: Math.floor(ts / 1000) + lifetime,
    settledAmountUsd: usd,
    txRef: null,
    settlementConfirmed: true,
  };
  const signed = outcome !== "dry_run";
  return {
    schema: "p3f.receipt.v1",
    receiptId: randomUUID(),
    ts,
    test: false,
    url: `https://${host}/item`,
    method: "GET",
    host,
    outcome,
    denyCode: null,
    quote,
    payment: signed ? payment : null,
    notes: [],
  };
}

/** Writes a data directory as payfetch does: a month of records, their sealed sidecar, the state and the policy. */
export function writePayfetchDir(dir, { records, state, config = {} }) {
  const [key, month] = [randomBytes(32), new Date().toISOString().slice(0, 7)];
  const macOf = (message) => createHmac("sha256", key).update(message).digest("hex");
  const lines = records.map((record) => JSON.stringify(record));
  let mac = macOf(`p3f-integrity-genesis:${month}`);
  const seals = lines.map((line, seq) => {
    const sha256 = hash("sha256", line);
    mac = macOf(`${mac}:${sha256}`);
    return JSON.stringify({ seq, receiptId: records[seq].receiptId, sha256, mac });
  });
  const ledger = join(dir, "ledger", `${month}.jsonl`);
  mkdirSync(join(dir, "ledger"), { recursive: true });
  writeFileSync(ledger, `${lines.join("\n")}\n`);
  writeFileSync(`${ledger}.integrity`, `${seals.join("\n")}\n`);
  writeFileSync(join(dir, "integrity.key"), key.toString("hex"));
  writeFileSync(join(dir, "state.json"), JSON.stringify({ schema: "p3f.state.v1", ...state }));
  writeFileSync(join(dir, "config.json"), JSON.stringify({ schema: "p3f.policy.v1", ...config }));
  return ledger;
}
