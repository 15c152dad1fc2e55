import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe } from "vitest";
import { FleetAdmin } from "../../src-core/fleet/admin.ts";
import { systemResolver } from "../../src-core/net/address.ts";
import { createHttpTransport } from "../../src-core/net/http-transport.ts";
import { needs } from "../rig/needs.js";
import { until, usdc } from "../rig/owner.js";
import { formFleet, query } from "../rig/postgres.js";
import { releasedFleetSchema } from "../rig/release.js";
import { createSolanaOwner, startSolanaChain, startSolanaMerchant } from "../rig/solana.js";
import { test } from "./fixtures.js";

beforeEach(() => needs("postgres"));

async function setUp(postgres, onTestFinished) {
  const chain = await startSolanaChain({ finality: 0 });
  const [owner, merchant] = [await createSolanaOwner(chain), await startSolanaMerchant(chain)];
  owner.onClose(merchant.stop);
  onTestFinished(() => owner.close().finally(chain.stop));
  const adminUrl = await postgres.newDatabase();
  return { chain, owner, merchant, adminUrl, rows: async (text) => (await query(adminUrl, text)).rows };
}

describe.concurrent("a fleet on Solana", () => {
  test("one that 0.1.0 set up keeps every row when Solana is enabled, and a member then pays there", async ({
    postgres,
    expect,
    onTestFinished,
  }) => {
    const { chain, owner, merchant, adminUrl, rows } = await setUp(postgres, onTestFinished);
    await query(adminUrl, await releasedFleetSchema());
    const limits = { perCall: "10000", day: "10000", host: "10000", total: null, windows: [] };
    await rows(`INSERT INTO purser.fleet (format, policy, limits) VALUES (1, '{}', '${JSON.stringify(limits)}')`);
    const url = await FleetAdmin.run(adminUrl, (admin) => admin.add("m0"));
    const old = { id: crypto.randomUUID(), price: "5000", test: true, host: "old.test", lifetime: 60, answers: ["a"] };
    await query(url, `SELECT purser.reserve('${JSON.stringify(old)}', 1, false)`);
    expect((await owner.cli(["fleet", "join", "-"], { input: url })).code).toBe(0);
    const stored = () =>
      Promise.all(["members", "reservations", "intents", "totals", "hourly"].map((one) => rows(`TABLE purser.${one}`)));
    const before = await stored();
    expect(before.map(({ length }) => length)).not.toContain(0);
    expect(await rows("SELECT format FROM purser.fleet")).toEqual([{ format: 1 }]);

    writeFileSync(join(owner.home, "new.json"), owner.policyText());
    expect((await owner.cli(["fleet", "policy", adminUrl, "--policy", "new.json"])).code).toBe(0);
    expect([await rows("SELECT format FROM purser.fleet"), await stored()]).toEqual([[{ format: 2 }], before]);

    const agent = await owner.agent();
    await until(async () => (await agent.fetch(merchant.url)).outcome === "paid_delivered", 20_000);
    const settled = "SELECT pay_to, tx_hash FROM purser.reservations WHERE state = 'settled'";
    expect(await until(async () => (await rows(settled))[0], 20_000)).toEqual({
      pay_to: merchant.payTo,
      tx_hash: chain.landed.at(-1).signature,
    });
    expect(await owner.paid()).toBe(usdc(0.01));
  });

  test("the admin ends a dead member's holds, and only on a whole history", async ({
    postgres,
    expect,
    onTestFinished,
  }) => {
    const { chain, owner, merchant, adminUrl, rows } = await setUp(postgres, onTestFinished);
    await formFleet(adminUrl, [owner], {});
    const agent = await owner.agent();
    merchant.onPaid = ({ response }) => response.writeHead(500).end();
    for (const path of ["taken", "left"]) await agent.fetch(`${merchant.url}/${path}`);
    await agent.close();
    await owner.killCore();
    await rows("UPDATE purser.reservations SET moved_at = now()");
    const release = () => FleetAdmin.run(adminUrl, (admin) => admin.release(createHttpTransport(systemResolver)));

    // By the database's clock they are over, but the chain still takes them.
    expect(await release()).toEqual({ lapsed: 0, settled: 0, undecided: 2 });
    await chain.settle(merchant.payments[0].payload);
    chain.expire();
    chain.overrides.getSignaturesForAddress = () => [];
    expect(await release()).toEqual({ lapsed: 0, settled: 0, undecided: 2 });
    chain.overrides = {};
    const { json } = await owner.cli(["fleet", "release", adminUrl, "--json"]);
    expect(json()).toEqual({ lapsed: 1, settled: 1, undecided: 0 });
    expect(await rows("SELECT state FROM purser.reservations WHERE counted > 0")).toEqual([{ state: "settled" }]);
  });
});
