import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { getAddress, parseEther, parseTransaction, toHex, zeroAddress } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { describe } from "vitest";
import { startServer } from "../../dist/server.js";
import { startCdp } from "../rig/cdp.js";
import { startChain } from "../rig/chain.js";
import { listen } from "../rig/listen.js";
import { isMet } from "../rig/needs.js";
import { openSocket } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { test as base, until, usdc } from "./fixtures.js";

const newAddress = () => privateKeyToAddress(generatePrivateKey());
const isBroadcast = ({ method }) => method === "eth_sendRawTransaction";

/** Makes the newest block deep, in place of waiting for that. */
async function deepen({ client }) {
  await client.increaseTime({ seconds: 7 });
  await client.mine({ blocks: 1 });
}

/** An owner with $10, behind an endpoint and a facilitator that a test can make misbehave. */
const test = base.extend({
  setUp: ({ rig, newOwner, newRpc }, use) =>
    use(async ({ gas = "0", facilitator: hasFacilitator, policy, chain = rig.chain, ...options } = {}) => {
      const scene = { chain, to: newAddress(), settles: [] };
      scene.rpc = await newRpc(async (call, forward) => {
        const answer = await scene.onCall?.(call, forward);
        if (answer || !isBroadcast(call)) return answer;
        return forward(call).finally(() => chain.client.mine({ blocks: 1 }).then(() => deepen(chain)));
      }, chain);
      const facilitator = await listen(
        createServer(async (request, response) => {
          const body = request.method === "POST" ? await json(request) : undefined;
          if (body) scene.settles.push(body);
          const passOn = () =>
            fetch(rig.facilitator.url + request.url, {
              method: request.method,
              headers: { "content-type": "application/json" },
              body: JSON.stringify(body),
            }).then((answer) => answer.json());
          const answer = (body && (await scene.onSettle?.(passOn))) ?? (await passOn());
          if (body) await deepen(chain);
          response.end(JSON.stringify(answer));
        }),
      );
      const owner = await newOwner({
        chain,
        policy: {
          networks: { [chain.network]: { rpcUrl: scene.rpc.url } },
          ...(hasFacilitator && { facilitators: [facilitator.url] }),
          ...policy,
        },
        ...options,
      });
      owner.onClose(facilitator.stop);
      const giveGas = (ether) => chain.client.setBalance({ address: owner.address, value: parseEther(ether) });
      await giveGas(gas);
      const list = async () => (await owner.cli(["wallet", "withdrawals", "--json"])).json();
      return Object.assign(scene, {
        owner,
        facilitator,
        giveGas,
        list,
        reaches: (state) => until(async () => (await list()).withdrawals[0]?.state === state),
        withdraw: (amount, ...more) =>
          owner.unlocked(["wallet", "withdraw", "--to", scene.to, "--amount", amount, "--yes", ...more]),
        /** Afterwards the owner's commands name the new key. */
        async replace(name = "new.key") {
          const result = await owner.unlocked(["wallet", "replace", "--key-file", name, "--yes"]);
          const file = join(owner.home, name);
          Object.assign(owner.env, { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: file });
          return { ...result, address: privateKeyToAddress(readFileSync(file, "utf8").trim()) };
        },
        /** Once the watcher has compared the balances up to now: the alarms, and what `verify --chain` found. */
        async books() {
          const tray = await owner.tray();
          for (let passes = 0; passes < 2; passes++) {
            await deepen(chain);
            const { timestamp } = await chain.client.getBlock();
            await tray.call("readBalances");
            await until(async () => (await tray.call("state")).status.networks[0].blockTs >= Number(timestamp) * 1000);
          }
          const { ok, chain: audit } = (await owner.cli(["verify", "--chain", "--json"])).json();
          const alarms = (await tray.call("state")).status.unexplainedOutflows.map(({ amount }) => amount);
          return { ok, differences: audit.differences, alarms };
        },
      });
    }),
});

const CLEAN = { ok: true, differences: [], alarms: [] };

