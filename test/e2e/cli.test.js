import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe } from "vitest";
import { needs } from "../rig/needs.js";
import { connectAgent } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

describe.concurrent("purser fetch", () => {
  test("takes curl's flags, and puts only the body on stdout", async ({ newOwner, newMerchant, expect }) => {
    const merchant = await newMerchant({ onPaid: ({ deliver, body }) => deliver(undefined, body) });
    const owner = await newOwner();
    const bytes = randomBytes(3_000_000);
    const echoed = await owner.cli(["fetch", merchant.url, "-X", "PUT", "-H", "X-One: a: b", "-d", "@-"], {
      input: bytes,
    });
    expect([echoed.code, echoed.bytes.equals(bytes), echoed.stderr]).toEqual([
      0,
      true,
      expect.stringMatching(/^Paid \$0.01/),
    ]);
    expect(merchant.requests[1]).toMatchObject({ method: "PUT", headers: { "x-one": "a: b" } });
    await owner.cli(["fetch", merchant.url, "-d", "a=1", "-d", "b=2", "-o", "saved"]);
    expect([readFileSync(join(owner.home, "saved"), "utf8"), merchant.requests[3].method]).toEqual(["a=1&b=2", "POST"]);
    expect((await owner.cli(["fetch", merchant.url, "-d", "{}", "--json"])).json()).toMatchObject({
      outcome: "paid_delivered",
      body: "{}",
    });
    expect([(await owner.cli(["fetch", merchant.url, "-o", "no/such/folder"])).code, merchant.payments.length]).toEqual(
      [1, 3],
    );
  });

  test("a private file stays private when -o replaces it", async ({ rig, newOwner, expect }) => {
    needs("unix");
    const owner = await newOwner();
    const path = join(owner.home, "private");
    writeFileSync(path, "older", { mode: 0o600 });
    const { code } = await owner.cli(["fetch", `${rig.shop.url}/free`, "-o", path]);
    expect({ code, mode: statSync(path).mode & 0o777 }).toEqual({ code: 0, mode: 0o600 });
    expect(readFileSync(path, "utf8")).not.toBe("older");
  });

  test("its exit status tells refused from failed from maybe charged", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const cutOff = await newMerchant({
      onPaid: ({ response }) =>
        response.writeHead(200, { "content-length": 9 }).write("half", () => response.destroy()),
    });
    const down = await newMerchant({ onUnpaid: ({ response }) => response.destroy() });
    writeFileSync(join(owner.home, "older"), "kept");
    const runs = [
      [`${rig.shop.url}/free`],
      [down.url],
      [cutOff.url, "--max-usd", "lots"],
      [`${rig.shop.url}/tides`, "--max-usd", "0.001"],
      [`${rig.shop.url}/forecast`],
      [cutOff.url, "-o", "older"],
    ];
    const codes = [];
    for (const args of runs) codes.push((await owner.cli(["fetch", ...args])).code);
    expect([codes, readFileSync(join(owner.home, "older"), "utf8"), readdirSync(owner.home).sort()]).toEqual([
      [0, 1, 2, 3, 4, 5],
      "kept",
      ["data", "older"],
    ]);
  });

  test("quote shows the price, and events follows the ledger", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    expect((await owner.cli(["quote", `${rig.shop.url}/forecast`])).stdout).toMatch(
      /Price +\$0.25 in USDC on base-sepolia.*would ask the owner/s,
    );
    let printed = "";
    owner.spawn(["events", "--follow", "--json"]).stdout.on("data", (chunk) => {
      printed += chunk;
    });
    await until(async () => (await owner.cli(["fetch", `${rig.shop.url}/free`])) && printed);
    await owner.cli(["fetch", `${rig.shop.url}/tides`]);
    await until(() => printed.includes('"state":"settled"'));
    expect(
      printed
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).kind),
    ).toEqual(expect.arrayContaining(["receipt", "payment"]));
  });
});

describe.concurrent("purser connect", () => {
  const jsonc = (section) => [
    `{\n  // mine\n  "theme": "dark",\n  "${section}": {\n    "other": { "command": "x" } // keep me\n  }\n}\n`,
    (text) => parseJsonc(text)[section],
  ];
  const CLIENTS = {
    "claude-desktop": [".config/Claude/claude_desktop_config.json", "Claude Desktop", ...jsonc("mcpServers")],
    "claude-code": [".claude.json", "Claude Code", ...jsonc("mcpServers")],
    cursor: [".cursor/mcp.json", "Cursor", ...jsonc("mcpServers")],
    vscode: [".config/Code/User/mcp.json", "VS Code", ...jsonc("servers")],
    codex: [
      ".codex/config.toml",
      "Codex",
      '# mine\ntheme = "dark"\n\n[mcp_servers.other]\ncommand = "x" # keep me\n',
      (text) => parseToml(text).mcp_servers,
    ],
  };

  test.for(Object.keys(CLIENTS))(
    "%s gets an entry that pays, and keeps the rest of its file",
    async (id, { rig, newOwner, expect }) => {
      const [name, agentName, original, serversIn] = CLIENTS[id];
      const owner = await newOwner();
      const settings = { darwin: "Library/Application Support", win32: "AppData/Roaming" }[process.platform];
      const path = join(owner.home, name.replace(".config", settings ?? ".config"));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, original);
      const printed = (await owner.cli(["connect", id, "--print"])).stdout;
      expect(readFileSync(path, "utf8")).toBe(original);
      for (const _ of [1, 2]) await owner.cli(["connect", id]);

      const text = readFileSync(path, "utf8");
      const { purser, other } = serversIn(text);
      const backups = readdirSync(dirname(path))
        .filter((file) => file.endsWith(".bak"))
        .map((file) => readFileSync(join(dirname(path), file), "utf8"));
      expect([other.command, backups, text.includes(owner.key.slice(2)), serversIn(printed).purser]).toEqual([
        "x",
        [original],
        false,
        { ...purser, env: { ...purser.env, PURSER_CLIENT: "" } },
      ]);
      expect(
        [purser.command, ...purser.args].every(isAbsolute) &&
          ["mine", "keep me", "dark"].every((kept) => text.includes(kept)),
      ).toBe(true);

      await owner.cli(["status"]);
      const agent = await connectAgent(purser);
      await agent.fetch(`${rig.shop.url}/tides`);
      expect([(await agent.receipts())[0].agent, await owner.paid()]).toEqual([agentName, usdc(0.01)]);
      await agent.close();

      await owner.cli(["connect", id, "--remove"]);
      const after = readFileSync(path, "utf8");
      expect([Object.keys(serversIn(after)), after.includes("keep me")]).toEqual([["other"], true]);
      writeFileSync(path, "{ broken [");
      expect([(await owner.cli(["connect", id])).stderr, readFileSync(path, "utf8")]).toEqual([
        expect.stringContaining("left as it is"),
        "{ broken [",
      ]);
    },
  );
});

