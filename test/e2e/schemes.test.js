import { PERMIT2_ADDRESS, x402UptoPermit2ProxyAddress } from "@x402/evm";
import { encodeFunctionData, parseEther } from "viem";
import { describe } from "vitest";
import { FORWARDER, startChain } from "../rig/chain.js";
import { toBase64 } from "../rig/merchant.js";
import { randomAddress } from "../rig/shop.js";
import { test as base, perFile, reaches, until, usdc } from "./fixtures.js";

const test = base.extend({
  mainnet: perFile(() => startChain({ chainId: 8453 })),
});

const both = (...chains) => ({
  networks: Object.fromEntries(chains.map(({ network, url }) => [network, { rpcUrl: url }])),
});
const allowPermit2 = (chain, owner, amount) =>
  chain.onToken(chain.tokens.USDC, "approve", [PERMIT2_ADDRESS, usdc(amount)], owner.address);
const offerIn = (merchant, chain, token, amount, extra = {}) =>
  merchant.offer({ network: chain.network, asset: token.address, amount: String(amount), extra });

describe.concurrent("Permit2", () => {
  test("upto holds the maximum, and gives back what the chain did not take", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const url = `${rig.shop.url}/metered?used=0.025`;
    expect(await agent.fetch(url)).toMatchObject({
      denyCode: "permit2_allowance_required",
      next: expect.stringContaining("sends no transactions"),
    });
    await allowPermit2(rig.chain, owner, 1);
    expect((await agent.fetch(url, { maxAmountUsd: 0.05 })).denyCode).toBe("per_call_cap_exceeded");
    const result = await agent.fetch(url);
    expect(result.next).toContain("up to $0.10");
    expect((await reaches(agent, result, "settled")).payment.settledAmountUsd).toBe(0.025);
    await until(async () => (await agent.status()).day.heldUsd === 0);
    expect([
      await owner.paid(),
      (await agent.status()).day.remainingUsd,
      (await owner.cli(["verify", "--chain"])).code,
    ]).toEqual([usdc(0.025), 1.975, 0]);
  });

  test("what upto did not take stays held while a reorganisation could take it", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const chain = await startChain({ blockTime: 0 });
    const [owner, merchant] = [await newOwner({ chain }), await newMerchant({ chain })];
    owner.onClose(chain.stop);
    await allowPermit2(chain, owner, 1);
    merchant.offers = () => [
      merchant.offer({ scheme: "upto", amount: "100000", extra: { facilitatorAddress: chain.operator } }),
    ];
    merchant.onPaid = ({ response }) => response.end("the goods");
    const take = async (dollars) => {
      const { permit2Authorization: signed, signature } = merchant.payments[0].payload;
      const terms = [signed, usdc(dollars), owner.address, signed.witness, signature];
      await chain.send(x402UptoPermit2ProxyAddress, chain.contracts.UptoProxy.abi, "settle", terms);
    };
    const agent = await owner.agent();
    const result = await agent.fetch(merchant.url);
    const tallies = async () => {
      const [{ day }, { total }] = [await agent.status(), await agent.call("list_receipts", { totalsBy: "day" })];
      expect(total.test).toMatchObject({ spentUsd: day.spentUsd, heldUsd: day.heldUsd });
      return [day.spentUsd, day.heldUsd, day.remainingUsd];
    };

    await take(0.025);
    await reaches(agent, result, "settled");
    expect(await tallies()).toEqual([0.025, 0.075, 1.9]);
    expect((await owner.cli(["receipts", "--csv"])).stdout).toContain(",0.100000,0.025000,0.075000,settled,");
    await chain.client.request({ method: "anvil_reorg", params: [1, []] });
    await take(0.06);
    await until(async () => (await agent.status()).day.spentUsd === 0.06);
    expect(await tallies()).toEqual([0.06, 0.04, 1.9]);
    await chain.client.mine({ blocks: 10, interval: 1 });
    await until(async () => (await agent.status()).day.heldUsd === 0);
    expect([await tallies(), (await owner.cli(["verify", "--chain"])).code]).toEqual([[0.06, 0, 1.94], 0]);
  });

  test("a gasless permit is for that amount only, and one is open at a time", async ({
    rig: { chain, shop },
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const buy = (used) => agent.fetch(`${shop.url}/metered-gasless?used=${used}`);
    expect([(await buy("0.04")).outcome, (await buy("0.07")).outcome]).toEqual(Array(2).fill("paid_delivered"));
    const left = await chain.client.readContract({
      address: chain.tokens.USDC.address,
      abi: chain.contracts.Token.abi,
      functionName: "allowance",
      args: [owner.address, PERMIT2_ADDRESS],
    });
    expect([left, await owner.paid()]).toEqual([usdc(0.03), usdc(0.11)]);

    await until(async () => (await agent.status()).day.heldUsd === 0);

    // After a receipt for zero the whole maximum can still be settled, so it stays held.
    const zero = await buy("0");
    expect([(await buy("0.01")).denyCode, (await agent.status()).day.heldUsd]).toEqual(["permit_busy", 0.1]);
    await reaches(agent, zero, "lapsed");
    expect((await buy("0.01")).outcome).toBe("paid_delivered");
  });

  test("exact moves through Permit2 too", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    await reaches(agent, await agent.fetch(`${rig.shop.url}/permit2`), "settled");
    expect([await owner.paid(), (await agent.status()).unexplainedOutflows]).toEqual([usdc(0.01), []]);
  });

  test("retries and a crash sign one nonce, and a used nonce that no calldata names counts as the maximum", async ({
    rig: { chain },
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    await allowPermit2(chain, owner, 1);
    const merchant = await newMerchant({ onPaid: ({ response }) => response.destroy() });
    merchant.offers = () => [
      merchant.offer({ scheme: "upto", amount: "100000", extra: { facilitatorAddress: FORWARDER } }),
    ];
    const agent = await owner.agent();
    const result = await agent.fetch(merchant.url);
    await owner.killCore();
    await agent.fetch(merchant.url);
    expect([merchant.payments.length, merchant.nonces().length]).toEqual([2, 1]);

    const { permit2Authorization: signed, signature } = merchant.payments[0].payload;
    const data = encodeFunctionData({
      abi: chain.contracts.UptoProxy.abi,
      functionName: "settle",
      args: [signed, 1000n, owner.address, signed.witness, signature],
    });
    await chain.send(FORWARDER, chain.contracts.Forwarder.abi, "forward", [x402UptoPermit2ProxyAddress, data]);
    expect((await reaches(agent, result, "settled")).payment).toMatchObject({
      settledAmountUsd: 0.1,
      chainFinding: { kind: "nonce_used" },
    });
    expect([await owner.paid(), (await agent.status()).unexplainedOutflows]).toEqual([1000n, []]);
  });
});

