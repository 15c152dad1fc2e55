import { expect, test } from "vitest";
import { RpcError } from "../../src-core/rails/rpc-error.ts";
import { PAYEE } from "./in-memory-core.js";
import { CHARGE, depth, MAXIMUM, watchedCore } from "./watched-core.js";

/** Twenty hours go by, and the endpoint refuses the logs of the first twenty blocks. */
async function pruneOldLogs({ reader, pass }) {
  await pass(20, 3600);
  const { logs } = reader;
  reader.logs = async (payer, tokens, from, to) => {
    if (from < 20) throw new RpcError("refused", "has pruned those blocks");
    return logs(payer, tokens, from, to);
  };
}

/** A metered payment is taken and delivers nothing, and the endpoint stops giving logs. */
async function loseUndeliveredPayment({ chain, sendMetered }, call) {
  const { take } = await sendMetered(call, { delivers: false });
  take(CHARGE);
  chain.fault = "forgetful";
}

/** An EIP-3009 payment is taken, and the endpoint never gives its logs. */
async function loseExactPayment({ core, chain, reader }) {
  const { payment, handover } = await core.call();
  await handover.received();
  chain.settle({ ...payment.reservation, to: PAYEE }, payment.offer.amountAtomic);
  const { logs } = reader;
  const { txHash } = chain.eventFor(payment.reservation.nonce);
  reader.logs = async (...query) => (await logs(...query)).filter((log) => log.txHash !== txHash);
}

test("a search for one payment's log does not take another's transfer", async () => {
  const { chain, reader, sendMetered, hideCalldata, pass, outflows } = await watchedCore();
  hideCalldata();
  const first = await sendMetered();
  first.take(CHARGE);
  await pass(depth + 5);
  const { txHash } = first.finding();

  const second = await sendMetered();
  second.take(CHARGE);
  const { logs } = reader;
  reader.logs = async (...query) => (await logs(...query)).filter((log) => log.txHash === txHash);
  await pass(depth + 5);
  await pass(10, 31);
  expect(second.finding()).toBeNull();

  reader.logs = logs;
  await pass(5, 31);
  expect([second.finding()?.txHash, outflows()]).toEqual([chain.eventFor(second.nonce).txHash, []]);
});

test("a Permit2 payment that the chain shows as spent is not offered for paying again", async () => {
  const scene = await watchedCore();
  const { core, pass } = scene;
  const call = { intentId: "order" };
  await loseUndeliveredPayment(scene, call);
  await pass(depth + 5);
  await pass(30, 31);
  expect([await core.buy(call), core.approvals.waiting()]).toEqual(["authorization_expiring", []]);
});

test("a Permit2 payment's log is found on an endpoint that has no old blocks", async () => {
  const scene = await watchedCore();
  const { chain, sendMetered, pass, total } = scene;
  await pruneOldLogs(scene);
  (await sendMetered()).take(CHARGE);
  chain.fault = "forgetful";
  await pass(depth + 5);
  await pass(10, 31);
  expect(total()).toMatchObject({ spent: 0n, held: MAXIMUM });
  chain.fault = undefined;
  await pass(5, 31);
  expect(total()).toMatchObject({ spent: CHARGE, held: 0n });
});

test("a search that cannot reach far back for one payment still finds another's log", async () => {
  const scene = await watchedCore();
  const { chain, sendMetered, pass, total } = scene;
  await pass(300, 30);
  chain.habits = { keepsBlocks: 290 };
  await loseExactPayment(scene);
  (await sendMetered()).take(CHARGE);
  chain.fault = "forgetful";
  await pass(depth + 10, 61);
  chain.fault = undefined;
  await pass(5, 61);
  expect(total().spent).toBe(CHARGE);
});

test("a spent Permit2 payment counts as its maximum once its search has come to nothing, whatever else is sought", async () => {
  const scene = await watchedCore();
  const { core, pass } = scene;
  await pruneOldLogs(scene);
  await loseExactPayment(scene);
  const call = { intentId: "order" };
  await loseUndeliveredPayment(scene, call);
  await pass(30, 61);
  expect(await core.buy(call)).toBe("authorization_expiring");
  await pass(60, 61);
  expect(scene.total()).toMatchObject({ spent: MAXIMUM });
});
