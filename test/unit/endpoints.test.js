import { describe, expect, test } from "vitest";
import { rowsOfReceipt } from "../../src-core/import/payfetch-rows.ts";
import { payfetchReceipt } from "../rig/payfetch-dir.js";
import { PAYEE, PAYER } from "./in-memory-core.js";
import { CHARGE, MAXIMUM, TOKEN, watchedCore } from "./watched-core.js";

/** The real watcher against a simulated endpoint with the habits of real ones, on 200 ms blocks. */

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const THIEF = `0x${"99".repeat(20)}`;
const LOOT = 3_000_000n;

const HABITS = {
  "no limits": {},
  "a 10-block limit": { logRange: 10 },
  "a 10-block limit and a lagging backend": { logRange: 10, lagEvery: 20 },
  "a 10-block limit and no old state": { logRange: 10, keepsState: 128 },
  "calls refused but at the latest block": { logRange: 50, latestOnly: "refuses" },
  "calls always made at the latest block": { logRange: 50, latestOnly: "ignores", lagEvery: 20 },
};

async function sceneWith(habits) {
  const scene = await watchedCore(habits);
  scene.core.offer.maxTimeoutSeconds = 300;
  await scene.run(20 * MINUTE);
  return scene;
}

const amountsOf = ({ outflows }) => outflows().map(({ amountAtomic }) => BigInt(amountAtomic));

describe.for(Object.keys(HABITS))("on an endpoint with %s", (name) => {
  const habits = HABITS[name];

  test("an idle core stays within 5,000 requests a day, and names a theft within two minutes", async () => {
    const scene = await sceneWith(habits);
    expect(24 * (await scene.run(HOUR))).toBeLessThan(5000);
    scene.chain.send(LOOT, THIEF);
    await scene.run(2 * MINUTE);
    expect(scene.outflows()).toMatchObject([{ amountAtomic: String(LOOT), to: THIEF }]);
    expect(24 * (await scene.run(HOUR))).toBeLessThan(5000);
  });

  test("a settlement is seen within 15 s, and an expiry ends the hold", async () => {
    const scene = await sceneWith(habits);
    const [taken, left] = [await scene.sendExact({ intentId: "a" }), await scene.sendExact({ intentId: "b" })];
    await scene.run(100);
    taken.take();
    await scene.run(14);
    expect([taken.row().state, left.row().state]).toEqual(["settled", "sent"]);
    await scene.run(200);
    expect([left.row().state, scene.outflows(), scene.view().logsProblem]).toEqual(["lapsed", [], null]);
  });

  test("eight hours asleep cost under 200 requests, and 150 more for each payment that was open", async () => {
    const scene = await sceneWith(habits);
    scene.sleep(8 * HOUR);
    scene.restart();
    expect(await scene.run(2 * MINUTE)).toBeLessThan(200);

    const early = await scene.sendExact({ intentId: "a" });
    scene.sleep(295);
    early.take();
    const [late, unused] = [await scene.sendMetered(), await scene.sendExact({ intentId: "b" })];
    scene.sleep(295);
    late.take(CHARGE);
    scene.sleep(8 * HOUR);
    scene.restart();
    expect(await scene.run(2 * MINUTE)).toBeLessThan(200 + 2 * 150);
    expect([early.row().state, late.finding().chargedAtomic, unused.row().state, scene.outflows()]).toEqual([
      "settled",
      String(CHARGE),
      "lapsed",
      [],
    ]);
  });

  test.for([
    ["just before waking", 1],
    ["long before", 45 * DAY],
  ])("after 90 days away, a theft %s raises the alarm within a minute", async ([, before]) => {
    const scene = await sceneWith(habits);
    const payment = await scene.sendExact();
    scene.sleep(200);
    payment.take();
    scene.sleep(90 * DAY - before);
    scene.chain.send(LOOT, THIEF);
    scene.sleep(before);
    scene.restart();
    expect(await scene.run(MINUTE)).toBeLessThan(350);
    expect([amountsOf(scene), payment.row().state]).toEqual([[LOOT], "settled"]);
    const { fromBlock, toBlock } = scene.view().unread;
    expect(toBlock - fromBlock).toBeGreaterThan(80 * DAY * 5);
    await scene.run(10 * MINUTE);
    expect(amountsOf(scene)).toEqual([LOOT]);
  });

  test("a send that leaves no log is reported once, and steady payments and deposits never", async () => {
    const scene = await sceneWith(habits);
    for (let count = 0; count < 30; count++) {
      (await scene.sendExact({ intentId: `order ${count}` })).take();
      if (count === 5) scene.chain.send(-LOOT);
      if (count === 20) scene.chain.send(LOOT);
      await scene.run(2);
    }
    await scene.run(MINUTE);
    expect(scene.outflows()).toMatchObject([{ to: null, txHash: null }]);
    // An endpoint that does not say which block it answers from can put a payment on the wrong side of a reading.
    expect(Number(amountsOf(scene)[0] - LOOT)).toBeCloseTo(0, habits.lagEvery ? -5 : 0);
  });
});

