import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { CALLERS } from "../rig/callers.js";
import { needs } from "../rig/needs.js";
import { createOwner, openSocket } from "../rig/owner.js";
import { buildRelease } from "../rig/release.js";
import { startSeller } from "../rig/seller.js";
import { perFile } from "./fixtures.js";
import { abandon, as, test as base, postJson, REPLAYED, serveOnSmallDisk, until, usdc } from "./purchases.js";
import { formatOf, hashAt, survey } from "./stored.js";

const LARGE = randomBytes(1_000_000).toString("hex");
const HOLDS = {
  "/hold/headers": { headers: { authorization: "Bearer a", "X-Tenant": "north" } },
  "/hold/json": postJson('{ "port": "Brest",  "days": 1.0 }', { "User-Agent": "tides/1" }),
};
const UNCOLLECTED = {
  "/uncollected/small": as("a"),
  "/uncollected/large": as("a", { intentId: "large" }),
};

const problemsOf = async (owner) =>
  (await owner.cli(["status", "--json"]))
    .json()
    .problems.map(({ message }) => message)
    .join("\n");

const upgraded = (owner) => until(async () => !/upgrading/i.test(await problemsOf(owner)));

const test = base.extend({
  release: perFile(buildRelease, (release) => release.remove()),

  /** A data directory with one of everything that 0.1.0 stores, surveyed before and after this version opens it. */
  used: [
    async ({ rig, release }, use) => {
      const owner = await createOwner(rig.chain, { policy: { approval: { mode: "queue" } } });
      const seller = await startSeller(rig.chain, {
        serve: ({ url, send }) => (url.endsWith("/large") ? send(LARGE) : send(`goods at ${url}`)),
      });
      try {
        const { url } = seller;
        const old = await CALLERS.MCP(owner, { args: [release.relay] });
        const oldCli = (args) => release.cli(owner, args);
        await old.buy(`${rig.shop.url}/free`);
        await old.buy(`${url}/settled`, { reason: "For the summary" });
        await old.buy(`${url}/intent`, as("a", { intentId: "used" }));
        await old.buy(`${url}/too-dear`, { maxAmountUsd: 0.001 });
        await oldCli(["pause"]);
        await old.buy(`${url}/paused`);
        await oldCli(["resume"]);
        await old.buy(`${rig.shop.url}/forecast`, as("a"));
        for (const [path, request] of Object.entries(UNCOLLECTED))
          await abandon({ caller: old, seller, url: url + path }, request);
        const sell = seller.onPaid;
        seller.onPaid = ({ response }) => response.writeHead(500).end();
        for (const [path, request] of Object.entries(HOLDS)) await old.buy(url + path, request);
        seller.onPaid = sell;
        await until(async () => (await old.status()).day.spentUsd === 0.04);
        await old.close();
        const before = await survey(oldCli, ["--all"]);
        await oldCli(["stop"]);
        const format = formatOf(owner);

        await upgraded(owner);
        const after = await survey(owner.cli, ["--all"]);
        await use({ owner, seller, url, format, before, after, caller: await CALLERS.MCP(owner) });
      } finally {
        seller.stop();
        await owner.close();
      }
    },
    { scope: "file" },
  ],

  /** A ledger of 0.1.0 that takes a while to upgrade. `copyTo` gives it to an owner. */
  long: [
    async ({ rig, release }, use) => {
      // With no wallet, since a ledger that has had one takes no other owner's key.
      const source = await createOwner(rig.chain, { key: null });
      try {
        await release.seedHistory(source, 8000);
        const before = await survey((args) => release.cli(source, args), ["--json"]);
        await release.cli(source, ["stop"]);
        const copyTo = (owner) => {
          mkdirSync(owner.file("private"), { mode: 0o700 });
          for (const name of ["private/ledger.db", "private/ledger.head"])
            copyFileSync(source.file(name), owner.file(name));
          return owner;
        };
        await use({ before, copyTo });
      } finally {
        await source.close();
      }
    },
    { scope: "file" },
  ],
});

