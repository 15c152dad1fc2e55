import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reservesView } from "../../src-core/api/views/reserve-view.ts";
import { pack, unpack } from "../../src-core/ledger/pack.ts";
import { verifyLedger } from "../../src-core/ledger/verify.ts";
import { retire } from "../../src-core/wallet/retirements.ts";
import { PAYER } from "./in-memory-core.js";
import { CENT, createReserveCore, HOME, RESERVE } from "./reserve-core.js";

const DAY = 86_400_000;
const MIDNIGHT = Date.UTC(2027, 0, 2);
const NEVER = new Promise(() => {});

function setUp(cents = 1000, policy = {}, terms = {}) {
  const core = createReserveCore(policy);
  core.addReserve(cents, terms);
  core.pay = (changes) => core.await(core.buy({ caller: "program", ...changes }));
  core.drawn = () => core.token.moves.filter(({ to }) => to === PAYER).map(({ amount }) => Number(amount / CENT));
  core.states = () => core.ledger.reserves.transfers().map(({ state }) => state);
  core.warnings = () => reservesView(core).warnings.map(({ code }) => code);
  return core;
}

test("twenty payments that wait share one draw, which is on disk before it leaves", async () => {
  const core = setUp();
  const atHandover = [];
  core.relay = (authorization) => atHandover.push(core.states()) && void core.token.send(authorization);
  const outcomes = await core.await(Promise.all(Array.from({ length: 20 }, () => core.buy({ caller: "program" }))));
  expect(new Set(outcomes)).toEqual(new Set(["paid_delivered"]));
  expect({ drawn: core.drawn(), atHandover }).toEqual({ drawn: [50], atHandover: [["sent"]] });
});

test.each([
  ["the policy refuses", { caps: { perCallUsd: 0.001 } }, {}, "per_call_cap_exceeded"],
  ["is only quoted", {}, { mode: "quote" }, "dry_run"],
  ["the draw would not cover", {}, { amount: "510000" }, "insufficient_funds"],
  ["the wallet covers", {}, { wallet: CENT }, "paid_delivered"],
])(
  "nothing is drawn for a payment that %s",
  async (_, policy, { amount = "10000", wallet = 0n, mode = "pay" }, outcome) => {
    const core = setUp(1000, policy);
    [core.offer.amount, core.token.balances[PAYER]] = [amount, wallet];
    expect(await core.pay({ mode })).toBe(outcome);
    expect(core.handed).toEqual([]);
  },
);

test("a draw's transaction is named, although the node that was asked about it was behind the newest block", async () => {
  const core = setUp();
  const { reserve: rail } = core.reserving.deps.railOn();
  const { read } = rail;
  let landedIn;
  core.relay = (authorization) => {
    landedIn ??= core.token.seconds();
    core.clock.after(2000, () => core.token.send(authorization));
  };
  rail.read = async (...question) => ({ ...(await read(...question)), block: core.token.seconds() + 1 });
  rail.find = async (_, [from, to]) =>
    from <= landedIn && landedIn <= to ? { finding: { txHash: "0x01" } } : undefined;
  await core.pay();
  await core.pass(30);
  expect(core.ledger.reserves.transfers()).toMatchObject([{ state: "settled", finding: { txHash: "0x01" } }]);
});

test("with no relayer picked, a quote does not count on the reserve", async () => {
  const core = setUp();
  core.reserving.deps.hasRelayer = () => false;
  expect(await core.pay({ mode: "quote" })).toBe("insufficient_funds");
  expect(core.warnings()).toEqual(["reserve_no_relayer"]);
});

test("a reserve that is emptied from elsewhere is not offered again once the alarm has been seen", async () => {
  const core = setUp();
  core.token.balances[RESERVE] = 0n;
  await core.reserving.read();
  core.ledger.append({ kind: "outflow", id: "elsewhere", ts: core.now, from: PAYER });
  core.ledger.markOutflowsSeen();
  await core.pass(3);
  expect(reservesView(core)).toMatchObject({ address: null, past: [{ state: "emptied" }] });
});

test("a payment that needs the owner draws only once it is approved", async () => {
  const core = setUp(1000, { approval: { thresholdUsd: 0 } });
  await core.pay();
  expect({ waiting: core.approvals.waiting().length, drawn: core.drawn() }).toEqual({ waiting: 1, drawn: [] });
  core.answer("approve");
  expect(await core.pay()).toBe("paid_delivered");
  expect(core.drawn()).toEqual([50]);
});

