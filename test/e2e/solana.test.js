import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { secondSigner } from "../../src-core/wallet/second-key.ts";
import { until, usdc } from "../rig/owner.js";
import { createSolanaOwner, randomSolanaAddress, startSolanaMerchant, startSolanaRig } from "../rig/solana.js";

/** Each test has a chain of its own, since several end every blockhash on it. */
async function setUp(onTestFinished, policy) {
  const rig = await startSolanaRig({ finality: 0 });
  const owner = await createSolanaOwner(rig.chain, { policy: policy?.(rig) });
  onTestFinished(() => owner.close().finally(rig.stop));
  const agent = await owner.agent();
  const tray = await owner.tray();
  const shows = (probe) =>
    until(async () => {
      await tray.call("readBalances");
      return probe(await agent.status());
    }, 30_000);
  return {
    ...rig,
    owner,
    agent,
    shows,
    decided: () => shows(({ holds }) => holds.length === 0),
    audit: async () => (await owner.cli(["verify", "--chain", "--json"])).json().chain,
    withdraw: (to, amount) => owner.unlocked(["wallet", "withdraw", "--to", to, "--amount", amount, "--yes"]),
    async merchant(settings) {
      const started = await startSolanaMerchant(rig.chain, settings);
      owner.onClose(started.stop);
      return started;
    },
  };
}

describe.concurrent("on Solana", () => {
  test("official merchants are paid, equal purchases apart, and a sign-in is free", async ({
    expect,
    onTestFinished,
  }) => {
    const { chain, shop, owner, agent, merchant, decided, audit } = await setUp(onTestFinished);
    // Every purchase gets the same blockhash.
    let first;
    chain.overrides.getLatestBlockhash = (honest) => (first ??= honest());
    const wordy = await merchant({ extra: { memo: "é€😀x".repeat(25) + "y".repeat(6) } });
    const urls = [...["item", "v1", "memo", "memo", "articles/1"].map((path) => `${shop.url}/${path}`), wordy.url];
    for (const [index, url] of urls.entries())
      expect((await agent.fetch(url, { intentId: `intent-${index}` })).outcome, url).toBe("paid_delivered");
    await decided();
    await agent.fetch(`${shop.url}/articles/1`);
    expect([await owner.paid(), await chain.balanceOf(shop.payTo)]).toEqual([usdc(0.06), usdc(0.05)]);
    expect([shop.admitted, chain.lamportsOf(owner.address)]).toEqual([[owner.address], 0n]);
    expect(await audit()).toMatchObject({ ok: true, compared: 6 });
  });

  test("a retry is the same bytes until a whole history shows that they are dead", async ({
    expect,
    onTestFinished,
  }) => {
    const { chain, owner, agent, merchant, decided, shows } = await setUp(onTestFinished);
    const shop = await merchant({ onPaid: ({ response }) => response.writeHead(500).end() });
    for (let tries = 0; tries < 2; tries++) await agent.fetch(shop.url);
    expect([shop.payments.length, shop.nonces().length]).toEqual([2, 1]);
    chain.expire();
    await decided();
    expect((await agent.status()).day.spentUsd).toBe(0);

    // The second is taken, and the endpoint leaves it out of the history.
    chain.overrides.getSignaturesForAddress = () => [];
    shop.onPaid = async ({ settle, response }) => response.writeHead(500).end(await settle());
    await agent.fetch(shop.url);
    expect(shop.nonces().length).toBe(2);
    const status = await shows((now) => {
      chain.expire();
      return now.networks[0].unread && now;
    });
    expect([status.holds.length, status.unexplainedOutflows]).toEqual([1, []]);
    chain.overrides = {};
    await decided();
    expect([(await agent.status()).day.spentUsd, await owner.paid()]).toEqual([0.01, usdc(0.01)]);
  });

  test("another cluster's endpoint gets nothing signed, and a theft is named", async ({ expect, onTestFinished }) => {
    const { chain, shop, owner, agent, audit } = await setUp(onTestFinished);
    chain.overrides.getGenesisHash = () => "5eykt4UsFv8P8NJdTREpY1vzqKqZKvdpKuc147dw2N9d";
    await owner.killCore();
    expect((await agent.fetch(`${shop.url}/item`)).denyCode).toBe("chain_unreadable");
    expect(JSON.stringify((await agent.status()).problems)).toContain("another cluster");
    chain.overrides = {};
    await agent.fetch(`${shop.url}/item`);
    const theft = await chain.transfer(owner.seed, shop.payTo, usdc(3));
    const outflows = await until(async () => {
      await agent.quote(`${shop.url}/item`);
      return (await agent.status()).unexplainedOutflows[0];
    }, 30_000);
    expect(outflows).toMatchObject({ txHash: theft, to: shop.payTo });
    expect((await audit()).differences).toEqual([expect.stringContaining(theft)]);
  });

  test("a withdrawal goes by a facilitator or its own SOL, or says what to send", async ({
    expect,
    onTestFinished,
  }) => {
    const { chain, shop, owner, agent, withdraw, audit } = await setUp(onTestFinished, ({ facilitator }) => ({
      facilitators: [facilitator.url],
    }));
    const fresh = randomSolanaAddress();
    expect((await withdraw(await chain.tokenAccountOf(shop.payTo), "1")).stderr).toContain("token account");
    const [, sol] = new RegExp(`Send (\\S+) SOL to ${owner.address}`).exec((await withdraw(fresh, "1")).stderr);
    expect((await withdraw(shop.payTo, "2")).stdout).toContain("facilitator");
    chain.airdrop(owner.address, BigInt(Math.round(sol * 1e9)));
    expect(await withdraw(fresh, "all")).toMatchObject({ code: 0 });
    expect([await chain.balanceOf(shop.payTo), await chain.balanceOf(fresh)]).toEqual([usdc(2), usdc(8)]);
    expect([(await audit()).differences, (await agent.status()).unexplainedOutflows]).toEqual([[], []]);
  });

  test("a withdrawal that never lands is one transaction, and fails once it is dead", async ({
    expect,
    onTestFinished,
  }) => {
    const { chain, shop, owner, withdraw } = await setUp(onTestFinished);
    chain.airdrop(owner.address, 10_000_000n);
    const sent = [];
    chain.overrides.sendTransaction = (_, wire) => {
      if (sent.push(wire) === 2) chain.expire();
      return "dropped";
    };
    const { code, stdout, stderr } = await withdraw(shop.payTo, "1");
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("expired")]);
    expect([sent.length, new Set(sent).size, await owner.paid()]).toEqual([2, 1, 0n]);
  });

  test("a replaced wallet's USDC and SOL go to its successor", async ({ expect, onTestFinished }) => {
    const { chain, owner } = await setUp(onTestFinished);
    chain.airdrop(owner.address, 10_000_000n);
    expect(await owner.unlocked(["wallet", "replace", "--key-file", "new.key", "--yes"])).toMatchObject({ code: 0 });
    const { address } = secondSigner(readFileSync(join(owner.home, "new.key"), "utf8").trim());
    await until(() => chain.lamportsOf(address) > 7_000_000n, 30_000);
    expect([await chain.balanceOf(address), chain.lamportsOf(owner.address)]).toEqual([usdc(10), 0n]);
  });
});
