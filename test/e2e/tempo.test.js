import { Credential } from "mppx";
import { tempo as mppxTempo } from "mppx/client";
import { deserialize } from "ox/tempo/TxEnvelopeTempo";
import { test as base, describe } from "vitest";
import { createOwner, until, usdc } from "../rig/owner.js";
import { formFleet, query, startPostgres } from "../rig/postgres.js";
import { startRpcProxy } from "../rig/rpc-proxy.js";
import { randomAddress } from "../rig/shop.js";
import { startTempoChain, startTempoShop } from "../rig/tempo.js";
import { perFile, reaches } from "./fixtures.js";

const test = base.extend({
  chain: perFile(startTempoChain),
  /** A shop, and an owner with a dollar whose endpoint is `rpc`. With `ownChain` the test may move the chain's clock. */
  async start({ chain: shared }, use) {
    const ends = [];
    await use(async ({ ownChain, policy, funds = 1, ...options } = {}) => {
      const chain = ownChain ? await startTempoChain() : shared;
      const [shop, rpc] = await Promise.all([startTempoShop(chain, options), startRpcProxy(chain.url)]);
      const owner = await createOwner({ ...chain, url: rpc.url }, { policy, funds });
      ends.push(owner.close, shop.stop, rpc.stop, ...(ownChain ? [chain.stop] : []));
      return { chain, shop, rpc, owner, agent: await owner.agent() };
    });
    for (const end of ends) await end();
  },
});

const verify = async (owner) => (await owner.cli(["verify", "--chain", "--json"])).json();
const keepPayment = (_, res) => res.sendStatus(500);

