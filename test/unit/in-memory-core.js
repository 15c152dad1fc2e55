import { Readable } from "node:stream";
import Database from "better-sqlite3";
import { createHttpCarrier } from "../../src-core/carriers/http/carrier.ts";
import { ContentStore } from "../../src-core/content/store.ts";
import { Ledger } from "../../src-core/ledger/ledger.ts";
import { createSchema } from "../../src-core/ledger/schema.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { Approvals } from "../../src-core/owner/approvals.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { Purchases } from "../../src-core/purchase/purchases.ts";
import { seal } from "../../src-core/wallet/gate.ts";

export const PAYER = `0x${"aa".repeat(20)}`;
export const PAYEE = `0x${"11".repeat(20)}`;

/** The real purchase path and ledger, with a clock that the test moves and a merchant that answers at once. */
export function createCore(policyChanges = {}, offerChanges = {}, contentFolder = "unused") {
  const { policy, problem } = parsePolicy(JSON.stringify(policyChanges));
  if (problem) throw new Error(problem);
  const core = {
    policy,
    now: Date.UTC(2027, 0, 1, 12),
    /** How far ahead of `now` the core's own clock is. */
    clockError: 0,
    /** The invoice's other headers. */
    invoiceHeaders: () => ({}),
    signed: [],
    rules: () => ({ policies: [policy], accepted: policy, tokens: TOKENS }),
    /** What the merchant answers a payment with. */
    onPaid: () => ({ status: 200, headers: {} }),
    /** If set, it answers every request in that merchant's place. */
    serve: undefined,
    signedTexts: [],
    chain: {
      view: () => ({ problem: "is not read", balances: new Map() }),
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
  createSchema(db);
  const clock = { now: () => core.now + core.clockError, monotonic: () => core.now, after: () => () => {} };
  core.clock = clock;
  core.ledger = new Ledger(db, clock, { sync: async () => {}, soon: setImmediate });
  core.content = new ContentStore(core.ledger, contentFolder, clock, () => policy.content);
  core.approvals = new Approvals(core.ledger, clock);
  const transport = async ({ url, headers }) => {
    if (core.serve) {
      const { body = "", ...head } = await core.serve({ url, headers });
      return { status: 200, headers: {}, ...head, body: Readable.from([Buffer.from(body)]), discard() {} };
    }
    const invoice = { "payment-required": JSON.stringify({ x402Version: 2, accepts: [core.offer] }) };
    return {
      body: Readable.from([Buffer.from(`at ${core.now}`)]),
      ...(headers["payment-signature"] || url.host === "results.example"
        ? await core.onPaid(url)
        : { status: 402, headers: { ...invoice, ...core.invoiceHeaders() } }),
      discard() {},
    };
  };
  core.key = {
    address: PAYER,
    sign: async ({ message }) => core.signed.push(message) && "0x",
    signText: async (text) => core.signedTexts.push(text) && "0x",
  };
  core.signer = seal(core.key);
  const { signer } = core;
  core.wallet = { address: signer.address, accountOn: () => signer.address, ready: () => signer };
  core.deps = {
    ledger: core.ledger,
    clock,
    carrier: createHttpCarrier(transport, clock),
    chain: { view: (...of) => core.chain.view(...of), refresh: (...of) => core.chain.refresh(...of) },
    content: core.content,
    wallet: core.wallet,
    rules: () => core.rules(),
    summonOwner: async () => false,
  };
  core.purchases = new Purchases(core.deps);
  core.call = (changes) =>
    core.purchases.fetch({
      url: "https://shop.example/item",
      agent: "agent",
      connection: "client",
      caller: "model",
      mode: "pay",
      signal: new AbortController().signal,
      ...changes,
      tightening: { testOnly: false, mandate: null, maxMicroUsd: null, ...changes?.tightening },
    });
  core.buy = async (changes) => {
    const { receipt, handover } = await core.call(changes);
    await handover.received();
    return receipt.denyCode ?? receipt.outcome;
  };
  core.answer = (verdict) => core.approvals.resolve(core.approvals.waiting()[0]?.id, verdict);
  /** What the chain would show. */
  core.decide = ({ id, offer }, type) => {
    const charged = String(type === "settled" ? offer.priceMicroUsd : 0);
    const finding = {
      kind: type === "settled" ? "transfer" : "expired",
      at: core.now,
      block: 1,
      blockTime: null,
      txHash: null,
      logIndex: null,
    };
    return core.ledger.apply(id, { type, finding: { ...finding, chargedAtomic: charged, chargedMicroUsd: charged } });
  };
  /** Sends a payment that is answered with an error, and resolves with it. */
  core.payInVain = async (changes, answer = { status: 500, headers: {} }) => {
    const { onPaid } = core;
    core.onPaid = () => answer;
    const { payment, handover } = await core.call(changes);
    await handover.received();
    core.onPaid = onPaid;
    return payment;
  };
  return core;
}
