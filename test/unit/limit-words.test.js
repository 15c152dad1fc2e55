import { expect, test } from "vitest";
import { setbacksOf } from "../../src-core/api/owner/setbacks.ts";
import { limitThatRefused, tighterLimit } from "../../src-core/ipc/limit-words.ts";
import { createCore } from "./in-memory-core.js";

async function refusedBy(caps) {
  const core = createCore({ caps });
  const { payment, handover } = await core.call();
  await handover.received();
  core.decide(payment, "settled");
  const { receipt } = await core.call({ url: "https://shop.example/other" });
  return { core, receipt };
}

test.for([
  ["windows", "your limit for 30 days"],
  ["perPayeeWindows", "your limit for one payee in 30 days"],
])("a full limit in caps.%s is named, and its warning ends when it is raised", async ([key, limit]) => {
  const limits = (usd) => ({
    [key]: [
      { usd: 1, span: "1h" },
      { usd, span: "30d" },
    ],
  });
  const { core, receipt } = await refusedBy(limits(0.01));
  expect(receipt.explanation).toContain("any 30 days");
  expect(limitThatRefused(receipt)).toBe(limit);
  expect(setbacksOf(core)).toMatchObject([{ cap: "window", limit, grantable: false }]);
  core.rules = createCore({ caps: limits(0.02) }).rules;
  expect(setbacksOf(core)).toEqual([]);
});

test("the warning of a full limit ends when earlier payments have aged", async () => {
  const { core } = await refusedBy({ windows: [{ usd: 0.01, span: "1m" }] });
  expect(setbacksOf(core)).toMatchObject([{ limit: "your limit for 1 minute" }]);
  core.now += 61_000;
  expect(setbacksOf(core)).toEqual([]);
});

test("a receipt with a short span is named too", () => {
  const explanation = "The price is $0.02, and the budget for any 30d has $0.00 of $10.00 left.";
  expect(limitThatRefused({ rule: "caps.windows", explanation })).toBe("your limit for 30 days");
});

test.for([
  [0, null, "Your limit for 30 days is used up"],
  [0.2, null, "Your limit for 30 days has $0.20 left"],
  [0.2, 0, "Your lifetime limit is used up"],
  [5, 3, undefined],
])("a limit that has less left than the day is shown: %s, %s", ([month, lifetime, text]) => {
  const windows = [{ span: "30d", remainingUsd: month }];
  expect(tighterLimit({ day: { remainingUsd: 1 }, total: { remainingUsd: lifetime }, windows })?.text).toBe(text);
});

test("a refusal says when a budget resets only if the price would then fit", async () => {
  const nextWith = async (caps) => {
    const core = createCore({ caps });
    await (await core.call()).handover?.received();
    return (await core.call({ url: "https://shop.example/other" })).next;
  };
  expect(await nextWith({ dailyUsd: 0.015 })).toContain("It resets at 00:00 UTC");
  expect(await nextWith({ dailyUsd: 0.005 })).toMatch(/\$0\.005 left\. Only the owner/);
});