describe.concurrent("MPP", () => {
  test("an evm charge is paid by MPP, though the server shows x402 too", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const result = await agent.fetch(`${rig.shop.url}/mpp`);
    expect(result).toMatchObject({
      body: '{"paidBy":"mpp"}',
      merchantText: { description: "Marées 潮汐表" },
      passedOver: [{ cause: "not_chosen" }],
    });
    expect(await reaches(agent, result, "settled")).toMatchObject({
      quote: { rail: "mpp" },
      payment: { txRef: result.payment.txRef },
    });
    expect((await agent.fetch(`${rig.shop.url}/mpp`)).outcome).toBe("paid_delivered");
    expect(await owner.paid()).toBe(usdc(0.02));
  });

  test("a challenge is paid once, however often it is offered", async ({ rig, newOwner, newMerchant, expect }) => {
    const challenge = (await fetch(`${rig.shop.url}/mpp`)).headers.get("www-authenticate");
    const merchant = await newMerchant({
      onUnpaid: ({ headers, response }) =>
        response.writeHead(headers.authorization ? 200 : 402, { "www-authenticate": challenge }).end(),
    });
    const agent = await (await newOwner()).agent();
    expect([(await agent.fetch(merchant.url)).outcome, (await agent.fetch(merchant.url)).denyCode]).toEqual([
      "paid_delivered",
      "nonce_reused",
    ]);
  });
});

