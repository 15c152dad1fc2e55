import { hash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { openLedger } from "../../src-core/ledger/open.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { newId } from "../../src-core/payment/new-id.ts";
import { aboutPayment, draftReceipt } from "../../src-core/payment/receipt.ts";

const SHOPS = [
  ["api.tides.example", "/v1/table", 10_000n, "Today's tide table"],
  ["search.example.com", "/search", 5_000n, "Web search"],
  ["data.markets.example", "/quotes/eod", 20_000n, "End-of-day prices"],
  ["render.example.org", "/pdf", 40_000n, "A page as a PDF"],
  ["weather.example.net", "/forecast", 75_000n, "Ten-day marine forecast"],
];
const AGENTS = ["Claude Desktop", "Claude Code", "Cursor"];

const endOfYesterday = () => Math.floor(Date.now() / 86_400_000) * 86_400_000 - 1000;

/** Writes `count` settled purchases, spread over `days` up to `end`, through the real ledger code. No core may be running. */
export async function seedHistory(
  dataDir,
  count,
  { days = 28, end = endOfYesterday(), block = 1_000_000_000, perBlock = 1, payer = `0x${"11".repeat(20)}` } = {},
) {
  const folder = join(dataDir, "private");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  let now;
  const { ledger, close } = openLedger(
    { ledger: join(folder, "ledger.db"), anchor: join(folder, "ledger.head") },
    { now: () => now, after: () => () => {} },
  );
  ledger.sql.db.pragma("cache_size = -500000");
  const [token] = TOKENS;

  function add(n) {
    const noise = hash("sha256", String(n));
    const [host, path, price, description] = SHOPS[Number.parseInt(noise.slice(0, 4), 16) % SHOPS.length];
    now = Math.floor(end - days * 86_400_000 * (1 - (n + 1) / count) ** 1.3);
    const [id, seconds, txHash] = [newId({ msecs: now }), Math.floor(now / 1000), `0x${noise}`];
    const subject = {
      agent: AGENTS[Number.parseInt(noise.slice(4, 6), 16) % AGENTS.length],
      method: "GET",
      url: `https://${host}${path}?q=${n}`,
      host,
      reason: null,
      mandate: null,
    };
    const payTo = `0x${hash("sha256", host).slice(0, 40)}`;
    const accepted = {
      scheme: "exact",
      network: token.network,
      amount: String(price),
      asset: token.address,
      payTo,
      maxTimeoutSeconds: 300,
      extra: { name: "USDC", version: "2" },
    };
    const claim = { success: true, txHash, amountAtomic: null, reason: null };
    const order = {
      ...subject,
      requestHash: hash("sha256", subject.url, "base64url"),
      headersHash: hash("sha256", "", "base64url"),
      forAnyPayer: true,
      test: true,
      offer: {
        ...{
          scheme: "exact",
          transfer: "eip3009",
          token,
          amountAtomic: price,
          payTo,
          lifetimeSeconds: 300,
          expiresAt: null,
          detail: {},
          description,
        },
        wire: { format: "x402v2", accepted, resource: { url: subject.url, description, mimeType: "application/json" } },
        priceMicroUsd: price,
      },
      offeredAt: now,
      target: { url: subject.url, method: "GET", keepsBody: true, keepsCredentials: true },
      ...{ asks: [], rule: "approval.thresholdUsd", guards: [] },
    };
    const reservation = {
      ...{
        payer,
        nonce: `0x${hash("sha256", noise)}`,
        validAfter: seconds - 600,
        validBefore: seconds + 300,
        draws: {},
        detail: {},
      },
      ...{ at: now, day: new Date(now).toISOString().slice(0, 10), receiptId: id },
    };
    const finding = {
      kind: "transfer",
      at: now,
      block: block + Math.floor(n / perBlock),
      blockTime: now,
      txHash,
      logIndex: 1,
      chargedAtomic: String(price),
      chargedMicroUsd: String(price),
    };
    // It skips the steps of a purchase, which would take hours for a million.
    const payment = ledger.apply(id, { type: "imported", order, reservation, delivered: true, claim, finding });
    const http = { status: 200, contentType: "application/json", bodyBytes: 2048, bodySha256: noise, totalMs: 120 };
    ledger.append(
      draftReceipt({ ...subject, ...aboutPayment(payment), id, ts: now, outcome: "paid_delivered", http, claim }),
    );
  }

  for (let start = 0; start < count; start += 10_000) {
    ledger.transaction(() => {
      for (let n = start; n < Math.min(count, start + 10_000); n++) add(n);
    });
  }
  await close();
}
