import { describe, expect, test } from "vitest";
import { until, usdc } from "../rig/owner.js";
import { createSolanaOwner, startSolanaMerchant, startSolanaRig } from "../rig/solana.js";

/** Each test has a chain of its own, since several end every blockhash on it. */
async function setUp({ onTestFinished }, { policy, ...options } = {}) {
  const rig = await startSolanaRig();
  const owner = await createSolanaOwner(rig.chain, { ...options, policy: policy?.(rig) });
  onTestFinished(() => owner.close().finally(rig.stop));
  async function merchant(settings) {
    const started = await startSolanaMerchant(rig.chain, settings);
    owner.onClose(started.stop);
    return started;
  }
  return { ...rig, owner, agent: await owner.agent(), merchant };
}

const decided = (agent) => until(async () => (await agent.status()).holds.length === 0, 30_000);

describe.concurrent("on Solana", () => {
  test("the official merchant is paid in v2 and v1", async (context) => {
    const { chain, shop, agent } = await setUp(context);
    for (const path of ["item", "v1"]) await agent.fetch(`${shop.url}/${path}`);
    await decided(agent);
    expect(await chain.balanceOf(shop.payTo)).toBe(usdc(0.02));
  });
});
