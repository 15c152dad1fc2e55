import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { generatePrivateKey } from "viem/accounts";
import { describe } from "vitest";
import { isRunning, openSocket } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { reaches, test, until, usdc } from "./fixtures.js";

describe.concurrent("paying the official merchant", () => {
  test.for([
    ["v2", "/tides", 2],
    ["v1", "/v1/tides", 1],
  ])("x402 %s moves exactly the price", async ([, path, version], { rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const result = await agent.fetch(rig.shop.url + path);
    expect(result).toMatchObject({
      outcome: "paid_delivered",
      charged: "yes",
      status: 200,
      truncated: false,
      payment: { amountUsd: 0.01 },
    });
    expect(JSON.parse(result.body).highTide).toBe("06:42");
    expect(await owner.paid()).toBe(usdc(0.01));
    const receipt = await reaches(agent, result, "settled");
    expect(receipt).toMatchObject({
      agent: "test-agent",
      test: true,
      quote: { x402Version: version, network: "base-sepolia", payTo: rig.shop.payTo.toLowerCase() },
    });
    expect(receipt.payment).toMatchObject({
      settlementConfirmed: true,
      settledAmountUsd: 0.01,
      txRef: result.payment.txRef,
    });
    expect((await agent.status()).day).toMatchObject({ spentUsd: 0.01, heldUsd: 0, remainingUsd: 1.99 });
  });

  test("every attempt gets a receipt: free, refused, dry, failed and paid", async ({ rig, newOwner, expect }) => {
    const agent = await (await newOwner()).agent();
    const results = [
      await agent.fetch(`${rig.shop.url}/free`),
      await agent.fetch(`${rig.shop.url}/item?usd=1.01`),
      await agent.fetch(`${rig.shop.url}/tides`, { dryRun: true }),
      await agent.fetch("ftp://example.com/file"),
      await agent.fetch(`${rig.shop.url}/tides`),
    ];
    const outcomes = ["free", "policy_denied", "dry_run", "fetch_error", "paid_delivered"];
    expect(results.map(({ outcome }) => outcome)).toEqual(outcomes);
    expect(results.map(({ charged }) => charged)).toEqual(["no", "no", "no", "no", "yes"]);
    expect((await agent.receipts()).reverse().map(({ receiptId, outcome }) => [receiptId, outcome])).toEqual(
      results.map(({ receiptId, outcome }) => [receiptId, outcome]),
    );
  });

  test("a quote or dry run gives the real call's verdict, and pays nothing", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { caps: { dailyUsd: 0.3 } } });
    const agent = await owner.agent();
    const verdicts = {
      "/free": "free",
      "/tides": "would_pay",
      "/forecast": "would_ask",
      "/item?usd=0.31": "would_deny",
    };
    for (const [path, decision] of Object.entries(verdicts)) {
      expect((await agent.quote(rig.shop.url + path)).decision.decision).toBe(decision);
      expect((await agent.fetch(rig.shop.url + path, { dryRun: true })).decision).toBe(decision);
    }
    expect((await agent.quote(`${rig.shop.url}/item?usd=0.31`)).decision.denyCode).toBe("budget_exhausted:day");
    expect(await agent.status()).toMatchObject({ waitingApprovals: 0, holds: [] });
    expect(await owner.paid()).toBe(0n);
  });

  test("maxAmountUsd only tightens", async ({ rig, newOwner, expect }) => {
    const agent = await (await newOwner()).agent();
    expect(await agent.fetch(`${rig.shop.url}/tides`, { maxAmountUsd: 0.009 })).toMatchObject({
      denyCode: "per_call_cap_exceeded",
      rule: "maxAmountUsd",
    });
    expect(await agent.fetch(`${rig.shop.url}/item?usd=2`, { maxAmountUsd: 5 })).toMatchObject({
      denyCode: "per_call_cap_exceeded",
      rule: "caps.perCallUsd",
    });
    expect((await agent.fetch(`${rig.shop.url}/forecast`, { maxAmountUsd: 5 })).outcome).toBe("approval_pending");
    expect((await agent.fetch(`${rig.shop.url}/tides`, { maxAmountUsd: 0.01 })).outcome).toBe("paid_delivered");
  });
});

