import { describe, expect, test } from "vitest";
import { createCore } from "./in-memory-core.js";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const YEAR = 365 * DAY;
const PAID = "paid_delivered";

/** `core.now` is the true time. The chain's newest block is `lag` older, and is read only when the core asks. */
function coreWith({ clockError = 0, lag = 0, merchantError = 0, policy, offer } = {}) {
  const core = Object.assign(createCore(policy, offer), { clockError, lag, isDown: false, reads: 0 });
  let view = null;
  core.invoiceHeaders = () =>
    merchantError === null ? {} : { date: new Date(core.now + merchantError).toUTCString() };
  core.chain = {
    view: () => view,
    async refresh() {
      core.reads++;
      const head = core.isDown ? (view?.head ?? null) : { timestamp: Math.floor((core.now - core.lag) / SECOND) };
      const balances = new Map([[core.offer.asset, { balance: null }]]);
      view = { at: core.now + core.clockError, problem: core.isDown ? "is down" : null, head, balances };
      return true;
    },
  };
  let count = 0;
  core.buyAnother = () => core.buy({ url: `https://shop.example/${count++}` });
  /** How long the last signature can be spent from now, by the true time. */
  core.lifeLeft = () => Number(core.signed.at(-1).validBefore) - core.now / SECOND;
  return core;
}

describe("before signing", () => {
  test.for([
    ["90 s behind", { clockError: -90 * SECOND }],
    ["9 minutes behind, with a merchant that gives no time", { clockError: -9 * MINUTE, merchantError: null }],
    ["90 s ahead", { clockError: 90 * SECOND }],
    ["9 minutes ahead", { clockError: 9 * MINUTE }],
    ["right, and the endpoint lags 5 minutes", { lag: 5 * MINUTE }],
    ["right, and the chain has been idle for a week", { lag: 7 * DAY }],
    ["right, the endpoint lags an hour, and the merchant gives no time", { lag: HOUR, merchantError: null }],
    ["right, and the merchant's is 25 s ahead", { merchantError: 25 * SECOND }],
    ["right, and the merchant's is a year behind", { merchantError: -YEAR }],
    ["right, the endpoint lags, and the merchant's is an hour ahead", { lag: MINUTE, merchantError: HOUR }],
  ])("with a clock that is %s, a signature lives as long as the invoice allows", async ([, world]) => {
    const core = coreWith({ ...world, offer: { maxTimeoutSeconds: 60 } });
    expect([await core.buy(), core.lifeLeft()]).toEqual([PAID, 60]);
    expect(Number(core.signed[0].validAfter) * SECOND).toBeLessThan(core.now - core.lag);
  });

  test.for([
    ["365 days ahead", { clockError: YEAR }],
    ["365 days ahead", { clockError: YEAR, merchantError: null }],
    ["365 days ahead", { clockError: YEAR, merchantError: YEAR }],
    ["372 days ahead", { clockError: YEAR, lag: 7 * DAY }],
    ["3 hours ahead", { clockError: 3 * HOUR }],
    ["11 minutes behind", { clockError: -11 * MINUTE }],
    ["365 days behind", { clockError: -YEAR, merchantError: null }],
  ])("a clock that is %s is named, and signs nothing until it is put right (%#)", async ([words, world]) => {
    const core = coreWith(world);
    const { receipt, charged, next } = await core.call();
    expect([receipt.denyCode, charged, core.signed]).toEqual(["clock_wrong", "no", []]);
    expect(next).toContain(`clock is ${words}`);
    core.clockError = 0;
    expect([await core.buy(), core.lifeLeft(), core.ledger.today()]).toEqual([PAID, 300, "2027-01-01"]);
  });

  test("the chain is read once for many payments, and again when the clock jumps", async () => {
    const core = coreWith();
    for (let count = 0; count < 5; count++) {
      core.now += MINUTE;
      await core.buyAnother();
    }
    expect([core.signed.length, core.reads]).toEqual([5, 1]);
    core.clockError = YEAR;
    expect([await core.buyAnother(), core.signed.length]).toEqual(["clock_wrong", 5]);
    core.clockError = -2 * MINUTE;
    expect([await core.buyAnother(), core.lifeLeft()]).toEqual([PAID, 300]);
  });

  test("a sleep is not taken for a wrong clock", async () => {
    const core = coreWith({ merchantError: null });
    await core.buyAnother();
    // The clock and the chain move on, and the monotonic clock does not.
    Object.assign(core, { clockError: 3 * DAY, lag: -3 * DAY });
    expect([await core.buyAnother(), core.lifeLeft()]).toEqual([PAID, 300 + (3 * DAY) / SECOND]);
  });

  test("a chain that cannot be read stops no payment, and the last correction stands", async () => {
    const [unread, corrected] = [coreWith(), coreWith({ clockError: -90 * SECOND })];
    await corrected.buyAnother();
    for (const core of [unread, corrected]) {
      Object.assign(core, { isDown: true, now: core.now + 2 * DAY });
      await core.chain.refresh();
      expect([await core.buyAnother(), core.lifeLeft()]).toEqual([PAID, 300]);
    }
    unread.clockError = YEAR;
    expect(await unread.buyAnother()).toBe("clock_wrong");
  });

  test.for([-90 * SECOND, 90 * SECOND])(
    "with a clock that is off by %i ms, an authorization is sent again only while the chain would take it",
    async (clockError) => {
      const core = coreWith({ clockError, offer: { maxTimeoutSeconds: 60 } });
      await core.payInVain();
      core.now += 50 * SECOND;
      await core.payInVain();
      core.now += 5 * SECOND;
      const { receipt, retryAt } = await core.call();
      expect([receipt.denyCode, core.signed.map(({ nonce }) => nonce)]).toEqual([
        "authorization_expiring",
        Array(2).fill(core.signed[0].nonce),
      ]);
      expect(retryAt - receipt.ts).toBeLessThan(MINUTE);
    },
  );
});

