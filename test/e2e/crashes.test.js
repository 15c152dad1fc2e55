import { once } from "node:events";
import { join } from "node:path";
import { describe } from "vitest";
import { ROOT } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

/** Settles a nonce once, and answers any repeat of it with what it stored. */
function remembering(merchant, at = () => {}) {
  const settled = new Map();
  merchant.onUnpaid = async ({ ask }) => {
    await at("asked");
    ask();
  };
  merchant.onPaid = async ({ payment, settle, response }) => {
    const { nonce } = payment.payload.authorization;
    await at("sent");
    if (!settled.has(nonce)) settled.set(nonce, settle());
    await settled.get(nonce);
    await at("settled");
    await new Promise((written) => response.write("the ", written));
    await at("half delivered");
    response.end("goods");
  };
}

async function expectPaidOnce(owner, merchant, expect) {
  const agent = await owner.agent();
  const retry = await agent.fetch(merchant.url, { intentId: "order" });
  expect(retry.body).toBe("the goods");
  await until(async () => (await agent.status()).day.spentUsd === 0.01);
  expect([merchant.nonces().length, await owner.paid()]).toEqual([1, usdc(0.01)]);
  const receipts = (await agent.receipts()).filter(({ payment }) => payment?.nonce === merchant.nonces()[0]);
  expect(receipts.length).toBeGreaterThanOrEqual(merchant.payments.length);
  expect((await owner.cli(["verify", "--chain"])).code).toBe(0);
}

describe.concurrent("killed with SIGKILL, the core pays nothing twice and every signature has a receipt", () => {
  test.for(["asked", "sent", "settled", "half delivered"])(
    "when the merchant has got as far as: %s",
    async (moment, { newOwner, newMerchant, expect }) => {
      const [owner, merchant] = [await newOwner(), await newMerchant()];
      let killed;
      remembering(merchant, (now) => {
        if (now === moment) killed ??= owner.killCore();
        return killed;
      });
      expect(await (await owner.agent()).fetch(merchant.url, { intentId: "order" })).toMatchObject({ isError: true });
      await killed;
      await expectPaidOnce(owner, merchant, expect);
    },
  );

  // Reserve, sync, mark as sent, land, hand over and settle, each before and after its commit.
  test.for(Array.from({ length: 12 }, (_, index) => index + 1))(
    "at write %i of the ledger",
    async (step, { newOwner, newMerchant, expect }) => {
      const [owner, merchant] = [await newOwner(), await newMerchant()];
      remembering(merchant);
      const { child } = await owner.serve([], {
        node: ["--require", join(ROOT, "test/rig/die-at.cjs")],
        env: { DIE_AT: String(step) },
      });
      const exit = once(child, "exit");
      await (await owner.agent()).fetch(merchant.url, { intentId: "order" });
      expect(await exit).toEqual(process.platform === "win32" ? [1, null] : [null, "SIGKILL"]);
      await expectPaidOnce(owner, merchant, expect);
    },
  );
});