test("four clients started at once share one core, and 200 calls under a $0.50 cap sign exactly 50", async ({
  newOwner,
  newMerchant,
  expect,
}) => {
  const owner = await newOwner({ policy: { caps: { dailyUsd: 0.5 } } });
  const merchant = await newMerchant();
  const agents = await Promise.all([1, 2, 3, 4].map(() => owner.agent()));
  const results = await Promise.all(Array.from({ length: 200 }, (_, n) => agents[n % 4].fetch(`${merchant.url}/${n}`)));
  expect(owner.corePids()).toHaveLength(1);
  expect(merchant.nonces()).toHaveLength(50);
  expect(results.filter(({ outcome }) => outcome === "paid_delivered")).toHaveLength(50);
  expect(results.filter(({ denyCode }) => denyCode === "budget_exhausted:day")).toHaveLength(150);
  expect(await owner.paid()).toBe(usdc(0.5));
});

describe.concurrent("the two sockets", () => {
  test("nothing on the agent socket can approve", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const { approvalId } = await agent.fetch(`${rig.shop.url}/forecast`);
    for (const action of ["approve", "deny"]) {
      expect(await agent.call("approve_pending", { action, approvalId })).toMatchObject({
        ok: false,
        error: "approver_not_enabled",
        next: expect.stringContaining("tray"),
      });
    }
    const secret = readFileSync(owner.file("private/tray.secret"), "utf8");
    const approve = ["resolve", { id: approvalId, verdict: "approve" }];
    for (const channel of ["rpc", "mcp"]) {
      const socket = await openSocket(owner.file("agent/core.sock"), { channel, secret });
      for (const [method, params] of [
        approve,
        ["confirm", { action: "resume" }],
        ["request", { action: "resume" }],
        ["editPolicy", { edits: [] }],
        ["backUpKey", { path: "k" }],
      ]) {
        await expect(socket.call(method, params)).rejects.toThrow("Method not found");
      }
      socket.close();
    }
    expect((await openSocket(owner.file("agent/core.sock"), { channel: "tray", secret })).welcome.error).toContain(
      "channel",
    );
    expect(
      (await openSocket(owner.file("private/tray.sock"), { channel: "tray", secret: "guess" })).welcome.error,
    ).toContain("secret");
    const cli = await openSocket(owner.file("private/tray.sock"), { channel: "cli", secret });
    await expect(cli.call(...approve)).rejects.toThrow("Method not found");
    cli.close();
    expect((await agent.call("approve_pending", { action: "list" })).approvals).toMatchObject([
      { approvalId, status: "pending", amountUsd: 0.25 },
    ]);
    expect(await owner.paid()).toBe(0n);
  });

  test("no key, signature or header value is left in the data directory", async ({ newOwner, newMerchant, expect }) => {
    const owner = await newOwner();
    const merchant = await newMerchant();
    const agent = await owner.agent();
    const request = { method: "POST", headers: { authorization: "Bearer header-secret" }, body: "request-secret" };
    merchant.onPaid = async ({ settle, deliver }) => deliver(await settle(), "response-secret");
    await reaches(agent, await agent.fetch(`${merchant.url}/a`, request), "settled");
    merchant.onPaid = ({ ask, payment, headers }) =>
      ask(`bad signature ${payment.payload.signature} in ${headers["payment-signature"]}`);
    await agent.fetch(`${merchant.url}/b`, request);

    const signatures = merchant.payments.map(({ payload }) => payload.signature.slice(2, 66));
    const paymentHeaders = merchant.requests.flatMap(({ headers }) => headers["payment-signature"]?.slice(-200) ?? []);
    const secrets = [owner.key.slice(2), ...signatures].flatMap((hex) => [hex, Buffer.from(hex, "hex")]);
    const paths = readdirSync(owner.dataDir, { recursive: true }).map((name) => join(owner.dataDir, name));
    const files = paths.filter((path) => statSync(path).isFile());
    expect(files.map((path) => basename(path))).toEqual(
      expect.arrayContaining(["ledger.db", "ledger.db-wal", "core.log"]),
    );
    for (const path of files) {
      const bytes = readFileSync(path);
      expect([
        path,
        [...secrets, ...paymentHeaders, "header-secret"].filter((secret) => bytes.includes(secret)),
      ]).toEqual([path, []]);
    }
    // The rig wrote the one, and Node keeps its compiled code in the other.
    expect(paths.filter((path) => !/config\.json$|compile-cache/.test(path) && !isPrivate(path))).toEqual([]);
  });

  test("a version mismatch says which side to restart", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    await (await owner.agent()).status();
    const refusal = async (protocol) =>
      (await openSocket(owner.file("agent/core.sock"), { channel: "rpc", protocol })).welcome.error;
    expect(await refusal(1)).toContain("restart it");
    expect(await refusal(99)).toContain("purser stop");
  });

  test("a data directory too deep for a socket's path works", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ folder: `${"deep ".repeat(30)}é/data` });
    expect((await (await owner.agent()).fetch(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
    expect((await owner.cli(["stop"])).stdout).toContain("has stopped");
  });
});