describe.concurrent("a withdrawal", () => {
  test("is shown whole, uses the wallet's own gas, raises no alarm and counts against no cap", async ({
    setUp,
    expect,
  }) => {
    const { owner, chain, to, settles, withdraw, books } = await setUp({ gas: "0.01", facilitator: true });
    await owner.cli(["pause"]);
    const { code, stdout } = await withdraw("7.5");
    expect([code, await chain.balanceOf(to), settles]).toEqual([0, usdc(7.5), []]);
    for (const shown of [owner.address, to, "7.5 USDC", "Base Sepolia", "pays about", "Transaction 0x"])
      expect(stdout).toContain(shown);
    expect((await owner.cli(["status", "--json"])).json()).toMatchObject({
      day: { spentUsd: 0, remainingUsd: 2 },
      total: { spentUsd: 0 },
    });
    expect(await books()).toEqual(CLEAN);
  });

  test("with no gas says how much to send and where, and that much is enough", async ({ setUp, expect }) => {
    const { owner, chain, to, giveGas, withdraw, list } = await setUp();
    const { code, stderr } = await withdraw("all");
    const [, ether, address] = /send ([\d.]+) ETH to (\w+) on Base Sepolia/.exec(stderr);
    expect([code, address, (await list()).withdrawals]).toEqual([1, owner.address, []]);
    await giveGas(ether);
    expect([(await withdraw("all")).code, await chain.balanceOf(to)]).toEqual([0, usdc(10)]);
  });

  test("with no gas goes through the accepted policy's facilitator, and once across a crash", async ({
    setUp,
    expect,
  }) => {
    const scene = await setUp();
    const { owner, chain, to, settles, facilitator, withdraw, reaches, books } = scene;
    await owner.cli(["status"]);
    owner.edit({ facilitators: [facilitator.url] });
    expect([(await withdraw("4")).code, settles]).toEqual([1, []]);
    await owner.unlocked(["policy", "accept", "--yes"]);
    scene.onSettle = async () => {
      scene.onSettle = undefined;
      await owner.killCore();
      return {};
    };
    expect((await withdraw("4")).stderr).toContain("do not repeat it");
    await reaches("settled");
    expect([settles.length, settles[1], await chain.balanceOf(to)]).toEqual([2, settles[0], usdc(4)]);
    expect(await books()).toEqual(CLEAN);
  });

  test("goes once across a SIGKILL before its broadcast and another after, with no logs to read", async ({
    setUp,
    expect,
  }) => {
    const scene = await setUp({ gas: "0.01" });
    const { owner, chain, to, withdraw, reaches, books } = scene;
    const sent = [];
    let hasLogs = false;
    scene.onCall = async (call, forward) => {
      if (call.method === "eth_getLogs" && !hasLogs) return { error: { code: -32000, message: "pruned" } };
      if (!isBroadcast(call) || sent.push(parseTransaction(call.params[0]).nonce) > 2) return undefined;
      if (sent.length === 2) await forward(call);
      await owner.killCore();
      if (sent.length === 2) await deepen(chain);
      return { status: 500 };
    };
    expect([(await withdraw("3")).code, await chain.balanceOf(to)]).toEqual([1, 0n]);
    await until(async () => (await owner.cli(["status"])) && sent.length >= 2 && (await chain.balanceOf(to)) > 0n);
    await until(async () => (await owner.cli(["wallet", "withdrawals"])).code === 0);
    await reaches("settled");
    expect([new Set(sent), await chain.balanceOf(to), (await books()).alarms]).toEqual([new Set([0]), usdc(3), []]);
    hasLogs = true;
    expect((await owner.cli(["verify", "--chain"])).code).toBe(0);
  });

  test("leaves open holds covered, whether payments come before it, beside it or while it waits", async ({
    setUp,
    newMerchant,
    expect,
  }) => {
    const scene = await setUp({ gas: "0.01", funds: 0.5 });
    const { owner, chain, to, reaches } = scene;
    const merchant = await newMerchant({ usd: "0.1", onPaid: ({ deliver }) => deliver() });
    const [agent, tray] = [await owner.agent(), await owner.tray()];
    const buy = (n) => agent.fetch(`${merchant.url}/${n}`);
    await buy(0);
    await expect(tray.call("planWithdrawal", { to, amount: "0.41" })).rejects.toThrow(/Only 0.4 USDC.*hold 0.1 USDC/);
    const plan = await tray.call("planWithdrawal", { to, amount: "all" });
    expect(plan).toMatchObject({ amount: "0.4 USDC", held: "0.1 USDC" });
    // Two payments get in while the confirmation reads the chain.
    let raced;
    scene.onCall = async (call) => {
      if (call.method === "eth_estimateGas") raced ??= Promise.all([buy(1), buy(2)]);
      await raced;
      return isBroadcast(call) ? { result: "0x" } : undefined;
    };
    expect((await tray.call("withdraw", { planId: plan.planId })).amount).toBe("0.2 USDC");
    expect((await buy(3)).denyCode).toBe("insufficient_funds");
    await expect(tray.call("withdraw", { planId: plan.planId })).rejects.toThrow("already confirmed");
    await expect(tray.call("planWithdrawal", { to, amount: "all" })).rejects.toThrow("still under way");
    scene.onCall = undefined;
    await reaches("settled");
    expect((await buy(4)).denyCode).toBe("insufficient_funds");
    for (const { payload } of merchant.payments) await chain.settle(payload);
    expect([await chain.balanceOf(to), await chain.balanceOf(merchant.payTo)]).toEqual([usdc(0.2), usdc(0.3)]);
  });

  test("needs the owner, is out of an agent's reach, and refuses what is surely a mistake", async ({
    setUp,
    expect,
  }) => {
    const { owner, chain, to, list } = await setUp({ gas: "0.01" });
    const asks = [
      ["wallet", "withdraw", "--to", to, "--amount", "1"],
      ["wallet", "replace", "--key-file", "new.key"],
    ];
    for (const args of asks) expect((await owner.cli([...args, "--yes"])).code).toBe(1);
    expect((await owner.unlocked(asks[0])).stderr).toContain("Nothing was changed");
    const tray = await owner.tray();
    const plan = (changes) => tray.call("planWithdrawal", { to, amount: "1", ...changes });
    await expect(tray.call("withdraw", { planId: (await plan()).planId })).rejects.toThrow(/passphrase/);
    const { planId } = await tray.call("planReplacement", { keyFile: join(owner.home, "new.key") });
    await expect(tray.call("replaceWallet", { planId })).rejects.toThrow(/passphrase/);
    const agent = await openSocket(owner.file("agent/core.sock"), { channel: "rpc" });
    owner.onClose(agent.close);
    for (const method of ["planWithdrawal", "withdraw", "planReplacement", "replaceWallet", "withdrawals"])
      await expect(agent.call(method)).rejects.toThrow("Method not found");

    const mistakes = [
      [{ to: "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAee" }, "fails its checksum"],
      [{ to: to.slice(0, -1) }, "not an address"],
      [{ to: owner.key }, /^That is not an address[^0]*0x and/],
      [{ to: zeroAddress }, "nobody owns"],
      [{ to: chain.tokens.USDC.address }, "contract of USDC"],
      [{ to: owner.address }, "the wallet itself"],
      ...["0", "-1", "1e3", "1,5", "0.0000001", ""].map((amount) => [{ amount }, "The amount must be"]),
      [{ amount: "10.000001" }, "Only 10 USDC"],
      [{ network: "bass" }, "no such network"],
      [{ token: "DAI" }, "no such token"],
      [{ from: to }, "neither the wallet nor a retired one"],
    ];
    for (const [changes, words] of mistakes) await expect(plan(changes)).rejects.toThrow(words);
    expect(await plan({ to: to.toLowerCase() })).toMatchObject({
      to: getAddress(to),
      warnings: [expect.stringContaining("cannot be detected")],
    });
    expect([await list(), await owner.paid(), existsSync(join(owner.home, "new.key"))]).toMatchObject([
      { withdrawals: [], retired: [] },
      0n,
      false,
    ]);
  });

  test("that a facilitator refuses ends with its reason; one that is outbid is sent again with the same nonce", async ({
    setUp,
    expect,
  }) => {
    const chain = await startChain();
    const scene = await setUp({ chain, facilitator: true });
    const { owner, to, withdraw, giveGas, reaches, list } = scene;
    owner.onClose(chain.stop);
    scene.onSettle = () => ({ success: false, errorReason: "insufficient_gas" });
    expect(await withdraw("all")).toMatchObject({ code: 4, stdout: expect.stringContaining("(insufficient_gas)") });
    await chain.client.increaseTime({ seconds: 130 });
    await deepen(chain);
    await reaches("failed");
    expect((await list()).withdrawals[0].problem).toMatch(/expired.*insufficient_gas.*send [\d.]+ ETH/);

    await giveGas("0.01");
    const sent = [];
    scene.onCall = (call) => {
      if (call.method === "eth_gasPrice" && sent[0]) return { result: toHex(2n * sent[0].maxFeePerGas) };
      return isBroadcast(call) && sent.push(parseTransaction(call.params[0])) === 1 ? { result: "0x" } : undefined;
    };
    expect([(await withdraw("all")).code, await chain.balanceOf(to)]).toEqual([0, usdc(10)]);
    expect([sent[1].nonce, sent[1].maxFeePerGas > 2n * sent[0].maxFeePerGas]).toEqual([sent[0].nonce, true]);
  });

  test.for(["next", "first"])(
    "that no endpoint takes gives way to the next, and only one goes: here the %s",
    async (winner, { setUp, expect }) => {
      const scene = await setUp({ gas: "0.01" });
      const { owner, chain, to, list, books } = scene;
      await owner.cli(["status"]);
      const [tray, other, sent] = [await owner.tray(), newAddress(), []];
      scene.onCall = (call) =>
        isBroadcast(call) && sent.push(call.params[0])
          ? { error: { code: -32000, message: "not allowed" } }
          : undefined;
      const withdrawals = async () => (await tray.call("withdrawals")).withdrawals;
      const plan = (address, amount) => tray.call("planWithdrawal", { to: address, amount });
      const confirm = async ({ planId }) => {
        await tray.call("withdraw", { planId });
        await until(async () => (await withdrawals())[0].problem?.includes("No endpoint"));
      };
      await confirm(await plan(to, "6"));
      const next = await plan(other, "all");
      expect(next).toMatchObject({ amount: "10 USDC", warnings: [expect.stringContaining("Only one")] });
      await confirm(next);
      const late = await plan(to, "1");
      if (winner === "next") scene.onCall = undefined;
      else {
        await chain.client.request({ method: "eth_sendRawTransaction", params: [sent[0]] });
        await chain.client.mine({ blocks: 1 });
      }
      await until(async () => {
        await deepen(chain);
        return (await withdrawals()).every(({ state }) => state !== "sent");
      });
      await expect(tray.call("withdraw", { planId: late.planId })).rejects.toThrow();
      expect([await chain.balanceOf(to), await chain.balanceOf(other)]).toEqual(
        winner === "next" ? [0n, usdc(10)] : [usdc(6), 0n],
      );
      const lost = (await list()).withdrawals.filter(({ state }) => state === "failed");
      expect(lost).toMatchObject([{ problem: expect.stringContaining("Your other withdrawal") }]);
      expect(await books()).toEqual(CLEAN);
    },
  );

  test("from an embedding program's account needs a facilitator if that account signs no transactions", async ({
    setUp,
    expect,
  }) => {
    const { owner, chain, to, withdraw } = await setUp({ gas: "0.01", facilitator: true });
    owner.env.PURSER_PRIVATE_KEY = "";
    const { address, signTypedData } = owner.account;
    const server = await startServer({ dataDir: owner.dataDir, signer: { address, signTypedData } });
    owner.onClose(server.close);
    expect([(await withdraw("2")).stdout, await chain.balanceOf(to)]).toEqual([
      expect.stringContaining("The relayer"),
      usdc(2),
    ]);
    expect((await owner.unlocked(["wallet", "replace", "--yes"])).stderr).toContain("built into");
  });

  test("from a CDP wallet is signed by Coinbase, whose key Purser does not replace", async ({ setUp, expect }) => {
    const { owner, chain, to, withdraw } = await setUp({ gas: "0.01" });
    await startCdp(owner);
    expect([(await withdraw("2")).code, await chain.balanceOf(to)]).toEqual([0, usdc(2)]);
    expect((await owner.unlocked(["wallet", "replace", "--yes"])).stderr).toContain("PURSER_CDP_ACCOUNT_NAME");
  });
});