// These share one data directory, and each uses purchases of its own in it.
describe("a data directory that 0.1.0 wrote", () => {
  const noncesFor = (seller, path) =>
    seller.requests
      .filter(({ url, headers }) => url === path && headers["payment-signature"])
      .map(
        ({ headers }) => JSON.parse(Buffer.from(headers["payment-signature"], "base64")).payload.authorization.nonce,
      );

  test("is brought to format 2", ({ used: { owner, format }, expect }) => {
    expect([format, formatOf(owner), existsSync(owner.file("private/ledger.db.next"))]).toEqual([1, 3, false]);
  });

  test("shows the same receipts and totals", ({ used: { before, after }, expect }) => {
    expect(before.receipts.map(({ outcome, denyCode }) => denyCode ?? outcome)).toEqual(
      expect.arrayContaining([
        "free",
        "paid_delivered",
        "per_call_cap_exceeded",
        "paused",
        "approval_queued",
        "unknown_settlement",
      ]),
    );
    expect(before.money).toMatchObject({ day: { spentUsd: 0.04, heldUsd: 0.02 }, waitingApprovals: 1, paused: false });
    expect(after.receipts).toMatchObject(before.receipts);
    expect(after.money).toMatchObject(before.money);
  });

  test("keeps the head that the owner may have noted, and agrees with the chain", async ({ used, expect }) => {
    const { owner, before, after } = used;
    expect([before.ok, after.ok, hashAt(owner, before.head)]).toEqual([true, true, before.head.hash]);
    expect((await owner.cli(["verify", "--chain", "--json"])).json()).toMatchObject({ ok: true, chain: { ok: true } });
  });

  test.for(Object.keys(HOLDS))(
    "sends the authorization of %s again, and only for its own user",
    async (path, { used: { seller, caller, url }, expect }) => {
      const request = HOLDS[path];
      const other = { ...request, headers: { ...request.headers, authorization: "Bearer b" } };
      for (const one of [other, request]) expect((await caller.buy(url + path, one)).body).toBe(`goods at ${path}`);
      const [held, ...later] = noncesFor(seller, path);
      expect(later.map((nonce) => nonce === held)).toEqual([false, true]);
    },
  );

  test("still has its approval waiting, which can be approved and paid", async ({ rig, used, expect }) => {
    const { owner, caller, before } = used;
    const buy = () => caller.buy(`${rig.shop.url}/forecast`, as("a"));
    const { approvalId } = before.receipts.find(({ outcome }) => outcome === "approval_queued").approval;
    const paid = await owner.paid();
    expect(await buy()).toMatchObject({ outcome: "approval_queued", approvalId });
    expect((await (await owner.tray()).approve()).id).toBe(approvalId);
    expect([(await buy()).outcome, (await owner.paid()) - paid]).toEqual(["paid_delivered", usdc(0.25)]);
  });

  test("does not pay a used intentId again", async ({ used: { seller, caller, url }, expect }) => {
    const repeat = await caller.buy(`${url}/intent`, as("a", { intentId: "used" }));
    expect(repeat).toMatchObject({ denyCode: "duplicate_intent", charged: "no" });
    expect(noncesFor(seller, "/intent")).toHaveLength(1);
  });

  test.for(Object.keys(UNCOLLECTED))(
    "hands over %s without paying again",
    async (path, { used: { seller, caller, url }, expect }) => {
      const goods = path.endsWith("/large") ? LARGE : `goods at ${path}`;
      const { body = "", bytes: _, ...result } = await caller.buy(url + path, UNCOLLECTED[path]);
      expect([hash("sha256", body), noncesFor(seller, path).length]).toEqual([hash("sha256", goods), 1]);
      expect(result).toMatchObject({ outcome: "paid_delivered", status: 200, ...REPLAYED });
      expect(await caller.read(result.receiptId, { limit: 10 })).toMatchObject({ body: goods.slice(0, 10) });
    },
  );

  test("verifies once its old payments have moved on", async ({ used: { owner, caller }, expect }) => {
    await until(async () => (await caller.status()).holds.length === 0);
    expect((await owner.cli(["verify", "--chain", "--json"])).json()).toMatchObject({ ok: true, chain: { open: 0 } });
  });
});

test("a backup that 0.1.0 made restores", async ({ rig, release, newOwner, expect }) => {
  const old = await newOwner();
  await release.cli(old, ["fetch", `${rig.shop.url}/item?usd=0.01`]);
  await release.cli(old, ["backup", "old.db"]);
  const restored = await newOwner({ key: old.key, funds: 0 });
  expect((await restored.cli(["restore", `${old.home}/old.db`, "--yes"])).stderr).toBe("");
  await upgraded(restored);
  const { ok, money, receipts } = await survey(restored.cli, ["--json"]);
  expect({ ok, paused: money.paused, receipts: receipts.length }).toEqual({ ok: true, paused: true, receipts: 1 });
});