describe.concurrent("the core's life", () => {
  test("when the core dies a call says to repeat it, and the next call works", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const merchant = await newMerchant({ onUnpaid: () => {} });
    const agent = await owner.agent();
    const call = agent.fetch(merchant.url);
    await until(() => merchant.requests.length);
    await owner.killCore();
    expect(await call).toMatchObject({ isError: true, text: expect.stringContaining("Repeat the same call") });
    expect((await agent.fetch(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
    expect((await agent.receipts())[0].agent).toBe("test-agent");
  });

  test("status, receipts, serve and stop work while a client is connected", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const { receiptId } = await agent.fetch(`${rig.shop.url}/tides`);
    expect((await owner.cli(["status", "--json"])).json()).toMatchObject({
      day: { remainingUsd: 1.99 },
      wallet: { address: owner.address },
    });
    expect((await owner.cli(["receipts"])).stdout).toMatch(new RegExp(`\\$0.01 +paid_delivered.*${receiptId}`));
    expect(await owner.cli(["serve"])).toMatchObject({ code: 0, stdout: expect.stringContaining("already running") });
    expect((await owner.cli(["stop"])).code).toBe(0);
    await until(() => !isRunning(owner.corePids()[0]));
    const { child } = await owner.serve();
    expect((await agent.status()).day.remainingUsd).toBe(1.99);
    expect(owner.corePids().at(-1)).toBe(child.pid);
  });

  test("the first run writes the default policy", async ({ newOwner, expect }) => {
    const owner = await newOwner({ key: null });
    const env = { PURSER_DATA_DIR: join(owner.home, "fresh") };
    const status = (await owner.cli(["status", "--json"], { env })).json();
    await owner.cli(["stop"], { env });
    expect(status).toMatchObject({ test: true, problems: [{ code: "wallet_missing" }] });
    expect(JSON.parse(readFileSync(join(owner.home, "fresh/config.json")))).toMatchObject({
      caps: { perCallUsd: 1, dailyUsd: 2, perHostDailyUsd: 1, totalUsd: null },
      approval: { thresholdUsd: 0.1 },
      networks: { "eip155:84532": {} },
      allowPrivateTargets: false,
    });
  });
});

describe.concurrent("the wallet that a client names", () => {
  test.for([
    ["with a newline", (key) => `${key}\r\n`],
    ["without its 0x", (key) => key.slice(2)],
  ])("a key file %s pays", async ([, spell], { rig, newOwner, expect }) => {
    const owner = await newOwner();
    writeFileSync(join(owner.home, "key"), spell(owner.key), { mode: 0o600 });
    const agent = await owner.agent({ env: { PURSER_PRIVATE_KEY: "", PAYFETCH_KEY_FILE: "~/key" } });
    await agent.fetch(`${rig.shop.url}/tides`);
    expect(await owner.paid()).toBe(usdc(0.01));
  });

  test("two sources, an open key file, a bad key and another wallet are each refused by name", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    const path = join(owner.home, "key");
    writeFileSync(path, owner.key, { mode: 0o644 });
    await expect(owner.agent({ env: { PURSER_KEY_FILE: path } })).rejects.toThrow(
      "PURSER_PRIVATE_KEY and PURSER_KEY_FILE each name a wallet",
    );
    if (!isPrivate(path))
      await expect(owner.agent({ env: { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: path } })).rejects.toThrow(
        "chmod 600",
      );
    await expect(owner.agent({ env: { PURSER_PRIVATE_KEY: `${owner.key}0` } })).rejects.toThrow(
      /^(?!.*[0-9a-f]{32}).*PURSER_PRIVATE_KEY does not hold a private key/,
    );
    await (await owner.agent()).status();
    const other = owner
      .agent({ env: { PURSER_PRIVATE_KEY: generatePrivateKey() } })
      .then((agent) => agent.status())
      .catch((error) => ({ text: error.message }));
    expect((await other).text).toContain(`the core pays from ${owner.address}`);
  });
});