describe("a ledger that a wrong clock has written to", () => {
  /** With no chain to read and no merchant's time, nothing shows that the clock is a year ahead. */
  async function misdated(policy, write = (core) => core.buyAnother(), offer = undefined) {
    const core = Object.assign(coreWith({ clockError: YEAR, merchantError: null, policy, offer }), { isDown: true });
    await write(core);
    return Object.assign(core, { clockError: 0, isDown: false });
  }

  test.for([
    ["day", "dailyUsd"],
    ["host", "perHostDailyUsd"],
  ])("returns to today, where what it spent still counts (%s)", async ([scope, cap]) => {
    const core = await misdated({ caps: { [cap]: 0.02 } });
    const spendAll = async () => [await core.buyAnother(), await core.buyAnother(), await core.buyAnother()];
    const over = `budget_exhausted:${scope}`;
    expect([await spendAll(), core.ledger.today()]).toEqual([[PAID, over, over], "2027-01-01"]);
    core.now += DAY;
    expect(await spendAll()).toEqual([PAID, PAID, over]);
  });

  test("does not charge today for what it spent on the days in between", async () => {
    const core = Object.assign(await misdated({ caps: { dailyUsd: 0.02 } }), { isDown: true });
    expect([await core.buyAnother(), await core.buyAnother()]).toEqual([PAID, "budget_exhausted:day"]);
    Object.assign(core, { isDown: false, now: core.now + 3 * DAY });
    await core.purchases.time.refresh(core.offer.network, core.signed[0].from.toLowerCase());
    expect([await core.buyAnother(), core.ledger.today()]).toEqual([PAID, "2027-01-04"]);
  });

  test("counts a payment from the future in a window for one span", async () => {
    const core = await misdated({ caps: { windows: [{ usd: 0.01, span: "2h" }] } });
    expect(await core.buyAnother()).toBe("budget_exhausted:window");
    core.now += 2 * HOUR;
    expect([await core.buyAnother(), await core.buyAnother()]).toEqual([PAID, "budget_exhausted:window"]);
    core.now += 30 * DAY;
    expect(await core.buyAnother()).toBe(PAID);
    Object.assign(core, { clockError: -5 * DAY, isDown: true });
    expect(await core.buyAnother()).toBe("budget_exhausted:window");
  });

  test.for([
    ["can be read", {}],
    ["cannot be read", { isDown: true }],
    ["is stuck at that very time", { lag: 5 * DAY }],
  ])("refills nothing for a clock that is set back, when the chain %s", async ([, chain]) => {
    for (const caps of [{ dailyUsd: 0.01 }, { windows: [{ usd: 0.01, span: "2h" }] }]) {
      const core = coreWith({ policy: { caps }, merchantError: null });
      await core.buyAnother();
      Object.assign(core, { clockError: -5 * DAY, ...chain });
      expect(await core.buyAnother()).toMatch(/^budget_exhausted/);
      Object.assign(core, { clockError: 0, lag: 0 });
      expect(await core.buyAnother()).toMatch(/^budget_exhausted/);
    }
  });

  test("asks the owner before paying again what a signature for next year may yet pay", async () => {
    const pause = { status: 429, headers: { "retry-after": "30" } };
    const core = await misdated({}, (core) => core.payInVain({}, pause));
    expect([await core.buy(), core.signed.length]).toEqual(["approval_pending", 1]);
    core.answer("approve");
    expect([await core.buy(), core.lifeLeft()]).toEqual([PAID, 300]);
  });

  test("still raises the alarm after the owner has seen an outflow that is dated next year", () => {
    const { ledger, now, offer } = coreWith();
    const outflow = (ts) => ledger.append({ kind: "outflow", id: String(ts), ts, network: offer.network });
    outflow(now + YEAR);
    ledger.markOutflowsSeen();
    expect(ledger.hasUnseenOutflow()).toBe(false);
    outflow(now);
    expect(ledger.hasUnseenOutflow()).toBe(true);
  });

  test("keeps no pause, denial or approval until next year", async () => {
    const paused = coreWith({ merchantError: null });
    paused.onPaid = () => {
      paused.clockError = YEAR;
      return { status: 429, headers: { "retry-after": "30" } };
    };
    await paused.buy();
    Object.assign(paused, { clockError: 0, onPaid: () => ({ status: 200, headers: {} }) });
    expect(await paused.buy()).toBe(PAID);

    for (const verdict of ["deny", "approve"]) {
      const core = await misdated({}, (core) => core.buy().then(() => core.answer(verdict)), { amount: "250000" });
      core.purchases.tidy();
      expect(await core.buy()).toBe("approval_pending");
    }
  });
});
