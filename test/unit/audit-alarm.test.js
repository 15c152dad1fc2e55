import { expect, test } from "vitest";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { auditChain } from "../../src-core/rails/audit.ts";
import { auditWallet } from "../../src-core/rails/evm/watch/audit.ts";
import { PAYER } from "./in-memory-core.js";
import { CHARGE, depth, TOKEN, watchedCore } from "./watched-core.js";

async function auditOf({ core, reader }, since, tokens) {
  const wallet = { network: TOKEN.network, payer: PAYER, since: Math.floor(since / 1000), firstBlock: null };
  const audit = (open, audited, caller) =>
    auditWallet({ open, tokens, withdrawals: () => [] }, reader, audited, caller);
  return auditChain(core, [wallet], () => ({ audit }), { hasLeft: () => false, progress() {} });
}

test("an audit finds the payments in a token that the policy no longer lists", async () => {
  const scene = await watchedCore();
  const since = scene.core.now;
  const payment = await scene.sendExact();
  payment.take();
  await scene.pass(depth + 2);
  expect(payment.row().state).toBe("settled");
  expect(await auditOf(scene, since, [TOKENS[1]])).toMatchObject({ ok: true, compared: 1, differences: [] });
});

test("an audit raises no alarm for Purser's own payment that names no nonce and that the observer has yet to read", async () => {
  const scene = await watchedCore();
  const since = scene.core.now;
  scene.hideCalldata();
  (await scene.sendMetered()).take(CHARGE);
  scene.nextBlock();
  const { differences } = await auditOf(scene, since, [TOKEN]);
  expect({ differences, outflows: scene.outflows() }).toEqual({
    differences: [expect.stringContaining("moved 0.025 USDC")],
    outflows: [],
  });
});