describe.concurrent("Tempo", () => {
  test("a sponsored payment costs the price alone, and an unsponsored one its real fee too", async ({
    start,
    expect,
  }) => {
    const { chain, shop, owner, agent } = await start();
    const sponsored = await agent.fetch(`${shop.url}/a`);
    expect(sponsored).toMatchObject({ outcome: "paid_delivered" });
    expect(await owner.paid()).toBe(usdc(0.01));

    const url = `${shop.url}/b?sponsored=false`;
    expect((await agent.quote(url)).selectedQuote).toMatchObject({ amountUsd: 0.0184, maxFeeUsd: 0.0084 });
    const own = await agent.fetch(url);
    expect(own).toMatchObject({ outcome: "paid_delivered" });
    expect(await chain.balanceOf(shop.payTo)).toBe(usdc(0.02));
    const paid = await owner.paid();
    expect(paid).toBeGreaterThan(usdc(0.02));

    expect((await reaches(agent, sponsored, "settled")).payment.amountUsd).toBe(0.01);
    expect(usdc((await reaches(agent, own, "settled")).payment.amountUsd)).toBe(paid - usdc(0.01));
    expect(await verify(owner)).toMatchObject({ chain: { ok: true, compared: 2 } });

    // The fees raise no alarm, and a transfer that Purser did not make does.
    const thief = randomAddress();
    const txHash = await chain.transfer(owner.address, thief, usdc(0.5));
    const outflows = await until(async () => {
      await agent.quote(`${shop.url}/c?price=0.9`);
      const { unexplainedOutflows } = await agent.status();
      return unexplainedOutflows.length > 0 && unexplainedOutflows;
    });
    expect(outflows).toMatchObject([{ txHash, symbol: "pathUSD" }]);
    expect(usdc(outflows[0].amount)).toBe((await owner.paid()) - paid);
    expect((await verify(owner)).chain.differences).toEqual([expect.stringContaining(txHash)]);
  });

  test("it signs what mppx's own client signs, but for the nonce and the gas", async ({ start, expect }) => {
    const { chain, shop, owner, agent } = await start();
    const client = mppxTempo.charge({ account: owner.account, getClient: () => chain.client });
    for (const sponsored of [true, false]) {
      await agent.fetch(`${shop.url}/a?sponsored=${sponsored}`);
      const sent = Buffer.from(JSON.stringify(shop.payments.at(-1))).toString("base64url");
      const ours = Credential.deserialize(`Payment ${sent}`);
      const theirs = Credential.deserialize(await client.createCredential({ challenge: ours.challenge, context: {} }));
      expect({ ...ours, payload: ours.payload.type }).toEqual({ ...theirs, payload: theirs.payload.type });

      // The first byte says whether it waits for a sponsor, and the library reads both kinds into one shape.
      expect(ours.payload.signature.slice(0, 4)).toBe(theirs.payload.signature.slice(0, 4));
      const [a, b] = [ours, theirs].map(({ payload }) => deserialize(payload.signature));
      const own = ["nonce", "gas", "maxFeePerGas", "maxPriorityFeePerGas", "validBefore", "signature", "feeToken"];
      const shared = (transaction) => Object.entries(transaction).filter(([field]) => !own.includes(field));
      expect(shared(a)).toEqual(shared(b));
      expect(a).toMatchObject({ nonce: 0n, gas: 700_000n, maxFeePerGas: 12_000_000_000n });
      expect(a.validBefore).toBeLessThanOrEqual(b.validBefore);
      expect(a.signature.type).toBe(b.signature.type);
      // The spec wants the fee's token named. mppx leaves it to the node.
      expect(a.feeToken).toBe(sponsored ? undefined : chain.token.address);
    }
  });

  test("the most that the fee can be counts against the caps and the balance, and is in the prompt", async ({
    start,
    expect,
  }) => {
    const policy = { caps: { perCallUsd: 0.06 }, approval: { thresholdUsd: 0.015 } };
    const { shop, owner, agent } = await start({ sponsored: false, policy, funds: 0.05 });
    expect(await agent.fetch(`${shop.url}/a?price=0.055`)).toMatchObject({ rule: "caps.perCallUsd" });
    expect(await agent.fetch(`${shop.url}/a?price=0.045`)).toMatchObject({
      denyCode: "insufficient_funds",
      next: expect.stringContaining("the network up to 0.0084 pathUSD"),
    });
    expect(shop.payments).toEqual([]);

    const tray = await owner.tray();
    const [result, prompt] = await Promise.all([agent.fetch(`${shop.url}/a`), tray.approve()]);
    expect(prompt).toMatchObject({
      amountUsd: 0.0184,
      upTo: true,
      tokenAmount: "0.01 pathUSD + a network fee of up to 0.0084 pathUSD",
    });
    expect(result.outcome).toBe("paid_delivered");
  });

  test("a new wallet pays a new payee a tenth of a cent, fee and all, within a cent", async ({ start, expect }) => {
    const { chain, shop, agent } = await start({ sponsored: false });
    const result = await agent.fetch(`${shop.url}/a?price=0.001`, { maxAmountUsd: 0.01 });
    expect([result.outcome, await chain.balanceOf(shop.payTo)]).toEqual(["paid_delivered", usdc(0.001)]);
    // Room for one more new account, which a later hardfork may charge the sender for.
    const { txRef: hash } = (await reaches(agent, result, "settled")).payment;
    expect((await chain.client.getTransactionReceipt({ hash })).gasUsed + 250_000n).toBeLessThan(700_000n);
  });

  test("a payment is resent as the same bytes, and lapses only once the chain has shown that it was not made", async ({
    start,
    expect,
  }) => {
    const { chain, shop, owner, agent } = await start({ ownChain: true, onPayment: keepPayment });
    const first = await agent.fetch(`${shop.url}/a`);
    await owner.killCore();
    await agent.fetch(`${shop.url}/a`);
    expect(shop.payments).toEqual([shop.payments[0], shop.payments[0]]);
    await chain.expire();
    await reaches(agent, first, "lapsed");
    expect(await owner.paid()).toBe(0n);
    expect(await verify(owner)).toMatchObject({ chain: { ok: true, compared: 1 } });
  });

  test("an endpoint with no old balances can still lapse a payment, once it shows logs that are as old", async ({
    start,
    expect,
  }) => {
    const { chain, shop, rpc, agent } = await start({ ownChain: true, onPayment: keepPayment });
    rpc.habits = { latestOnly: "refuses" };
    const result = await agent.fetch(`${shop.url}/a`);
    await chain.expire();
    await chain.client.mine({ blocks: 20 });
    expect((await reaches(agent, result, "lapsed")).payment.amountUsd).toBe(0);
  });

  test("an endpoint that fails on an expired payment's blocks does not silence the theft alarm", async ({
    start,
    expect,
  }) => {
    const { chain, shop, rpc, owner, agent } = await start({ ownChain: true, onPayment: keepPayment });
    await agent.fetch(`${shop.url}/a`);
    rpc.intercept = ({ method }) => (method === "eth_getLogs" ? { status: 503 } : undefined);
    await chain.expire();
    await chain.transfer(owner.address, randomAddress(), usdc(0.5));
    await until(async () => (await agent.status()).unexplainedOutflows.length > 0);
    expect((await agent.receipts())[0].payment.state).toBe("sent");
  });

  test("a fleet's admin settles and releases the holds of a member that is gone", async ({
    start,
    expect,
    onTestFinished,
  }) => {
    const [postgres, { chain, shop, owner, agent }] = await Promise.all([startPostgres(), start({ ownChain: true })]);
    onTestFinished(() => postgres.stop());
    const adminUrl = await postgres.newDatabase();
    await formFleet(adminUrl, [owner], {});
    shop.onPayment = keepPayment;
    for (const path of ["a", "b"]) await agent.fetch(`${shop.url}/${path}?sponsored=false`);
    // Its client would start another core, which would end the holds by itself.
    await agent.close();
    await owner.killCore();
    await chain.settle(shop.payments[0].payload);
    await chain.expire(60);
    await chain.expire(5);
    await query(adminUrl, "UPDATE purser.reservations SET moved_at = now() - interval '1 minute'");
    const released = await owner.cli(["fleet", "release", adminUrl, "--json"]);
    expect(released.json()).toEqual({ lapsed: 1, settled: 1, undecided: 0 });
  });

  test("an endpoint that leaves out a payment's logs cannot lapse it", async ({ start, expect }) => {
    const { chain, shop, rpc, owner, agent } = await start({ ownChain: true });
    rpc.intercept = ({ method }) => (method === "eth_getLogs" ? { result: [] } : undefined);
    const result = await agent.fetch(`${shop.url}/a`);
    await chain.expire();
    const searches = () => rpc.calls.filter(({ params }) => params?.[0]?.topics?.[1] === null).length;
    await until(() => searches() >= 2);
    expect((await agent.receipts())[0].payment.state).toBe("sent");
    rpc.intercept = undefined;
    await owner.killCore();
    await reaches(agent, result, "settled");
    expect((await agent.status()).unexplainedOutflows).toEqual([]);
  });

  test("a payment that fails on the chain costs its fee, which is counted, is no theft, and buys nothing", async ({
    start,
    expect,
  }) => {
    const policy = { approval: { thresholdUsd: 1 } };
    const { chain, shop, rpc, owner, agent } = await start({ sponsored: false, policy });
    // Only the transaction says whose fee it is, and two requests in three reach a backend that has yet to see it.
    let asked = 0;
    rpc.intercept = ({ method }) =>
      method === "eth_getTransactionByHash" && ++asked % 3 ? { result: null } : undefined;
    await agent.fetch(`${shop.url}/first`);
    shop.onPayment = keepPayment;
    const buy = () => agent.fetch(`${shop.url}/a?price=0.2`, { intentId: "tides" });
    const result = await buy();
    const txHash = await chain.transfer(owner.address, randomAddress(), usdc(0.9));
    const before = await owner.paid();
    expect(await chain.settle(shop.payments[1].payload)).toMatchObject({ status: "0x0" });
    const { payment } = await reaches(agent, result, "settled");
    expect(usdc(payment.amountUsd)).toBe((await owner.paid()) - before);
    expect((await verify(owner)).chain.differences).toEqual([expect.stringContaining(txHash)]);
    expect(payment.settlementConfirmed).toBe(false);

    // That transaction is spent, so the same call pays anew.
    await chain.mint(owner.address, usdc(1));
    shop.onPayment = undefined;
    expect(await buy()).toMatchObject({ outcome: "paid_delivered" });
    expect(await chain.balanceOf(shop.payTo)).toBe(usdc(0.21));
  });

  test("an idle pass asks for the newest block and the balances, and nothing else", async ({ start, expect }) => {
    const { shop, rpc, agent } = await start({ funds: 0.005 });
    // A refusal for want of funds reads the chain first.
    const pass = () => agent.quote(`${shop.url}/a`);
    await pass();
    await pass();
    rpc.calls.length = 0;
    await pass();
    expect([...new Set(rpc.calls.map(({ method }) => method))]).toEqual(["eth_getBlockByNumber", "eth_call"]);
  });

  test("a replaced wallet is emptied, but for what is too little to pay a fee", async ({ start, expect }) => {
    const { owner } = await start();
    const { code, stdout } = await owner.unlocked(["wallet", "replace", "--key-file", "new.key", "--yes"]);
    expect(code, stdout).toBe(0);
    expect(await owner.paid()).toBeGreaterThan(usdc(0.95));
  });

  test("the owner withdraws everything, with the fee paid from the token", async ({ start, expect }) => {
    const { chain, owner, agent } = await start();
    const withdraw = (to) => owner.unlocked(["wallet", "withdraw", "--to", to, "--amount", "all", "--yes"]);
    expect((await withdraw("0xfeec000000000000000000000000000000000000")).stderr).toContain("Tempo's own contracts");
    const to = randomAddress();
    const { code, stdout } = await withdraw(to);
    expect(code, stdout).toBe(0);
    expect(await chain.balanceOf(to)).toBeGreaterThan(usdc(0.95));
    expect(await verify(owner)).toMatchObject({ chain: { ok: true } });
    expect((await agent.status()).unexplainedOutflows).toEqual([]);
  });
});