describe.concurrent("bad input", () => {
  test("an argument of the wrong type or name is an error that names it", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const wrong = {
      dryRun: "yes",
      maxAmountUsd: "1,000",
      headers: { a: 2.5 },
      body: 5,
      responseMode: "disk",
      intentId: 7.5,
      dry_run: true,
    };
    for (const [name, value] of Object.entries(wrong)) {
      expect(await agent.fetch(`${rig.shop.url}/tides`, { [name]: value })).toEqual({
        isError: true,
        text: expect.stringContaining(name),
      });
    }
    expect(await agent.call("list_receipts", { sinceTs: 1798707623 })).toEqual({
      isError: true,
      text: expect.stringContaining("milliseconds"),
    });
    expect(await owner.paid()).toBe(0n);
  });

  test("an invalid policy stops payments and names the key, in status too", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { caps: { dailyUSD: 5 } } });
    const agent = await owner.agent();
    const named = expect.stringContaining('"caps.dailyUSD" is not a policy key. Did you mean "dailyUsd"?');
    expect(await agent.fetch(`${rig.shop.url}/tides`)).toMatchObject({
      denyCode: "policy_config_invalid",
      next: named,
    });
    expect((await agent.status()).problems).toEqual([{ code: "policy_config_invalid", message: named }]);
    expect((await owner.cli(["status"])).stdout).toEqual(named);
    owner.edit({ caps: { dailyUsd: 5 } });
    expect((await agent.fetch(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
  });

  test("an unreadable invoice is refused with its cause", async ({ newOwner, newMerchant, expect }) => {
    const merchant = await newMerchant({
      onUnpaid: ({ response }) => response.writeHead(402, { "payment-required": "%%%" }).end("pay up"),
    });
    const result = await (await (await newOwner()).agent()).fetch(merchant.url);
    expect(result).toMatchObject({
      denyCode: "malformed_402",
      charged: "no",
      next: expect.stringContaining("PAYMENT-REQUIRED"),
    });
  });

  test("a Node that is too old gets one sentence", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const pretend = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"22.13.1"})';
    expect(await owner.cli(["doctor"], { node: ["--import", pretend] })).toMatchObject({
      code: 1,
      stderr: "Purser needs Node 22.14 or later (on Node 23, 23.6 or later), and this is Node 22.13.1.\n",
    });
  });
});
