import { expect, test } from "vitest";
import { auditChain } from "../../src-core/rails/audit.ts";
import { auditWallet } from "../../src-core/rails/evm/watch/audit.ts";
import { PAYER } from "./in-memory-core.js";
import { CHARGE, TOKEN, watchedCore } from "./watched-core.js";

test("an audit raises no alarm for Purser's own payment that names no nonce and that the observer has yet to read", async () => {
  const scene = await watchedCore();
  const { core, reader } = scene;
  const wallet = { network: TOKEN.network, payer: PAYER, since: Math.floor(core.now / 1000), firstBlock: null };
  scene.hideCalldata();
  (await scene.sendMetered()).take(CHARGE);
  scene.nextBlock();
  const audit = (open, audited, caller) =>
    auditWallet({ open, tokens: [TOKEN], withdrawals: () => [] }, reader, audited, caller);
  const { differences } = await auditChain(core, [wallet], () => ({ audit }), { hasLeft: () => false, progress() {} });
  expect({ differences, outflows: scene.outflows() }).toEqual({
    differences: [expect.stringContaining(`${CHARGE} units`)],
    outflows: [],
  });
});
