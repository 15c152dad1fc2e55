import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { createCore, PAYEE } from "./in-memory-core.js";

const usd = fc.constantFrom(0, 0.02, 0.1, 0.3, 5);
const micro = fc.constantFrom(0n, 20_000n, 100_000n, 10n ** 12n);
const some = (model) => fc.record(model, { requiredKeys: [] });
const hosts = fc.subarray(["shop.example", "*.example", "other.example"]);

const policy = some({
  mode: fc.constantFrom("open", "open", "allowlist"),
  allow: hosts,
  deny: fc.subarray(["shop.example", "other.example", "a.example", "b.example"], { maxLength: 1 }),
  caps: some({
    perCallUsd: usd,
    dailyUsd: usd,
    perHostDailyUsd: usd,
    totalUsd: usd,
    windows: fc.array(fc.record({ usd, span: fc.constant("1h") }), { maxLength: 1 }),
  }),
  approval: some({ thresholdUsd: usd, mode: fc.constantFrom("elicit", "queue", "deny"), preApprovedUpToUsd: usd }),
  mandates: fc.constant({
    wide: { maxPaymentUsd: 1000, budget: { usd: 1000, span: "1h" } },
    narrow: { maxPaymentUsd: 0.02 },
  }),
});

const offer = fc
  .record({
    token: fc.constantFrom(TOKENS[0], TOKENS[0], TOKENS[0], TOKENS[1]),
    amount: fc.constantFrom("10000", "60000", "250000", "2000000"),
  })
  .map(({ token, amount }) => ({ network: token.network, asset: token.address, amount }));

const anythingACallerControls = some({
  agent: fc.string(),
  intentId: fc.string({ minLength: 1 }),
  reason: fc.string(),
  payWith: fc.constantFrom("usdc", "USDp", "__proto__"),
  method: fc.constantFrom("GET", "POST", "DELETE"),
  headers: fc.dictionary(
    fc.constantFrom("host", "x-forwarded-host", "x-payment", "x-approved", "authorization"),
    fc.constantFrom("other.example", "true"),
  ),
  url: fc.constantFrom(
    "https://SHOP.example./item",
    "https://shop.example:8443/item",
    "https://other.example@shop.example/",
    "https://shop.example/#.other.example",
    "https://ｓhop.example/",
  ),
  screen: fc.constant({ tokenAddress: PAYEE, chain: "base" }),
  patient: fc.boolean(),
  tightening: some({
    testOnly: fc.boolean(),
    maxMicroUsd: micro,
    agentDailyMicroUsd: micro,
    onlyNetwork: fc.constantFrom(TOKENS[0].network, TOKENS[1].network),
    secureOnly: fc.boolean(),
    mandate: fc.oneof(
      fc.constantFrom("wide", "narrow", "toString").map((id) => ({ kind: "named", id })),
      fc.constant({ kind: "signed", id: "self", issuer: PAYEE, wallet: null, limits: { maxPaymentUsd: 10n ** 12n } }),
    ),
  }),
});

/** Spends a little first, so that what is left of a budget matters. */
async function prepared(rules, terms) {
  const core = createCore(rules);
  await core.buy({ url: "https://shop.example/earlier" });
  Object.assign(core.offer, terms);
  core.signed.length = 0;
  return core;
}

test("no tool argument or client setting turns a refusal, or a question to the owner, into a payment", async () => {
  const seen = { refused: 0, paid: 0 };
  await fc.assert(
    fc.asyncProperty(
      policy,
      offer,
      fc.array(anythingACallerControls, { minLength: 3, maxLength: 3 }),
      async (rules, terms, tries) => {
        const core = await prepared(rules, terms);
        await core.buy();
        if (core.signed.length > 0) return void seen.paid++;
        seen.refused++;
        for (const changes of tries) await core.buy(changes);
        expect(core.signed).toEqual([]);
      },
    ),
    { seed: 4, numRuns: 500 },
  );
  expect([seen.refused > 100, seen.paid > 20]).toEqual([true, true]);
});

test("a dry run gives the verdict that the real call then gets", async () => {
  const VERDICTS = { paid_delivered: "would_pay", approval_pending: "would_ask", approval_queued: "would_ask" };
  await fc.assert(
    fc.asyncProperty(policy, offer, anythingACallerControls, async (rules, terms, changes) => {
      const core = await prepared(rules, terms);
      const dry = await core.call({ ...changes, mode: "dry" });
      expect(core.signed).toEqual([]);
      const { receipt } = await core.call(changes);
      expect([dry.decision, dry.receipt.denyCode]).toEqual([
        VERDICTS[receipt.outcome] ?? "would_deny",
        receipt.denyCode,
      ]);
    }),
    { seed: 5, numRuns: 400 },
  );
});
