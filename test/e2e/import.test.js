import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { startChain } from "../rig/chain.js";
import { payfetchReceipt, writePayfetchDir } from "../rig/payfetch-dir.js";
import { test, until, usdc } from "./fixtures.js";

const contents = (dir) =>
  readdirSync(dir, { recursive: true })
    .sort()
    .map((name) => [name, statSync(join(dir, name)).isFile() && readFileSync(join(dir, name), "utf8")]);

describe.concurrent("purser import payfetch", () => {
  test("brings spending, holds, blocked hosts and the policy, once", async ({ newOwner, expect }) => {
    const chain = await startChain();
    const owner = await newOwner({ chain });
    owner.onClose(chain.stop);
    const dir = join(owner.home, ".payfetch");
    const ts = Date.now();
    const day = new Date(ts).toISOString().slice(0, 10);
    const [open, expired] = [
      payfetchReceipt({ usd: 0.03, outcome: "payment_rejected", lifetime: 300, ts }),
      payfetchReceipt({ usd: 0.007, outcome: "unknown_settlement", ts }),
    ];
    const lastWeek = ts - 7 * 86_400_000;
    const untilTs = ts + 86_400_000;
    writePayfetchDir(dir, {
      records: [
        payfetchReceipt({ usd: 0.5, ts: lastWeek }),
        payfetchReceipt({ usd: 0.1, ts }),
        payfetchReceipt({ usd: 0.9, outcome: "dry_run", ts }),
        open,
        expired,
        {
          schema: "p3f.adjust.v1",
          receiptId: expired.receiptId,
          ts,
          kind: "hold_settled_expiry",
          detail: { amountUsd: 0.007, host: "shop.example" },
        },
      ],
      state: {
        counters: { total: 0.607, [`host:shop.example:${day}`]: 0.107 },
        holds: [
          { holdId: open.receiptId, amountUsd: 0.03, host: "shop.example", createdTs: ts },
          { holdId: "interrupted", amountUsd: 0.2, host: "shop.example", createdTs: lastWeek },
        ],
        autoDeny: { "bad.example": { deniedUntilTs: untilTs }, "fine.example": { deniedUntilTs: null } },
      },
      config: { caps: { dailyUsd: 5, perCallUsd: 0.5, weeklyUsd: 1 }, guards: { trust: { mode: "enforce" } } },
    });
    const before = contents(dir);
    const report = (await owner.cli(["import", "payfetch", "--json"])).json();
    expect(report).toMatchObject({
      receipts: 6,
      spentUsd: 0.807,
      heldUsd: 0.03,
      integrity: [expect.stringContaining("MACs")],
      problems: [expect.stringContaining("caps.weeklyUsd")],
      thirdParties: [expect.stringContaining("without its query")],
    });
    expect((await owner.cli(["import", "payfetch", dir, "--json"])).json()).toMatchObject({
      receipts: 0,
      alreadyThere: 6,
    });

    const agent = await owner.agent();
    expect(await agent.status()).toMatchObject({
      total: { spentUsd: 0.807 },
      day: { capUsd: 2 },
      perCallUsd: 0.5,
      policyEditPending: true,
      autoDenied: [{ host: "bad.example", untilTs }],
    });
    const { totals } = await agent.call("list_receipts", { totalsBy: "day" });
    expect(totals.map(({ key, spentUsd }) => [key, spentUsd])).toEqual([
      [day, 0.107],
      [new Date(lastWeek).toISOString().slice(0, 10), 0.7],
    ]);
    await chain.client.mine({ blocks: 32, interval: 10 });
    await until(async () => (await agent.receipts({ search: open.receiptId }))[0].payment.state === "lapsed");
    expect([contents(dir), (await owner.cli(["verify"])).code]).toEqual([before, 0]);
  });

  test("reports a torn or edited line, and still counts what it held", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const ts = Date.now();
    const counters = { total: 0.6, [`host:shop.example:${new Date(ts).toISOString().slice(0, 10)}`]: 0.6 };
    const ledger = writePayfetchDir(join(owner.home, "old"), {
      records: [0.1, 0.2, 0.3].map((usd) => payfetchReceipt({ usd, ts })),
      state: { counters },
    });
    writeFileSync(ledger, readFileSync(ledger, "utf8").replace("/item", "/edit").slice(0, -40));
    const { stdout } = await owner.cli(["import", "payfetch", "old"]);
    expect(stdout).toMatch(/had spent \$0.60.*line 3 is torn.*differs from its integrity file at line 1/s);
  });

  test("a payment made across midnight is counted once", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const records = [payfetchReceipt({ usd: 0.51, ts: Date.UTC(2026, 5, 2, 0, 0, 1) })];
    writePayfetchDir(join(owner.home, "old"), {
      records,
      state: { counters: { total: 0.51, "host:shop.example:2026-06-01": 0.51 } },
    });
    expect((await owner.cli(["import", "payfetch", "old", "--json"])).json().spentUsd).toBe(0.51);
  });

  test("a client that is set up for payfetch pays nothing until the owner has chosen", async ({
    rig,
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    writePayfetchDir(join(owner.home, ".payfetch"), { records: [], state: {}, config: { deny: ["*"] } });
    writePayfetchDir(join(owner.home, "unrelated"), { records: [], state: {} });
    const agent = await owner.agent({ env: { PURSER_PRIVATE_KEY: "", PAYFETCH_PRIVATE_KEY: owner.key } });
    const buy = async () => (await agent.fetch(`${rig.shop.url}/tides`)).denyCode;
    expect([await buy(), (await owner.cli(["doctor"])).stdout]).toEqual([
      "import_pending",
      expect.stringContaining("purser import payfetch"),
    ]);
    expect([
      (await owner.cli(["import", "payfetch"])).code,
      (await owner.cli(["import", "payfetch", "unrelated"])).code,
      await buy(),
    ]).toEqual([1, 0, "import_pending"]);
    await owner.unlocked(["import", "payfetch", "--skip"]);
    expect([await buy(), await owner.paid()]).toEqual([undefined, usdc(0.01)]);
  });
});