test("a nearly empty reserve is used up by the smaller sizes, and stays open", async () => {
  const core = setUp(26);
  core.offer.amount = String(25n * CENT);
  await core.pay();
  core.now += DAY;
  core.offer.amount = String(CENT);
  await core.pay();
  await core.pass(10);
  expect(core.drawn()).toEqual([25, 1]);
  expect(reservesView(core).reserve).toMatchObject({ state: "open", balanceUsd: 0 });
});

test("in a day's last seconds a payment waits for the next day's draw", async () => {
  const core = setUp();
  core.now = MIDNIGHT - 5000;
  expect(await core.pay()).toBe("paid_delivered");
  expect(core.handed.map(({ validAfter }) => Number(validAfter))).toEqual([MIDNIGHT / 1000 - 1]);
});

test.each([
  ["lands in the day's last second", 500, ["settled"]],
  ["is too late", -500, ["lapsed", "settled"]],
])("across midnight there is one draw when the first %s", async (_, msBefore, states) => {
  const core = setUp();
  core.now = MIDNIGHT - 20_000;
  core.relay = (authorization) => {
    core.clock.after(Math.max(0, MIDNIGHT - msBefore - core.now), () => core.token.send(authorization));
    return core.now < MIDNIGHT ? NEVER : undefined;
  };
  expect(await core.pay()).toBe("paid_delivered");
  await core.pass(60);
  expect({ drawn: core.drawn(), states: core.states() }).toEqual({ drawn: [50], states });
});

test.each([-4, 4])("a clock that is %i minutes out at midnight draws the chain's day", async (minutes) => {
  const core = setUp();
  [core.now, core.clockError] = [MIDNIGHT - minutes * 30_000, minutes * 60_000];
  core.invoiceHeaders = () => ({ date: new Date(core.now).toUTCString() });
  core.start();
  expect(await core.pay()).toBe("paid_delivered");
  expect({ drawn: core.drawn(), handed: core.handed.length }).toEqual({ drawn: [50], handed: 1 });
});

test("a clock that is set a day ahead brings no second draw", async () => {
  const core = setUp();
  core.offer.amount = String(50n * CENT);
  await core.pay();
  core.clockError = DAY;
  expect(await core.pay()).not.toBe("paid_delivered");
  expect(core.handed).toHaveLength(1);
});

test("a relayer that sends the draw and never answers delays nothing", async () => {
  const core = setUp();
  core.relay = (authorization) => core.token.send(authorization) && NEVER;
  expect(await core.pay()).toBe("paid_delivered");
  await core.pass(10);
  expect({ drawn: core.drawn(), states: core.states() }).toEqual({ drawn: [50], states: ["settled"] });
});

test("a draw that a relayer sits on is refused in time, and is today's one draw when it lands after a restart", async () => {
  const core = setUp();
  core.relay = () => NEVER;
  expect(await core.pay()).toBe("reserve_unavailable");
  expect(core.warnings()).toEqual(["reserve_unavailable"]);
  core.start();
  await core.pass(60);
  expect(core.handed).toHaveLength(1);
  core.token.send(core.handed[0]);
  expect(await core.pay()).toBe("paid_delivered");
  await core.pass(10);
  expect({ drawn: core.drawn(), states: core.states() }).toEqual({ drawn: [50], states: ["settled"] });
});

test.each([
  ["before it is deep", 2],
  ["after it was deep", 20],
])("a draw that a reorganisation undoes %s is taken again, once", async (_, seconds) => {
  const core = setUp();
  await core.pay();
  await core.pass(seconds);
  core.token.undo();
  await core.chain.refresh();
  expect(await core.pay()).toBe("paid_delivered");
  await core.pass(20);
  expect({ drawn: core.drawn(), states: core.states() }).toEqual({ drawn: [50], states: ["settled"] });
  expect(reservesView(core).reserve).toMatchObject({ balanceUsd: 9.5, drawnToday: true });
});

test("a refusal says until when today's draw is gone", async () => {
  const core = setUp();
  core.takeDraw();
  core.token.balances[PAYER] = 0n;
  const { receipt, retryAt } = await core.await(core.call());
  expect(receipt.denyCode).toBe("insufficient_funds");
  expect(Math.floor(retryAt / 1000)).toBe(MIDNIGHT / 1000);
});

