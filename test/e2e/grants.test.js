import { describe } from "vitest";
import { test, until, usdc } from "./fixtures.js";

const verdict = ({ denyCode, outcome }) => denyCode ?? outcome;
const [PAID, QUEUED] = ["paid_delivered", "approval_queued"];
const JOB = { usd: 9, hosts: ["127.0.0.1"], maxPriceUsd: 0.15, reason: "Sixty lookups" };

async function setUp({ newOwner, newMerchant }, policy = {}) {
  const owner = await newOwner({ policy: { approval: { mode: "queue" }, ...policy }, funds: 20 });
  const [merchant, agent] = [await newMerchant({ usd: "0.15" }), await owner.agent({ name: "researcher" })];
  const tray = await owner.tray();
  let count = 0;
  const request = () => until(async () => (await tray.call("state")).grantRequests[0]);
  return {
    ...{ owner, merchant, agent, tray, request },
    buy: async (by = agent) => verdict(await by.fetch(`${merchant.url}/${count++}`)),
    async grant(changes) {
      await agent.call("request_budget", JOB);
      const { reason: _, ...terms } = { ...JOB, ...changes };
      await tray.call("approveGrant", { id: (await request()).grantId, terms });
      return agent.call("request_budget", JOB);
    },
  };
}

describe.concurrent("a grant", () => {
  test("pays a job of sixty calls on one answer, across a restart, and takes nothing from other agents", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { owner, merchant, agent, tray, request, buy } = await setUp({ newOwner, newMerchant }, { approval: {} });
    const asking = agent.call("request_budget", JOB);
    const { reason: _, ...terms } = JOB;
    await tray.call("approveGrant", { id: (await request()).grantId, terms });
    const { grant } = await asking;
    const half = () => Promise.all(Array.from({ length: 30 }, () => buy()));
    const first = await half();
    await owner.cli(["stop"]);
    expect([...first, ...(await half())]).toEqual(Array(60).fill(PAID));
    expect([await owner.paid(), await buy()]).toEqual([usdc(9), "approval_pending"]);

    const { day, grants } = await agent.status();
    expect([day.remainingUsd, grants]).toMatchObject([2, [{ grantId: grant.grantId, remainingUsd: 0 }]]);
    expect((await agent.receipts({ outcome: PAID }))[0]).toMatchObject({ grantId: grant.grantId, rule: "grant" });
    expect((await owner.cli(["status"])).stdout).toContain("researcher at 127.0.0.1: $0.00 of $9.00 left");
    merchant.usd = "0.05";
    expect([await buy(await owner.agent({ name: "other" })), (await owner.cli(["verify"])).code]).toEqual([PAID, 0]);
  });

  test("is the owner's figures, for one agent, and ends when they say", async ({ newOwner, newMerchant, expect }) => {
    const { owner, merchant, tray, buy, grant } = await setUp({ newOwner, newMerchant });
    const given = await grant({ usd: 0.45 });
    expect([given.grant.amountUsd, await buy(), await buy(await owner.agent({ name: "other" }))]).toEqual([
      0.45,
      PAID,
      QUEUED,
    ]);
    merchant.usd = "0.16";
    expect(await buy()).toBe(QUEUED);
    merchant.usd = "0.15";
    await tray.call("endGrant", { id: given.grant.grantId });
    expect([await buy(), await owner.paid()]).toEqual([QUEUED, usdc(0.15)]);
  });

  test("is what a quote shows as left, where it would pay", async ({ newOwner, newMerchant, expect }) => {
    const { owner, merchant, agent, buy, grant } = await setUp({ newOwner, newMerchant });
    await grant({ usd: 3 });
    await buy();
    const left = async (by, full) => (await by.quote(merchant.url, { full })).remainingBudgets;
    const ofTheDay = { dayRemainingUsd: 2, hostRemainingUsd: 1 };
    expect(await left(agent, false)).toEqual({ grantRemainingUsd: 2.85 });
    expect(await left(agent, true)).toEqual({ ...ofTheDay, totalRemainingUsd: null, grantRemainingUsd: 2.85 });
    const dry = await agent.fetch(merchant.url, { dryRun: true, full: false });
    expect(dry.remainingBudgets).toEqual({ grantRemainingUsd: 2.85 });
    expect(await left(await owner.agent({ name: "other" }), false)).toEqual(ofTheDay);
    merchant.usd = "0.16";
    expect(await left(agent, false)).toEqual(ofTheDay);
  });

  test.for([
    ["the lifetime cap", { caps: { totalUsd: 0.2 } }, "budget_exhausted:total"],
    ["a window", { caps: { windows: [{ usd: 0.2, span: "1h" }] } }, "budget_exhausted:window"],
    ["the agent's own budget", { agents: { Researcher: { dailyUsd: 0.2 } } }, "budget_exhausted:agent"],
    ["the agent's pause", { agents: { researcher: { paused: true } } }, "paused"],
    ["the deny list", { deny: ["127.0.0.1"] }, "host_denied"],
    ["a policy that refuses instead of asking", { approval: { mode: "deny" } }, "approval_mode_deny"],
    ["grants being turned off", { grants: { maxUsd: 0 } }, QUEUED],
  ])("does not lift %s", async ([, edit, expected], { newOwner, newMerchant, expect }) => {
    const { owner, buy, grant } = await setUp({ newOwner, newMerchant });
    await grant();
    expect(await buy()).toBe(PAID);
    owner.edit({ approval: { mode: "queue" }, ...edit });
    expect(await buy()).toBe(expected);
  });

  test("can come with a payment's approval, for what waits beside it too", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { merchant, agent, tray, buy } = await setUp({ newOwner, newMerchant });
    expect([await buy(), await buy()]).toEqual([QUEUED, QUEUED]);
    await tray.call("approveWithMore", { id: (await tray.waiting()).id, usd: 0.3 });
    expect((await tray.call("state")).approvals).toEqual([]);
    const again = async (n) => verdict(await agent.fetch(`${merchant.url}/${n}`));
    expect([await again(0), await again(1), await buy(), await buy()]).toEqual([PAID, PAID, PAID, QUEUED]);
  });

  test("cannot be nagged for, and a denial's note reaches its agent alone", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { owner, agent, tray, request } = await setUp({ newOwner, newMerchant });
    const ask = (usd, by = agent) => by.call("request_budget", { ...JOB, usd });
    const verdicts = [];
    for (const usd of [26, 1, 1, 2, 3, 4]) verdicts.push(verdict(await ask(usd)));
    expect(verdicts).toEqual(["grants_limit", ...Array(4).fill("approval_pending"), "too_many_approvals"]);
    const { grantId: id } = await request();
    await tray.call("resolve", { id, verdict: "deny", note: "Use the free archive" });
    const [own, others] = [await ask(5), await ask(5, await owner.agent({ name: "other" }))];
    expect([verdict(own), own.next, verdict(others)]).toEqual([
      "approval_denied",
      expect.stringContaining("free archive"),
      "approval_denied",
    ]);
    expect(others.next).not.toContain("archive");
    await tray.call("undoDenial", { id });
    expect(verdict(await ask(1))).toBe("approval_pending");
  });
});