describe.concurrent("networks and tokens", () => {
  test("of two chains, the one that the wallet can cover is paid, and payments count each other", async ({
    rig: { chain },
    mainnet,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner({ policy: both(chain, mainnet), funds: 0.01 });
    await mainnet.mint(owner.address, usdc(0.04));
    const merchant = await newMerchant({
      onPaid: async ({ payment, deliver }) =>
        deliver(await (payment.accepted.network === chain.network ? chain : mainnet).settle(payment.payload)),
    });
    merchant.offers = () => [offerIn(merchant, mainnet, mainnet.tokens.USDC, 20_000), merchant.offer()];
    const agent = await owner.agent();
    const results = await Promise.all([1, 2, 3, 4].map((n) => agent.fetch(`${merchant.url}/${n}`)));
    expect(merchant.payments.map(({ accepted }) => accepted.network).sort()).toEqual([
      mainnet.network,
      mainnet.network,
      chain.network,
    ]);
    expect(results.find(({ denyCode }) => denyCode).next).toMatch(
      /On Base Sepolia the merchant takes 0.01 USDC.*On Base the merchant takes 0.02 USDC, and the wallet holds/,
    );
    expect([await owner.paid(), await mainnet.balanceOf(owner.address)]).toEqual([usdc(0.01), 0n]);
    // Real and test money are tallied apart.
    expect(await agent.status()).toMatchObject({ test: false, day: { remainingUsd: 1.96 } });
    expect(await (await owner.agent({ env: { PURSER_TEST_MODE: "1" } })).status()).toMatchObject({
      test: true,
      day: { remainingUsd: 1.99 },
    });
  });

  test("real money needs its network enabled, and a client that is not held to test networks", async ({
    rig: { chain },
    mainnet,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant({ chain: mainnet });
    expect(await (await (await newOwner()).agent()).fetch(merchant.url)).toMatchObject({
      denyCode: "network_not_enabled",
      next: expect.stringContaining("Base (eip155:8453)"),
    });
    const owner = await newOwner({ chain: mainnet, policy: both(chain, mainnet) });
    for (const env of [{ PURSER_TEST_MODE: "1" }, { PAYFETCH_TEST_MODE: "0" }])
      expect((await (await owner.agent({ env })).fetch(merchant.url)).denyCode).toBe("test_mode");
    expect([(await (await owner.agent()).fetch(merchant.url)).outcome, await owner.paid()]).toEqual([
      "paid_delivered",
      usdc(0.01),
    ]);
  });

  test("a Parallel merchant is paid in its own format, in USDC, USDp and sUSDp, under caps in dollars", async ({
    mainnet,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { USDC, USDp, sUSDp } = mainnet.tokens;
    const owner = await newOwner({ chain: mainnet });
    for (const token of [USDp, sUSDp]) await mainnet.mint(owner.address, parseEther("20"), token);
    const merchant = await newMerchant({
      chain: mainnet,
      async onPaid({ url, payment, settle, response }) {
        if (url === "/limited")
          return response.writeHead(402, { "retry-after": "900" }).end('{"error":"RATE_LIMIT_EXCEEDED"}');
        expect(Object.entries(payment).slice(0, 3)).toEqual([
          ["scheme", "exact"],
          ["network", "base"],
          ["method", "transferWithAuthorization"],
        ]);
        const txHash = await settle(mainnet.tokens[url.slice(1)]);
        response
          .writeHead(200, {
            "payment-response": toBase64({
              success: true,
              txHash,
              route: "direct",
              chain: "base",
              networkId: mainnet.network,
              gasSponsored: true,
            }),
          })
          .end("ok");
      },
    });
    merchant.offers = () =>
      [
        [USDC, 40_000],
        [USDp, parseEther("0.04")],
        [sUSDp, parseEther("0.04")],
      ].map(([token, amount]) => offerIn(merchant, mainnet, token, amount, { decimals: token.decimals }));
    const agent = await owner.agent();
    const prices = [];
    for (const symbol of ["USDC", "USDp", "sUSDp"]) {
      const result = await agent.fetch(`${merchant.url}/${symbol}`, { payWith: symbol.toLowerCase() });
      expect((await reaches(agent, result, "settled")).payment.txRef).toBe(result.payment.txRef);
      prices.push(result.payment.amountUsd);
    }
    // A share is worth $1.25, rounded up.
    expect(prices).toEqual([0.04, 0.04, 0.050001]);
    expect([
      await owner.paid(),
      await mainnet.balanceOf(merchant.payTo, USDp),
      await mainnet.balanceOf(merchant.payTo, sUSDp),
    ]).toEqual([40_000n, parseEther("0.04"), parseEther("0.04")]);
    expect(await agent.fetch(`${merchant.url}/limited`)).toMatchObject({
      outcome: "payment_rejected",
      merchantText: { reason: "RATE_LIMIT_EXCEEDED" },
      retryAfterSeconds: 900,
    });
  });

  test("a vault that cannot be read is not paid from", async ({ mainnet, newOwner, newMerchant, newRpc, expect }) => {
    const rpc = await newRpc(() => ({ status: 503 }), mainnet);
    const merchant = await newMerchant({ chain: mainnet });
    merchant.offers = () => [offerIn(merchant, mainnet, mainnet.tokens.sUSDp, 1)];
    const agent = await (await newOwner({ chain: mainnet, policy: both({ ...mainnet, url: rpc.url }) })).agent();
    expect([(await agent.fetch(merchant.url)).denyCode, merchant.payments]).toEqual(["price_unavailable", []]);
  });

  test("the owner's own token pays once it is accepted, and only if its domain is the contract's", async ({
    rig: { chain },
    newOwner,
    newMerchant,
    expect,
  }) => {
    const token = { address: randomAddress(), symbol: "EURx", decimals: 2, name: "Euro X", version: "3" };
    await chain.deployToken(token);
    const owner = await newOwner();
    await chain.mint(owner.address, 500n, token);
    const merchant = await newMerchant({ onPaid: async ({ settle, deliver }) => deliver(await settle(token)) });
    merchant.offers = () => [offerIn(merchant, chain, token, 5)];
    const agent = await owner.agent();
    const add = (changes) => owner.edit({ tokens: [{ ...token, network: "base-sepolia", priceUsd: 1.2, ...changes }] });
    add({ version: "1" });
    expect((await agent.fetch(merchant.url)).passedOver).toMatchObject([{ cause: "unknown_asset" }]);
    await owner.unlocked(["policy", "accept"]);
    expect((await agent.fetch(merchant.url)).denyCode).toBe("token_domain_mismatch");
    add();
    await owner.unlocked(["policy", "accept"]);
    expect((await agent.fetch(merchant.url)).payment.amountUsd).toBe(0.06);
    expect(await chain.balanceOf(merchant.payTo, token)).toBe(5n);
  });

  test("EIP-3009 goes before Permit2 and then the cheapest, and each other offer says why not", async ({
    rig: { chain },
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    await allowPermit2(chain, owner, 1);
    const merchant = await newMerchant();
    const offers = [
      { amount: "1", extra: { assetTransferMethod: "permit2" } },
      { network: "solana:devnet" },
      { amount: "0.5" },
      { amount: "3000" },
      { amount: "2000" },
      { amount: "5000000" },
    ];
    merchant.offers = () => offers.map(merchant.offer);
    const { passedOver } = await (await owner.agent()).fetch(merchant.url);
    expect(passedOver.map(({ index, cause }) => [index, cause])).toEqual([
      [0, "not_chosen"],
      [1, "unsupported_network"],
      [2, "bad_amount"],
      [3, "not_chosen"],
      [5, "per_call_cap_exceeded"],
    ]);
    expect(await owner.paid()).toBe(2000n);
  });
});