test("purser import agentpay turns its environment and wallet file into a policy and a wallet", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner({ env: { PURSER_PRIVATE_KEY: "" } });
  writeFileSync(
    join(owner.home, ".agentpay-proxy-wallet.json"),
    JSON.stringify({ payerKey: owner.key, address: owner.address }),
  );
  writeFileSync(join(owner.home, ".env"), `CAP=15000\r\nMANDATE=1\r\nPIN_PAYTO="${rig.shop.payTo}"\r\n`);
  const env = {
    WINDOW_MS: "600000",
    CEILING_S: "60",
    MAX_PAYMENT: "20000",
    ALLOWED_HOSTS: `127.0.0.1:${rig.shop.port}`,
  };
  expect((await owner.cli(["import", "agentpay", "--dotenv", ".env", "--key-file", "key"], { env })).stdout).toContain(
    owner.address,
  );
  await owner.unlocked(["policy", "accept"]);
  expect((await owner.cli(["policy", "show", "--json"])).json().accepted).toMatchObject({
    mode: "allowlist",
    maxAuthorizationSeconds: 60,
    caps: { perCallUsd: 0.02, windows: [{ usd: 0.2, span: "10m" }], perPayeeWindows: [{ usd: 0.015, span: "10m" }] },
  });
  const agent = await owner.agent({
    env: { PURSER_KEY_FILE: join(owner.home, "key"), PURSER_MANDATE: "pinned-mandate" },
  });
  expect([
    (await agent.fetch(`${rig.shop.url}/tides`)).outcome,
    (await agent.fetch(`${rig.shop.url}/tides`)).denyCode,
  ]).toEqual(["paid_delivered", "budget_exhausted:payee"]);
});
