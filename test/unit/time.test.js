import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createCore, PAYEE } from "./in-memory-core.js";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const PAID = "paid_delivered";

test.for([
  ["the same terms", {}, PAID],
  ["a lower price", { amount: "200000" }, PAID],
  ["a higher price", { amount: "250001" }, "approval_pending"],
  ["another payee", { payTo: `0x${"22".repeat(20)}` }, "approval_pending"],
])("an owner who answers ten minutes later meets %s", async ([, changes, outcome]) => {
  const core = createCore({}, { amount: "250000" });
  expect(await core.buy()).toBe("approval_pending");
  core.now += 10 * MINUTE;
  expect([core.answer("approve"), core.signed]).toEqual([true, []]);
  Object.assign(core.offer, changes);
  expect(await core.buy()).toBe(outcome);
  // The authorization's life begins when it is signed, not when it was asked for.
  expect(core.signed).toMatchObject(
    outcome === PAID ? [{ value: BigInt(core.offer.amount), validBefore: BigInt(core.now / 1000 + 300) }] : [],
  );
  expect(await core.buy()).toBe("approval_pending");
});

test("a request lives an hour, and a denial ten minutes", async () => {
  const core = createCore({}, { amount: "250000" });
  await core.buy();
  const [{ id }] = core.approvals.waiting();
  core.now += HOUR;
  expect([core.approvals.resolve(id, "approve"), await core.buy()]).toEqual([false, "approval_pending"]);
  core.answer("deny");
  core.now += 10 * MINUTE - 1;
  expect(await core.buy()).toBe("approval_denied");
  core.now += 1;
  expect(await core.buy()).toBe("approval_pending");
});

test("the budget refills at midnight UTC, and not when the clock is set back", async () => {
  const core = createCore({ caps: { dailyUsd: 0.01 } });
  expect([await core.buy(), await core.buy()]).toEqual([PAID, "budget_exhausted:day"]);
  core.now += 12 * HOUR - 1;
  expect(await core.buy()).toBe("budget_exhausted:day");
  core.now += 1;
  expect(await core.buy()).toBe(PAID);
  core.now -= 5 * DAY;
  expect(await core.buy()).toBe("budget_exhausted:day");
});

test("two strikes block a host only if they fall within a week, and for a week", async () => {
  const core = createCore();
  const strike = async () => core.decide(await core.payInVain({ url: `https://shop.example/${core.now}` }), "settled");
  await strike();
  core.now += 7 * DAY + 1;
  await strike();
  core.now += 6 * DAY;
  await strike();
  core.now += 7 * DAY - 1;
  expect(await core.buy()).toBe("host_auto_denied");
  core.now += 1;
  expect(await core.buy()).toBe(PAID);
});

test("payments that share a commit count each other, in a window too", async () => {
  const core = createCore({ caps: { windows: [{ usd: 0.03, span: "2h" }] } });
  const outcomes = await Promise.all([1, 2, 3, 4, 5].map((n) => core.buy({ url: `https://shop.example/${n}` })));
  expect([outcomes.filter((outcome) => outcome === PAID).length, core.signed.length]).toEqual([3, 3]);
});

test("a window's sum from hourly totals is the sum of its payments", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(2 * HOUR), { maxLength: 12 }), fc.nat(8 * HOUR), async (gaps, span) => {
      const core = createCore();
      for (const gap of gaps) {
        core.now += gap;
        await core.buy();
      }
      const { inWindow } = core.ledger.tallies.spent({ test: true, day: "", host: "", agent: "", now: core.now });
      const expected =
        10_000n * BigInt(core.signed.filter(({ validBefore }) => Number(validBefore) * 1000 > core.now - span).length);
      expect([inWindow(span, {}), inWindow(span, { payTo: PAYEE }), inWindow(span, { mandate: "other" })]).toEqual([
        expected,
        expected,
        0n,
      ]);
    }),
    { seed: 7, numRuns: 100 },
  );
});