describe.concurrent("the owner's answers to payments", () => {
  test("nothing is asked that the caps would then refuse, and a model is told that it may ask for a budget", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { merchant, agent, buy } = await setUp({ newOwner, newMerchant });
    const verdicts = await Promise.all(Array.from({ length: 25 }, () => buy()));
    expect(verdicts.sort()).toEqual([...Array(6).fill(QUEUED), ...Array(19).fill("budget_exhausted:host")]);
    expect((await agent.fetch(`${merchant.url}/more`)).next).toContain("request_budget");
  });

  test("a denial can be undone, and an unused approval withdrawn", async ({ newOwner, newMerchant, expect }) => {
    const { owner, merchant, agent, tray } = await setUp({ newOwner, newMerchant });
    await agent.fetch(merchant.url);
    const { id } = await tray.waiting();
    await tray.call("resolve", { id, verdict: "deny", note: "Too dear" });
    expect((await agent.fetch(merchant.url)).next).toContain("Too dear");
    expect([await tray.call("undoDenial", { id }), verdict(await agent.fetch(merchant.url))]).toEqual([true, QUEUED]);
    await tray.approve();
    expect([await tray.call("withdrawApproval", { id }), verdict(await agent.fetch(merchant.url))]).toEqual([
      true,
      "approval_denied",
    ]);
    expect(await owner.paid()).toBe(0n);
  });
});
