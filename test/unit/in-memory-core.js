import Database from "better-sqlite3";
import { Ledger } from "../../src-core/ledger/ledger.ts";
import { migrate } from "../../src-core/ledger/migrations.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { Purchases } from "../../src-core/purchase/purchases.ts";

export const PAYER = `0x${"aa".repeat(20)}`;
export const PAYEE = `0x${"11".repeat(20)}`;

/** The real purchase path and ledger, with a clock that the test moves and a merchant that answers at once. */
export function createCore(policyChanges = {}, offerChanges = {}) {
  const { policy, problem } = parsePolicy(JSON.stringify(policyChanges));
  if (problem) throw new Error(problem);
  const core = {
    now: Date.UTC(2027, 0, 1, 12),
    signed: [],
    files: new Map(),
    chain: {
      view: () => ({ problem: "is not read", holdings: new Map() }),
      refresh: async () => true,
    },
    offer: {
      scheme: "exact",
      network: TOKENS[0].network,
      asset: TOKENS[0].address,
      amount: "10000",
      payTo: PAYEE,
      ...offerChanges,
    },
  };
  const db = new Database(":memory:");
  migrate(db);
  const clock = { now: () => core.now, after: () => () => {} };
  core.ledger = new Ledger(db, clock, { sync: async () => {}, soon: setImmediate });
  const transport = async ({ headers }) => {
    const invoice = { "payment-required": JSON.stringify({ x402Version: 2, accepts: [core.offer] }) };
    return {
      ...(headers["payment-signature"] ? { status: 200, headers: {} } : { status: 402, headers: invoice }),
      body: [Buffer.from(`at ${core.now}`)],
      discard() {},
    };
  };
  const signer = { address: PAYER, sign: async ({ message }) => core.signed.push(message) && "0x" };
  core.purchases = new Purchases({
    ledger: core.ledger,
    clock,
    transport,
    chain: { view: (...of) => core.chain.view(...of), refresh: (...of) => core.chain.refresh(...of) },
    downloads: {
      save: (id, _, bytes) => core.files.set(id, bytes) && id,
      load: (path) => core.files.has(path) && { path, bytes: core.files.get(path) },
      remove: (path) => core.files.delete(path),
    },
    wallet: { ready: () => signer },
    rules: () => ({ policies: [policy], accepted: policy, tokens: TOKENS }),
    summonOwner: async () => false,
  });
  core.call = (changes) =>
    core.purchases.fetch({
      url: "https://shop.example/item",
      agent: "agent",
      mode: "pay",
      signal: new AbortController().signal,
      ...changes,
      tightening: { testOnly: false, mandate: null, maxMicroUsd: null, ...changes?.tightening },
    });
  core.buy = async (changes) => {
    const { receipt, handover } = await core.call(changes);
    handover.received(false);
    return receipt.denyCode ?? receipt.outcome;
  };
  core.answer = (verdict) => core.purchases.approvals.resolve(core.purchases.approvals.waiting()[0]?.id, verdict);
  return core;
}