describe.concurrent("upgrading a long ledger", () => {
  async function expectUpgraded({ owner, long: { before }, rig, expect }) {
    await upgraded(owner);
    const after = await survey(owner.cli, ["--json"]);
    expect(after).toMatchObject({ ok: true, receipts: before.receipts, money: { totals: before.money.totals } });
    expect([after.money.total, hashAt(owner, before.head)]).toMatchObject([before.money.total, before.head.hash]);
    expect((await (await CALLERS.MCP(owner)).buy(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
    expect([formatOf(owner), existsSync(owner.file("private/ledger.db.next"))]).toEqual([3, false]);
  }

  test("shows in `purser status` while it runs, and answers a command that it overtakes", async ({
    rig,
    long,
    newOwner,
    expect,
  }) => {
    needs("unix");
    const owner = long.copyTo(await newOwner());
    // This command starts the core, so it is the first to be answered.
    const problems = problemsOf(owner);
    const logFile = owner.file("private/core.log");
    const logs = (words) => until(() => existsSync(logFile) && words.exec(readFileSync(logFile, "utf8")));
    // An upgrade shows only after a second, which a fast machine would not need.
    const pid = Number((await logs(/Upgrading the ledger: process (\d+)/))[1]);
    process.kill(pid, "SIGSTOP");
    await sleep(1000);
    process.kill(pid, "SIGCONT");
    await until(() => existsSync(owner.file("private/tray.sock")));
    const secret = readFileSync(owner.file("private/tray.secret"), "utf8");
    const slow = await openSocket(owner.file("private/tray.sock"), { channel: "cli", secret });
    expect(await problems).toMatch(/upgrading/i);
    await logs(/The ledger is upgraded/);
    const hungUp = slow.socket.destroyed || once(slow.socket, "close");
    expect(await Promise.race([slow.call("status", { testOnly: false }), hungUp])).toHaveProperty("problems");
    slow.close();
    await expectUpgraded({ owner, long, rig, expect });
  });

  test("survives SIGKILL as it starts, along the way and as it ends", async ({ rig, long, newOwner, expect }) => {
    const owner = long.copyTo(await newOwner());
    const stat = (name) => statSync(owner.file("private", name), { throwIfNoEntry: false });
    const old = stat("ledger.db");
    const isReplaced = () => stat("ledger.db").ino !== old.ino;
    let interrupted = 0;
    for (const share of [0, 0.2, 0.5, Infinity]) {
      const leftOver = stat("ledger.db.next");
      const core = owner.spawn(["serve"]);
      const exit = once(core, "exit");
      await until(() => {
        const next = stat("ledger.db.next");
        return isReplaced() || (next && next.mtimeMs !== leftOver?.mtimeMs && next.size >= share * old.size);
      });
      core.kill("SIGKILL");
      expect(await exit).toEqual([null, "SIGKILL"]);
      if (isReplaced()) break;
      interrupted++;
    }
    expect(interrupted).toBeGreaterThan(0);
    await expectUpgraded({ owner, long, rig, expect });
  });

  test("on a full disk says so, harms nothing, and works once there is room", async ({
    rig,
    release,
    long,
    newOwner,
    expect,
  }) => {
    const owner = long.copyTo(await newOwner());
    const core = await serveOnSmallDisk(owner);
    let problems;
    await until(async () => {
      problems = await problemsOf(owner);
      return /disk is full/.test(problems) || !/upgrading/i.test(problems);
    });
    expect(problems).toMatch(/disk is full/);
    const caller = await CALLERS.MCP(owner);
    expect(await caller.buy(`${rig.shop.url}/tides`)).toMatchObject({ denyCode: "ledger_unavailable", charged: "no" });
    await caller.close();
    core.kill("SIGKILL");
    await once(core, "exit");

    expect((await release.cli(owner, ["verify", "--json"])).json().ok).toBe(true);
    await release.cli(owner, ["stop"]);
    expect([formatOf(owner), hashAt(owner, long.before.head)]).toEqual([1, long.before.head.hash]);
    await expectUpgraded({ owner, long, rig, expect });
  });
});