describe.concurrent("purser doctor", () => {
  const verdicts = async (owner) => {
    const { checks } = (await owner.cli(["doctor", "--json"])).json();
    return {
      all: Object.fromEntries(checks.map(({ name, status }) => [name, status])),
      unfixed: checks.filter(({ status, fix }) => status !== "ok" && !fix),
    };
  };

  test("finds a working set-up well", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    await owner.agent();
    await (await owner.tray()).call("setPassphrase", { passphrase: "a long enough one" });
    expect(await verdicts(owner)).toEqual({
      all: Object.fromEntries(
        ["node", "core", "keychain", "passphrase", "policy", "rpc", "balance", "clock", "tray", "clients"].map(
          (name) => [name, "ok"],
        ),
      ),
      unfixed: [],
    });
  });

  test("wants no tray where the policy asks nobody, and the status says so", async ({ newOwner, expect }) => {
    const owner = await newOwner({ policy: { approval: { thresholdUsd: 0.05, mode: "deny" } } });
    expect(await (await owner.agent()).status()).toMatchObject({ refusesAboveThreshold: true });
    expect((await verdicts(owner)).all.tray).toBe("ok");
    expect((await owner.cli(["status"])).stdout).toContain("above $0.05 is refused");
  });

  test("gives the fix for each fault", async ({ rig, newOwner, newRpc, expect }) => {
    const lagging = await newRpc(async (call, forward) =>
      call.method === "eth_getBlockByNumber"
        ? { result: { ...(await forward(call)).result, timestamp: "0x1" } }
        : undefined,
    );
    const via = ({ url }) => ({ networks: { [rig.chain.network]: { rpcUrl: url } } });
    expect(await verdicts(await newOwner({ funds: 0, policy: via(lagging) }))).toMatchObject({
      all: { balance: "warn", clock: "warn", tray: "warn", clients: "warn" },
      unfixed: [],
    });
    expect(await verdicts(await newOwner({ policy: via(await newRpc(() => ({ status: 500 }))) }))).toMatchObject({
      all: { rpc: "fail" },
      unfixed: [],
    });
    expect(await verdicts(await newOwner({ key: null, policy: { caps: 1 } }))).toMatchObject({
      all: { keychain: "fail", policy: "fail" },
      unfixed: [],
    });
  });
});

test("with no desktop: a key file reaches a connected client, and a raised threshold frees a waiting payment", async ({
  rig,
  newOwner,
  expect,
}) => {
  const owner = await newOwner({ key: null });
  const { address } = (await owner.cli(["wallet", "create", "--key-file", "wallet.key", "--json"])).json();
  await rig.chain.mint(address, usdc(1));
  await owner.cli(["connect", "cursor"], { env: { PURSER_KEY_FILE: "wallet.key" } });
  const agent = await owner.agent(JSON.parse(readFileSync(join(owner.home, ".cursor/mcp.json"))).mcpServers.purser);
  const buy = async () => (await agent.fetch(`${rig.shop.url}/forecast`)).outcome;
  expect(await buy()).toBe("approval_pending");
  owner.edit({ approval: { thresholdUsd: 0.3 } });
  expect(await buy()).toBe("approval_pending");
  await owner.unlocked(["policy", "accept", "--yes"]);
  expect(await buy()).toBe("paid_delivered");
  expect([(await agent.call("approve_pending", {})).approvals, await rig.chain.balanceOf(address)]).toEqual([
    [],
    usdc(0.75),
  ]);
});

test("`purser fetch --user` refuses curl's name and password, and buys nothing", async ({ rig, newOwner, expect }) => {
  const owner = await newOwner();
  const { code, stderr } = await owner.cli(["fetch", `${rig.shop.url}/tides`, "--user", "ann:hunter2"]);
  expect({ failed: code !== 0, paid: await owner.paid() }).toEqual({ failed: true, paid: 0n });
  expect([stderr.includes("Authorization"), stderr.includes("hunter2")]).toEqual([true, false]);
});