describe.concurrent("a replacement", () => {
  test("moves the money and the gas, keeps the budget, and refuses a stale client that starts the core", async ({
    rig,
    setUp,
    expect,
  }) => {
    const { owner, chain, replace, books } = await setUp({ gas: "0.01" });
    const oldFile = join(owner.home, "old.key");
    writeFileSync(oldFile, owner.key, { mode: 0o600 });
    Object.assign(owner.env, { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: oldFile });
    const agent = await owner.agent();
    await agent.fetch(`${rig.shop.url}/tides`);
    await until(async () => (await agent.status()).holds.length === 0);
    // With no keychain, the default changes nothing. Only on Linux can a test be kept away from the real one.
    const env = { DBUS_SESSION_BUS_ADDRESS: `unix:path=${join(owner.home, "no-bus")}` };
    if (isMet("linux"))
      expect((await owner.unlocked(["wallet", "replace", "--yes"], { env })).stderr).toContain("--key-file FILE");

    const { code, stdout, address } = await replace();
    expect([code, stdout]).toEqual([0, expect.stringMatching(new RegExp(`${address}[^]*9.99 USDC[^]*Base Sepolia`))]);
    expect([await chain.balanceOf(address), await chain.balanceOf(owner.address)]).toEqual([usdc(9.99), 0n]);
    expect(await chain.client.getBalance({ address })).toBeGreaterThan(parseEther("0.009"));
    await agent.fetch(`${rig.shop.url}/item?usd=0.01`);
    expect(await chain.balanceOf(address)).toBe(usdc(9.98));
    expect([(await agent.status()).day.remainingUsd, (await agent.receipts()).length]).toEqual([1.98, 2]);
    const kept = owner.file(`private/retired-keys/${owner.address.toLowerCase()}.key`);
    expect([readFileSync(kept, "utf8").trim(), isPrivate(kept)]).toEqual([owner.key, true]);

    await agent.close();
    await owner.cli(["stop"]);
    const stale = await owner.cli(["fetch", `${rig.shop.url}/tides`], { env: { PURSER_KEY_FILE: oldFile } });
    expect(stale.stderr).toMatch(new RegExp(`retired.*${address}`));
    expect(stale.stderr.toLowerCase()).not.toContain(owner.address.toLowerCase());
    const importing = await owner.cli(["wallet", "import"], { input: owner.key, env: { PURSER_KEY_FILE: "" } });
    expect(importing.stderr).toContain("retired");
    await owner.cli(["status"]);
    expect(await books()).toEqual(CLEAN);
  });

  test("leaves an open payment covered, and after a restart moves what it gives back", async ({
    setUp,
    newMerchant,
    expect,
  }) => {
    const { owner, chain, replace, list, to, withdraw, books } = await setUp({ facilitator: true });
    const merchant = await newMerchant({ usd: "0.1", onPaid: ({ deliver }) => deliver() });
    const agent = await owner.agent();
    for (const path of ["/taken", "/cancelled"]) await agent.fetch(merchant.url + path);
    await agent.close();
    const { code, stdout, address } = await replace();
    expect([code, await chain.balanceOf(address)]).toEqual([4, usdc(9.8)]);
    expect(stdout).toContain("Open payments hold 0.2 USDC");

    await owner.killCore();
    await chain.settle(merchant.payments[0].payload);
    const { name, version, address: verifyingContract } = chain.tokens.USDC;
    const message = { authorizer: owner.address, nonce: merchant.nonces()[1] };
    const signature = await owner.account.signTypedData({
      domain: { name, version, chainId: chain.chainId, verifyingContract },
      types: {
        CancelAuthorization: [
          { name: "authorizer", type: "address" },
          { name: "nonce", type: "bytes32" },
        ],
      },
      primaryType: "CancelAuthorization",
      message,
    });
    await chain.onToken(chain.tokens.USDC, "cancelAuthorization", [owner.address, message.nonce, signature]);
    await deepen(chain);
    await until(async () => (await list()).retired[0].state === "empty");
    expect(await chain.balanceOf(address)).toBe(usdc(9.9));

    // A refund that comes later can still be taken out.
    await chain.mint(owner.address, usdc(1));
    expect([(await withdraw("all", "--from", owner.address)).code, await chain.balanceOf(to)]).toEqual([0, usdc(1)]);
    expect(await books()).toEqual(CLEAN);
  });

  test("waits for gas, and when a thief gets in first, reports that and moves what is left", async ({
    setUp,
    expect,
  }) => {
    const scene = await setUp();
    const { owner, chain, to: thief, replace, giveGas, list, books } = scene;
    const { code, stdout, address } = await replace();
    expect([code, stdout]).toEqual([4, expect.stringMatching(new RegExp(`send [\\d.]+ ETH to ${owner.address}`))]);
    scene.onCall = async (call) => {
      if (!isBroadcast(call)) return;
      scene.onCall = undefined;
      await chain.onToken(chain.tokens.USDC, "transfer", [thief, usdc(6)], owner.address);
    };
    await giveGas("0.01");
    await until(async () => (await list()).withdrawals.some(({ state }) => state === "settled"));
    expect([await chain.balanceOf(address), (await list()).withdrawals.at(-1)]).toMatchObject([
      usdc(4),
      { state: "failed", problem: expect.stringContaining("took its place") },
    ]);
    expect(await books()).toMatchObject({ alarms: ["6"], differences: [expect.stringContaining("moved 6 USDC")] });
    expect((await owner.cli(["status"])).stdout).toContain("retired wallet");

    await owner.unlocked(["clear-outflows"]);
    const verify = () => owner.cli(["verify", "--chain"]);
    expect(await verify()).toMatchObject({ code: 0, stdout: expect.stringMatching(/moved 6 USDC.*marked as seen/) });
    await chain.mint(owner.address, usdc(6));
    await chain.onToken(chain.tokens.USDC, "transfer", [thief, usdc(6)], owner.address);
    expect((await verify()).code).toBe(1);
  });

  test("outlasts the restoring of an older backup", async ({ setUp, expect }) => {
    const { owner, replace, list } = await setUp({ funds: 0 });
    await owner.cli(["backup", "old.db"]);
    const { address } = await replace();
    await owner.cli(["stop"]);
    for (const name of readdirSync(owner.file("private")))
      if (name.startsWith("ledger.")) rmSync(owner.file("private", name));
    copyFileSync(join(owner.home, "old.db"), owner.file("private/ledger.db"));
    const env = { PURSER_KEY_FILE: "", PURSER_PRIVATE_KEY: owner.key };
    expect((await owner.cli(["wallet", "show"], { env })).stderr).toMatch(new RegExp(`retired.*${address}`));
    expect((await list()).retired).toMatchObject([{ address: owner.address }]);
  });
});

