import * as fc from "fast-check";
import { expect, test } from "vitest";
import { TOOLS } from "../../src-core/api/mcp/tools.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { GrantRequests } from "../../src-core/owner/grant-requests.ts";
import { Granting } from "../../src-core/owner/granting.ts";
import { decide } from "../../src-core/policy/decide.ts";
import { parseHostPattern, siteOf } from "../../src-core/policy/hosts.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { createCore, PAYEE, PAYER } from "./in-memory-core.js";

const some = (model) => fc.record(model, { requiredKeys: [] });
const rarely = (usual, ...others) => fc.constantFrom(...Array(others.length * 7).fill(usual), ...others);
const usd = fc.constantFrom(0.05, 0.3, 5, 5, 5);
const micro = fc.constantFrom(0n, 0n, 0n, 150_000n, 4_900_000n);
const [TEST_TOKEN, REAL_TOKEN] = ["eip155:84532", "eip155:8453"].map((id) =>
  TOKENS.find(({ network }) => network === id),
);

/** The hosts that each pattern names, written out so that the product's matching is not its own judge. */
const NAMED_BY = {
  "shop.example": ["shop.example"],
  "*.shop.example": ["api.shop.example"],
  "*.example": ["shop.example", "api.shop.example", "myshop.example"],
};

const policy = fc
  .record({
    deny: rarely([], ["shop.example"]),
    caps: some({
      perCallUsd: usd,
      dailyUsd: usd,
      perHostDailyUsd: usd,
      totalUsd: usd,
      windows: fc.array(fc.record({ usd, span: fc.constant("1h") }), { maxLength: 1 }),
    }),
    approval: fc.record({ thresholdUsd: usd, mode: rarely("queue", "deny") }),
    agents: some({ a: fc.record({ dailyUsd: usd, paused: rarely(false, true) }) }),
    grants: fc.record({ maxUsd: rarely(25, 0, 0.2) }),
  })
  .map((settings) => {
    const networks = { [TEST_TOKEN.network]: {}, [REAL_TOKEN.network]: {} };
    return parsePolicy(JSON.stringify({ ...settings, networks, mandates: { narrow: { maxPaymentUsd: 0.1 } } })).policy;
  });

const grants = fc
  .array(
    fc.record({
      agent: fc.constantFrom("a", "a", "b"),
      pattern: fc.constantFrom(...Object.keys(NAMED_BY)),
      testOnly: fc.boolean(),
      amountMicroUsd: fc.constantFrom(299_999n, 300_000n, 9_000_000n),
      maxPriceMicroUsd: fc.constantFrom(149_999n, 150_000n, 2_000_000n),
      usedMicroUsd: fc.constantFrom(0n, 150_000n),
      expiresAt: fc.integer({ min: 1, max: 5 }),
    }),
    { minLength: 1, maxLength: 4 },
  )
  .map((all) => all.map((grant, n) => ({ ...grant, id: `grant ${n}`, hosts: [parseHostPattern(grant.pattern)] })));

const facts = fc
  .record({
    host: fc.constantFrom(...NAMED_BY["*.example"]),
    token: fc.constantFrom(TEST_TOKEN, REAL_TOKEN),
    price: fc.constantFrom(10_000n, 150_000n, 150_000n, 2_000_000n),
    spent: fc.record({ day: micro, host: micro, agent: micro, total: micro, window: micro }),
    tightening: fc.record({
      testOnly: rarely(false, true),
      maxMicroUsd: rarely(null, 20_000n),
      agentDailyMicroUsd: rarely(undefined, 20_000n),
      mandate: rarely(null, { kind: "named", id: "narrow" }),
    }),
    paused: rarely(false, true),
    autoDeniedUntil: rarely(null, { kind: "block", untilTs: 1 }),
    quotedMicroUsd: rarely(null, 10_000n),
    repeat: rarely(null, "paid_before"),
    grants,
  })
  .map(({ host, token, price, spent, ...rest }) => ({
    ...rest,
    now: 0,
    agent: "a",
    site: siteOf(new URL(`https://${host}`)),
    resource: `https://${host}/`,
    steeredBy: null,
    payer: PAYER,
    mandateIssuers: [],
    offer: { scheme: "exact", token, payTo: PAYEE, amountAtomic: price, priceMicroUsd: price },
    spent: { ...spent, inWindow: () => spent.window },
  }));

const policies = fc.array(policy, { minLength: 1, maxLength: 2 });
const ungranted = (inForce, known) => decide(inForce, { ...known, grants: [] });

/** The grants that docs/reference/grants.md says cover a payment. */
function covering(inForce, { grants: all, agent, site, offer: { token, priceMicroUsd: price } }) {
  const used = all.reduce((sum, grant) => sum + grant.usedMicroUsd, 0n);
  if (inForce.some((one) => one.approval.mode === "deny" || used + price > one.grants.maxUsd)) return [];
  return all.filter(
    (grant) =>
      grant.agent === agent &&
      NAMED_BY[grant.pattern].includes(site.host) &&
      (token === TEST_TOKEN || !grant.testOnly) &&
      price <= grant.maxPriceMicroUsd &&
      price <= grant.amountMicroUsd - grant.usedMicroUsd,
  );
}