test("the brake empties the reserve though a draw gets in first and the core restarts", async () => {
  const core = setUp(1030);
  const send = core.relay;
  core.relay = () => ({ problem: "It is down." });
  await core.await(core.reserving.sendHome(core.ledger.reserves.open()));
  core.takeDraw();
  core.relay = send;
  core.start();
  await core.pass(30);
  expect([RESERVE, HOME].map(core.token.of)).toEqual([0n, 980n * CENT]);
  const settled = core.ledger.reserves.transfers().filter(({ state }) => state === "settled");
  expect(settled.reduce((all, { amountAtomic }) => all + BigInt(amountAtomic), 0n)).toBe(980n * CENT);
  expect(reservesView(core)).toMatchObject({ address: null, reserve: null, warnings: [] });
});

test("a deposit to an emptied reserve is never drawn on, and the owner is told", async () => {
  const core = setUp(1);
  await core.await(core.reserving.sendHome(core.ledger.reserves.open()));
  await core.pass(15);
  core.token.balances[RESERVE] = 400n * CENT;
  await core.reserving.read();
  expect(await core.pay()).toBe("insufficient_funds");
  expect(core.warnings()).toEqual(["reserve_revived"]);
  await core.await(core.reserving.sendHome(core.ledger.reserves.get(RESERVE)));
  await core.pass(15);
  expect(core.token.of(HOME)).toBe(401n * CENT);
});

test.each([
  ["goes home", HOME, { home: 1000n * CENT, warnings: [], watched: [] }],
  [
    "with no home is watched, and the owner is told",
    null,
    { home: 0n, warnings: ["reserve_exposed"], watched: [PAYER] },
  ],
])("a reserve whose wallet is switched %s", async (_, home, expected) => {
  const core = setUp(1000, {}, home ? {} : { home, brakeAtomic: [] });
  core.ledger.transaction(() => core.ledger.settings.set("ownWallet", `0x${"dd".repeat(20)}`));
  await core.pass(30);
  const watched = core.reserving.watched(core.offer.network);
  expect({ home: core.token.of(HOME), warnings: core.warnings(), watched }).toEqual(expected);
  expect(reservesView(core).address).toBe(null);
});

test("replacing the wallet leaves the alarm ringing until the reserve is home", async () => {
  const core = setUp();
  const [{ ledger, relay }, folder] = [core, mkdtempSync(join(tmpdir(), "purser-retired-"))];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  core.relay = () => ({ problem: "It is down." });
  ledger.append({ kind: "outflow", id: "theft", ts: core.now, from: PAYER });
  await retire(
    ledger,
    folder,
    { retired: PAYER, successor: `0x${"dd".repeat(20)}`, keptIn: "file", successorIn: "file" },
    () => {},
  );
  await core.pass(30);
  const standing = () => ({ rings: ledger.hasUnseenOutflow(), watched: core.reserving.watched(core.offer.network) });
  expect(standing()).toEqual({ rings: true, watched: [PAYER] });
  core.relay = relay;
  await core.pass(30);
  expect(standing()).toEqual({ rings: false, watched: [] });
  expect(core.token.of(HOME)).toBe(1000n * CENT);
});

test("verify finds a reserve whose address was edited", () => {
  const { ledger } = setUp();
  const body = unpack(ledger.sql.value("SELECT body FROM records WHERE seq = 1"));
  expect(verifyLedger(ledger.sql.db, ledger.head).ok).toBe(true);
  ledger.sql.run("UPDATE records SET body = ? WHERE seq = 1", pack(body.replace(RESERVE, HOME)));
  expect(verifyLedger(ledger.sql.db, ledger.head).fault).toMatchObject({ kind: "edited", seq: 1 });
});

test("the owner is warned a month before the draws run out, and agents are told once they have", async () => {
  const core = setUp();
  const after = async (days) => {
    core.now += days * DAY;
    await core.reserving.read();
    return core.warnings();
  };
  expect([await after(68), await after(1)]).toEqual([[], ["reserve_running_out"]]);
  await after(31);
  expect((await core.await(core.call())).next).toMatch(/draws have run out/);
});
