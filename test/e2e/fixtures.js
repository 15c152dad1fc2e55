import { test as base } from "vitest";
import { startRig } from "../rig/index.js";
import { startInternet } from "../rig/internet.js";
import { startMerchant } from "../rig/merchant.js";
import { createOwner, until } from "../rig/owner.js";
import { startPostgres } from "../rig/postgres.js";
import { startRpcProxy } from "../rig/rpc-proxy.js";

export { until, usdc } from "../rig/owner.js";

/** A fixture that makes things for one test, and ends them after it. */
function maker(make, end) {
  return async ({ rig }, use) => {
    const made = [];
    await use(async (...options) => {
      const thing = await make(rig, ...options);
      made.push(thing);
      return thing;
    });
    await Promise.all(made.map(end));
  };
}

/** A fixture that is started once for the tests of a file that ask for it, and ended after the last. */
export function perFile(start, end = (thing) => thing.stop()) {
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  const fixture = async ({}, use) => {
    const thing = await start();
    await use(thing);
    await end(thing);
  };
  return [fixture, { scope: "file" }];
}

/** The tests in a file share one rig, and one database server if they ask for it. Each has a wallet and a data directory of its own. */
export const test = base.extend({
  rig: perFile(startRig),
  postgres: perFile(startPostgres),
  newOwner: maker(
    (rig, { chain = rig.chain, ...options } = {}) => createOwner(chain, options),
    (owner) => owner.close(),
  ),
  newMerchant: maker(
    (rig, { chain = rig.chain, ...options } = {}) => startMerchant(chain, options),
    (merchant) => merchant.stop(),
  ),
  newInternet: maker(
    (_, standIns) => startInternet(standIns),
    (internet) => internet.stop(),
  ),
  newRpc: maker(
    (rig, intercept, chain = rig.chain) => startRpcProxy(chain.url, intercept),
    (proxy) => proxy.stop(),
  ),
});

/** Repeats a call that has run out of `callSeconds` with its work unfinished, as it says to, and resolves with its real result. */
export function finished(call) {
  return until(async () => [await call()].find(({ outcome }) => outcome !== "payment_in_progress"));
}

/** Waits until the chain has put a call's payment in this state, and resolves with its receipt. */
export function reaches(agent, { receiptId }, state) {
  return until(async () =>
    (await agent.receipts({ search: receiptId })).find(
      (receipt) => receipt.receiptId === receiptId && receipt.payment?.state === state,
    ),
  );
}
