import { describe } from "vitest";
import { loadContracts } from "../rig/contracts.js";
import { randomAddress } from "../rig/shop.js";
import { test, usdc } from "./fixtures.js";

async function delegate({ client }, owner, bytecode) {
  const address = randomAddress();
  await client.setCode({ address, bytecode });
  await client.setCode({ address: owner.address, bytecode: `0xef0100${address.slice(2)}` });
}

describe.concurrent("a wallet with EIP-7702 code", () => {
  test.for([
    ["answers nothing", "0x00"],
    ["uses up all the gas that it is given", "0xfe"],
  ])(
    "that %s signs nothing, and pays once the code is gone",
    async ([, bytecode], { rig: { chain }, newOwner, newMerchant, expect }) => {
      const [owner, merchant] = [await newOwner(), await newMerchant()];
      await delegate(chain, owner, bytecode);
      const agent = await owner.agent();
      expect([await agent.fetch(merchant.url), merchant.payments]).toMatchObject([
        { denyCode: "wallet_has_code", charged: "no", next: expect.stringContaining("EIP-7702") },
        [],
      ]);
      await chain.client.setCode({ address: owner.address, bytecode: "0x" });
      await chain.client.mine({ blocks: 1 });
      expect([(await agent.fetch(merchant.url)).outcome, await owner.paid()]).toEqual(["paid_delivered", usdc(0.01)]);
    },
  );

  test("that takes its key's signatures pays as any other", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    await delegate(rig.chain, owner, (await loadContracts()).KeyAccount.code);
    const { outcome } = await (await owner.agent()).fetch(`${rig.shop.url}/tides`);
    expect([outcome, await owner.paid()]).toEqual(["paid_delivered", usdc(0.01)]);
  });
});
