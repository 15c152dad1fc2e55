import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe } from "vitest";
import { pack, unpack } from "../../src-core/ledger/pack.ts";
import { seedHistory } from "../rig/history.js";
import { needs } from "../rig/needs.js";
import { CLI } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

function tamper(owner, sql) {
  const db = new Database(owner.file("private/ledger.db"));
  db.function("edit", (packed, from, to) => pack(unpack(packed).replace(from, to)));
  db.exec(sql);
  db.close();
}

describe.concurrent("purser verify", () => {
  const TAMPERINGS = {
    "an edit": [
      "UPDATE records SET body = edit(body, 'https://', 'https://other.') WHERE seq = 6",
      { kind: "edited", seq: 6 },
    ],
    "a removal": ["DELETE FROM records WHERE seq = 7", { kind: "removed", seq: 7 }],
    "a reordering": [
      "UPDATE records SET seq = 0 WHERE seq = 4; UPDATE records SET seq = 4 WHERE seq = 5; UPDATE records SET seq = 5 WHERE seq = 0",
      { kind: "reordered", seq: 4 },
    ],
    "a cut tail": ["DELETE FROM records WHERE seq > 15", { kind: "cut", seq: 16 }],
    "an edited payment": [
      `UPDATE closed_payments SET body = edit(body, '"chargedMicroUsd":"', '"chargedMicroUsd":"1') WHERE rowid = 2`,
      { kind: "payment" },
    ],
    "a payment hidden from the budgets": [
      "UPDATE closed_payments SET counted = 0 WHERE rowid = 2",
      { kind: "payment" },
    ],
    "a receipt hidden from the lists": ["DELETE FROM receipts WHERE seq = 6", { kind: "edited", seq: 6 }],
    "bytes that are no record": ["UPDATE records SET body = x'ffff' WHERE seq = 6", { kind: "edited", seq: 6 }],
    "an edited sum of the dashboard's": ["UPDATE sums SET test_micro_usd = test_micro_usd + 1", { kind: "tally" }],
    "an edited total": ["UPDATE tallies SET value = '0' WHERE key = 'test spent total'", { kind: "tally" }],
  };

  test.for(Object.keys(TAMPERINGS))(
    "names %s while the core runs, and after it restarts",
    async (name, { newOwner, expect }) => {
      const [sql, fault] = TAMPERINGS[name];
      const owner = await newOwner({ key: null });
      await seedHistory(owner.dataDir, 10);
      expect((await owner.cli(["verify", "--json"])).json()).toMatchObject({ ok: true, records: 21 });
      tamper(owner, sql);
      for (const _ of ["running", "restarted"]) {
        const verified = await owner.cli(["verify", "--json"]);
        expect([verified.code, verified.json()]).toMatchObject([1, { ok: false, fault }]);
        await owner.cli(["stop"]);
      }
    },
  );

  test("--chain finds a settlement that the chain does not have", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    await seedHistory(owner.dataDir, 1, { payer: owner.address.toLowerCase(), block: 1 });
    const { ok, fault, chain } = (await owner.cli(["verify", "--chain", "--json"])).json();
    expect([ok, fault, chain.differences.join("\n")]).toEqual([
      false,
      null,
      expect.stringContaining("is settled in the ledger"),
    ]);
  });
});