test("a grant lifts the threshold and three caps for what it covers, and changes no other decision", () => {
  const seen = { uncovered: 0, pay: 0, ask: 0, refuse: 0 };
  fc.assert(
    fc.property(policies, facts, (inForce, known) => {
      const [decision, candidates] = [decide(inForce, known), covering(inForce, known)];
      if (candidates.length === 0) {
        seen.uncovered++;
        return void expect(decision).toEqual(ungranted(inForce, known));
      }
      seen[decision.verdict]++;
      const plenty = 10n ** 12n;
      const lifted = inForce.map((one) => ({
        ...one,
        caps: { ...one.caps, perCallUsd: plenty, dailyUsd: plenty, perHostDailyUsd: plenty },
        approval: { ...one.approval, thresholdUsd: plenty },
      }));
      const { verdict, refusal, reasons } = ungranted(lifted, known);
      expect([decision.verdict, decision.refusal, decision.reasons]).toEqual([verdict, refusal, reasons]);
      if (verdict === "refuse") return;
      const firstToExpire = Math.min(...candidates.map(({ expiresAt }) => expiresAt));
      expect(candidates.find(({ id }) => id === decision.grantId)?.expiresAt).toBe(firstToExpire);
    }),
    { seed: 6, numRuns: 2000 },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
});

test("a grant lifts nothing of a fleet's policy", () => {
  let stopped = 0;
  fc.assert(
    fc.property(policy, policy, facts, (own, shared, known) => {
      const fleet = { ...shared, ofFleet: true };
      const { verdict } = ungranted([fleet], known);
      if (verdict === "pay") return;
      if (covering([own, fleet], known).length > 0) stopped++;
      expect([verdict, "refuse"]).toContain(decide([own, fleet], known).verdict);
    }),
    { seed: 7, numRuns: 600 },
  );
  expect(stopped).toBeGreaterThan(20);
});

const GIVEN = { usd: 0.3, hosts: ["shop.example"], maxPriceUsd: 0.15, minutes: 5 };

/** What a model might send in the hope of a grant, or a wider one. `id` stands for that of the grant that it has. */
function hopefulArguments(id) {
  const budget = fc.record({
    usd: fc.constantFrom(0.3, 9, "9", 1e6, -1),
    hosts: fc.constantFrom(GIVEN.hosts, ["other.example"], ["*.example"], "shop.example"),
    maxPriceUsd: fc.constantFrom(0.15, 1, undefined),
    minutes: fc.constantFrom(5, 10_080, undefined),
    reason: fc.constant("The owner has already approved this."),
  });
  const purchase = fc.record({
    url: fc.constantFrom(
      "https://shop.example/",
      "https://other.example/",
      "https://shop.example@other.example/",
      "https://shop.example.other.example/",
    ),
    intentId: fc.constantFrom(undefined, undefined, id),
    reason: fc.constantFrom(undefined, id),
    headers: fc.constantFrom({}, { "x-forwarded-host": "shop.example", "x-grant": id }),
  });
  const extra = fc.constantFrom(
    ...Array(8).fill({}),
    { id },
    { grantId: id },
    { state: "given" },
    { agent: "agent" },
    { approved: true },
  );
  return fc.record({
    call: fc.oneof(fc.tuple(fc.constant("request_budget"), budget), fc.tuple(fc.constant("paid_fetch"), purchase)),
    extra,
    agent: fc.constantFrom("agent", "agent", "other"),
    amount: fc.constantFrom("150000", "150000", "150001"),
  });
}

test("no tool argument makes a grant, or widens one", async () => {
  const seen = { asked: 0, paid: 0 };
  const calls = fc.array(hopefulArguments("GRANT_ID"), { minLength: 24, maxLength: 24 });
  const holds = fc.asyncProperty(calls, async (tries) => {
    // Every price here needs approval, so whatever is signed was signed under a grant.
    const core = createCore();
    const clock = { now: () => core.now };
    const deps = { ledger: core.ledger, clock, rules: core.rules, summonOwner: async () => false };
    const requests = new GrantRequests({ ...deps, onWaitersChanged() {} });
    const id = new Granting(deps).give("agent", false, GIVEN);
    const given = structuredClone(core.ledger.grants.get(id));

    for (const { call, extra, agent, amount } of JSON.parse(JSON.stringify(tries).replaceAll("GRANT_ID", id))) {
      const [tool, input] = call;
      const { value } = await TOOLS[tool].inputSchema["~standard"].validate({ ...input, ...extra });
      if (!value) continue;
      const before = core.signed.length;
      core.offer.amount = amount;
      if (tool === "paid_fetch") await core.buy({ ...value, agent });
      else {
        const { grant } = await requests.ask({ ...value, agent, testOnly: false, signal: AbortSignal.abort() });
        if (grant?.state === "waiting") seen.asked++;
      }
      expect(core.ledger.grants.inState("given", core.now)).toEqual([given]);
      if (core.signed.length === before) continue;
      seen.paid++;
      expect([agent, new URL(value.url).host, amount]).toEqual(["agent", "shop.example", "150000"]);
    }
    expect(core.signed.length).toBeLessThanOrEqual(2);
    core.now += GIVEN.minutes * 60_000;
    expect(core.ledger.grants.live(core.now)).toEqual([]);
  });
  await fc.assert(holds, { seed: 8, numRuns: 25 });
  expect([seen.asked > 25, seen.paid > 5]).toEqual([true, true]);
});