describe.concurrent("another wallet", () => {
  test("gets in after a stop only with the passphrase", async ({ newOwner, expect }) => {
    const owner = await newOwner({ funds: 0 });
    const key = generatePrivateKey();
    const [address, env] = [privateKeyToAddress(key), { PURSER_PRIVATE_KEY: key }];
    const show = (options) => owner.cli(["wallet", "show"], options);
    const refused = { code: 1, stderr: expect.stringMatching(new RegExp(`${owner.address}.*only its owner`)) };
    await show();
    await owner.cli(["stop"]);
    expect(await show({ env })).toMatchObject(refused);
    await owner.unlocked(["resume"]);
    await owner.cli(["stop"]);

    expect(await show({ env })).toMatchObject(refused);
    const noKey = { PURSER_PRIVATE_KEY: "" };
    expect(await owner.cli(["wallet", "import"], { input: key, env: noKey })).toMatchObject(refused);
    expect(await owner.cli(["wallet", "create"], { env: noKey })).toMatchObject(refused);
    const switching = ["wallet", "switch", address, "--yes"];
    expect((await owner.cli(switching, { env })).stderr).toContain("passphrase");
    expect((await show()).stdout).toContain(owner.address);

    expect((await owner.unlocked(switching, { env })).code).toBe(0);
    expect([(await show()).code, (await show({ env })).stdout]).toEqual([1, expect.stringContaining(address)]);
  });
});