test("a lagging backend never makes the chain unreadable, and is not taken for a limit on ranges", async () => {
  const cost = async (habits) => {
    const scene = await sceneWith(habits);
    let requests = 0;
    for (let count = 0; count < 100; count++) {
      (await scene.sendExact({ intentId: `order ${count}` })).take();
      requests += await scene.run(2);
      expect(scene.view()).toMatchObject({ problem: null, logsProblem: null });
    }
    return requests;
  };
  expect(await cost({ lagEvery: 20 })).toBeLessThan(1.15 * (await cost({})));
});

test("a theft is found though a larger deposit came with it", async () => {
  const scene = await sceneWith({ logRange: 10 });
  scene.chain.send(-2n * LOOT);
  scene.chain.send(LOOT, THIEF);
  await scene.run(2 * MINUTE);
  expect(amountsOf(scene)).toEqual([LOOT]);
});

test("a deposit that a reorganisation takes back is no theft", async () => {
  const { chain, core, run, outflows } = await sceneWith({});
  chain.send(-LOOT);
  await core.chain.refresh(TOKEN.network, PAYER);
  chain.reorganise(1);
  await run(5 * MINUTE);
  expect(outflows()).toEqual([]);
});

test("payments go on being decided after the endpoint has pruned the block that was last read", async () => {
  const scene = await sceneWith({ keepsBlocks: 1000 });
  const old = await scene.sendExact({ intentId: "old" });
  scene.sleep(DAY);
  const fresh = await scene.sendExact({ intentId: "fresh" });
  fresh.take();
  await scene.run(14);
  expect([old.row().state, fresh.row().state, scene.view().problem]).toEqual(["lapsed", "settled", null]);
});

const UNDECIDABLE = {
  "its log is pruned": ({ chain }) => Object.assign(chain.habits, { keepsLogs: 1000 }),
  "its block is pruned": ({ chain }) => Object.assign(chain.habits, { keepsBlocks: 1000 }),
  "its log is never served": ({ chain }) => Object.assign(chain, { fault: "forgetful" }),
  "the endpoint is down": ({ chain }) => Object.assign(chain, { fault: "down" }),
  "the token says nothing of nonces, and its log is pruned"({ chain, reader }) {
    const { state } = reader;
    reader.state = async (payments, ...rest) => ({
      ...(await state(payments, ...rest)),
      used: payments.map(() => null),
    });
    chain.habits.keepsLogs = 1000;
  },
};

test.for(Object.keys(UNDECIDABLE))("a hold costs few requests, and the owner can end it, when %s", async (name) => {
  const scene = await sceneWith({ logRange: 10 });
  const { chain, core, run, total } = scene;
  const payment = await scene.sendExact();
  expect(core.chain.countAsSpent()).toBe(0);
  payment.take();
  scene.sleep(HOUR);
  UNDECIDABLE[name](scene);
  await run(4 * HOUR);
  expect(12 * (await run(2 * HOUR))).toBeLessThan(6000);
  expect([core.chain.undecided(9).length, total().held]).toEqual([1, 10_000n]);

  expect(core.chain.countAsSpent()).toBe(1);
  chain.fault = undefined;
  await run(10 * MINUTE);
  expect([total(), scene.outflows()]).toMatchObject([{ spent: 10_000n, held: 0n }, []]);
  chain.send(LOOT);
  await run(2 * MINUTE);
  expect(amountsOf(scene)).toEqual([LOOT]);
});