describe.concurrent("a ledger that cannot be trusted", () => {
  const DAMAGE = {
    overwritten: [(path) => writeFileSync(path, "not a database ".repeat(500)), "corrupt"],
    "damaged inside": [(path) => writeFileSync(path, readFileSync(path).fill(0xff, 8192, 30_000)), "corrupt"],
    emptied: [(path) => writeFileSync(path, ""), "missing or empty"],
    "from a newer Purser": [(_, owner) => tamper(owner, "PRAGMA user_version = 99"), "newer Purser"],
  };

  test.for(Object.keys(DAMAGE))(
    "%s, it stops payments and is left as it is, until a backup is put back",
    async (name, { rig, newOwner, expect }) => {
      const [damage, cause] = DAMAGE[name];
      const owner = await newOwner();
      const agent = await owner.agent();
      const [path, backup] = [owner.file("private/ledger.db"), join(owner.home, "backup.db")];
      await agent.fetch(`${rig.shop.url}/tides`);
      expect((await owner.cli(["backup", backup])).code).toBe(0);
      expect((await owner.cli(["backup", backup])).stderr).toContain("never replaces");
      await owner.cli(["stop"]);
      damage(path, owner);
      const damaged = readFileSync(path);

      expect(await agent.fetch(`${rig.shop.url}/tides`)).toMatchObject({
        denyCode: "ledger_unavailable",
        charged: "no",
        next: expect.stringContaining(cause),
      });
      expect((await owner.cli(["status"])).stdout).toContain(cause);
      expect((await owner.cli(["verify"])).code).toBe(1);
      expect((await owner.cli(["backup", `${backup}.2`])).stderr).toContain(cause);
      const tray = await owner.tray();
      expect((await tray.call("state")).wallet.problem).toContain(cause);
      await expect(tray.call("resolve", { id: "any", verdict: "approve" })).rejects.toThrow(cause);
      await owner.cli(["stop"]);
      expect(readFileSync(path).equals(damaged)).toBe(true);

      for (const file of ["ledger.head", "ledger.db-wal", "ledger.db-shm"])
        rmSync(owner.file("private", file), { force: true });
      copyFileSync(backup, path);
      expect((await agent.fetch(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
      expect([(await agent.status()).day.remainingUsd, await owner.paid()]).toEqual([1.98, usdc(0.02)]);
    },
  );

  test("a core that found no ledger makes way by itself once it is back", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    await agent.status();
    await owner.cli(["stop"]);
    const path = owner.file("private/ledger.db");
    const good = readFileSync(path);
    rmSync(path);
    expect((await agent.fetch(`${rig.shop.url}/tides`)).denyCode).toBe("ledger_unavailable");
    writeFileSync(path, good);
    await until(async () => (await agent.fetch(`${rig.shop.url}/tides`)).outcome === "paid_delivered");
  });

  test("a full disk stops payments, and nothing that was signed goes unrecorded", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    needs("unix");
    const [owner, merchant] = [await newOwner(), await newMerchant()];
    // No file of this core's may pass 1 MB, which its write-ahead log soon does.
    const core = spawn("bash", ["-c", 'ulimit -f 1000; exec "$@"', "bash", process.execPath, CLI, "serve"], {
      env: owner.env,
    });
    owner.onClose(() => core.kill("SIGKILL"));
    await once(core.stdout, "data");
    const agent = await owner.agent();
    let count = 0;
    const refused = await until(async () => {
      const result = await agent.fetch(`${merchant.url}/${count++}`);
      return result.denyCode && result;
    });
    expect(refused).toMatchObject({
      denyCode: "ledger_unavailable",
      charged: "no",
      next: expect.stringContaining("disk is full"),
    });
    await owner.killCore();
    const after = await owner.agent();
    expect((await after.receipts()).flatMap(({ payment }) => payment?.nonce ?? [])).toEqual(
      expect.arrayContaining(merchant.nonces()),
    );
    expect((await after.fetch(`${merchant.url}/after`)).outcome).toBe("paid_delivered");
  });
});

test("a paid receipt takes under 2.5 KB, its content aside", async ({ rig, newOwner, expect }) => {
  const owner = await newOwner({ policy: { caps: { dailyUsd: 9, perHostDailyUsd: 9 } } });
  const agent = await owner.agent();
  const pagesAfter = async (count) => {
    const buy = (n) =>
      agent.fetch(`${rig.shop.url}/item?q=tide+table+${n}`, { reason: "To plan when to leave the harbour" });
    for (let n = 0; n < count; n += 4) await Promise.all([n, n + 1, n + 2, n + 3].map(buy));
    await until(async () => (await agent.status()).holds.length === 0);
    const db = new Database(owner.file("private/ledger.db"), { readonly: true });
    const bytes = db.prepare("SELECT sum(pgsize) FROM dbstat WHERE name NOT LIKE '%content%'").pluck().get();
    db.close();
    return bytes;
  };
  // The first fill the page that each table and index starts with.
  const before = await pagesAfter(100);
  expect(((await pagesAfter(300)) - before) / 300).toBeLessThan(2500);
});

describe.concurrent("list_receipts", () => {
  test("pages, searches and totals", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    await seedHistory(owner.dataDir, 450);
    const agent = await owner.agent();
    const asOwner = async (...flags) => (await owner.cli(["receipts", "--all", ...flags])).json();
    const [newest] = await asOwner();
    const all = [];
    for (let cursor, more = true; more; more = Boolean(cursor)) {
      const page = await agent.call("list_receipts", { cursor, limit: 999, full: false });
      all.push(...page.receipts);
      cursor = page.nextCursor ?? undefined;
      await agent.fetch(`${rig.shop.url}/free`);
    }
    expect([all.length, new Set(all.map(({ ts }) => ts)).size]).toEqual([450, 450]);

    const [untilTs, sinceTs] = [all[100].ts, all[300].ts];
    const inRange = all.filter(({ ts }) => ts >= sinceTs && ts < untilTs);
    const micro = (rows, field) => rows.reduce((sum, row) => sum + Math.round(row[field] * 1e6), 0);
    const keys = {
      host: ({ url }) => new URL(url).host,
      agent: (receipt) => receipt.agent,
      day: ({ ts }) => new Date(ts).toISOString().slice(0, 10),
    };
    for (const [totalsBy, keyOf] of Object.entries(keys)) {
      const { totals, total, receipts } = await agent.call("list_receipts", { sinceTs, untilTs, totalsBy });
      const expected = Object.entries(Object.groupBy(inRange, keyOf)).map(([key, rows]) => [
        key,
        rows.length,
        micro(rows, "amountUsd"),
      ]);
      expect(totals.map((row) => [row.key, row.payments, micro([row], "spentUsd")]).sort()).toEqual(expected.sort());
      expect([total.test.payments, total.real.payments, receipts]).toEqual([inRange.length, 0, []]);
    }
    const buyer = await owner.agent({ name: newest.agent });
    // A query is its own client's to find, and that client is gone.
    expect([await buyer.receipts({ search: "Q=449" }), await asOwner("--search", "Q=449")]).toEqual([[], [newest]]);
    expect(await buyer.receipts({ search: newest.receiptId })).toMatchObject([{ receiptId: newest.receiptId }]);
    for (const search of ["%", "_", "' OR 1=1 --"]) expect(await buyer.receipts({ search })).toEqual([]);
    expect(new Set((await agent.receipts({ host: "API.Tides.Example." })).map(({ host }) => host))).toEqual(
      new Set(["api.tides.example"]),
    );
  });

  test("in an export, text never becomes a formula or a terminal's command", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent({ name: "@agent\u001b[2J" });
    for (const reason of ["=1+1", " +1", "-1", "a;=cmd()", 'say "hi"\n=2'])
      await agent.fetch(`${rig.shop.url}/free`, { reason });
    const { stdout: csv } = await owner.cli(["receipts", "--csv"]);
    expect(csv).not.toMatch(/(^|[,;\n])\s*"?\s*[=+@-]/);
    expect(csv).toContain(`"say ""hi"" =2"`);
    expect((await owner.cli(["receipts"])).stdout).not.toContain("\u001b");
    expect((await owner.cli(["receipts", "--all"])).json()).toHaveLength(5);
  });
});