test.for([
  ["the chain", undefined, "lapsed"],
  ["the owner", "down", "settled"],
])("an imported hold for nothing is ended by %s, and a theft is still reported", async ([, fault, state]) => {
  const scene = await sceneWith({});
  const { chain, core, run } = scene;
  const source = payfetchReceipt({ usd: 0, outcome: "unknown_settlement", ts: core.now, payer: PAYER });
  const { receipt, payment } = rowsOfReceipt({ ...source, quote: { ...source.quote, network: TOKEN.network } }, true);
  core.ledger.transaction(() => core.ledger.apply(receipt.id, payment));
  chain.fault = fault;
  await run(2 * HOUR);
  core.chain.countAsSpent();
  expect(core.ledger.payments.get(receipt.id).state).toBe(state);

  chain.fault = undefined;
  chain.send(LOOT);
  await run(10 * MINUTE);
  expect(amountsOf(scene)).toEqual([LOOT]);
});

test("an authorization that was cancelled after its expiry, while nobody watched, lapses", async () => {
  const scene = await sceneWith({ logRange: 10 });
  const payment = await scene.sendExact();
  scene.sleep(HOUR);
  scene.chain.cancel(payment);
  scene.sleep(HOUR);
  await scene.run(MINUTE);
  expect(payment.row()).toMatchObject({ state: "lapsed", finding: { kind: "cancelled" } });
});

test.for([
  ["in one go", 0],
  ["a minute apart, while nobody watched", MINUTE],
])("two metered payments to one payee, settled %s with no calldata, are both Purser's own", async ([, apart]) => {
  const scene = await sceneWith({ logRange: 10 });
  scene.hideCalldata();
  const large = await scene.sendMetered({ intentId: "large" });
  const small = await scene.sendMetered({ intentId: "small" }, { maximum: 20_000n });
  small.take(10_000n);
  if (apart) scene.sleep(apart);
  large.take(50_000n);
  if (apart) scene.sleep(HOUR);
  await scene.run(MINUTE);
  expect([scene.total(), scene.outflows()]).toMatchObject([{ spent: MAXIMUM + 20_000n, held: 0n }, []]);
});

test("what a metered payment did not take stays held for the depth in seconds, however fast blocks come", async () => {
  const scene = await sceneWith({ latestOnly: "ignores" });
  (await scene.sendMetered()).take(CHARGE);
  await scene.run(4);
  expect(scene.total().held).toBe(MAXIMUM - CHARGE);
  await scene.run(4);
  expect(scene.total().held).toBe(0n);
});

test("a backend that is far behind lapses nothing", async () => {
  const scene = await sceneWith({});
  const payment = await scene.sendExact();
  const before = scene.chain.height() - 1;
  payment.take();
  scene.sleep(HOUR);
  scene.chain.fault = "forgetful";
  const { state } = scene.reader;
  scene.reader.state = (payments, _block, wallet) => state(payments, before, wallet);
  await scene.run(MINUTE);
  expect(payment.row().state).toBe("sent");
});

test.for([
  ["has", {}],
  ["has not", { keepsState: 128 }],
])("a cursor of ledger format 1 is read on from, where the endpoint %s old state", async ([, habits]) => {
  const scene = await sceneWith(habits);
  const deep = await scene.reader.block(scene.chain.height() - 4);
  const { ledger } = scene.core;
  const cursor = JSON.stringify({ deep, gaps: [[10, 20]], watchedFrom: 5 });
  ledger.transaction(() => ledger.settings.set(`cursor ${TOKEN.network} ${PAYER}`, cursor));
  const payment = await scene.sendExact();
  payment.take();
  scene.chain.send(LOOT, PAYEE);
  scene.sleep(HOUR);
  scene.restart();
  await scene.run(MINUTE);
  expect([payment.row().state, amountsOf(scene), scene.view().unread]).toEqual([
    "settled",
    [LOOT],
    { fromBlock: 10, toBlock: 20 },
  ]);
});
