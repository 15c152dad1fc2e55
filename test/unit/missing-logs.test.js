import { expect, test } from "vitest";
import { RpcError } from "../../src-core/chain/chain-reader.ts";
import { PAYEE } from "./in-memory-core.js";
import { CHARGE, depth, MAXIMUM, watchedCore } from "./watched-core.js";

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
  const { core, chain, sendMetered, pass } = await watchedCore();
  const call = { intentId: "order" };
  const { id, take } = await sendMetered(call);
  core.ledger.update(id, { delivery: "failed", content: null });
  take(CHARGE);
  chain.fault = "forgetful";
  await pass(depth + 5);
  await pass(30, 31);
  expect([await core.buy(call), core.purchases.approvals.waiting()]).toEqual(["authorization_expiring", []]);
});

test("a Permit2 payment's log is found on an endpoint that has no old blocks", async () => {
  const { chain, reader, sendMetered, pass, total } = await watchedCore();
  await pass(20, 3600);
  const { logs } = reader;
  reader.logs = async (payer, tokens, from, to) => {
    if (from < 20) throw new RpcError("refused", "has pruned those blocks");
    return logs(payer, tokens, from, to);
  };
  (await sendMetered()).take(CHARGE);
  chain.fault = "forgetful";
  await pass(depth + 5);
  await pass(10, 31);
  expect(total()).toMatchObject({ spent: 0n, held: MAXIMUM });
  chain.fault = undefined;
  await pass(5, 31);
  expect(total()).toMatchObject({ spent: CHARGE, held: 0n });
});

test("a search that cannot find its first block keeps no other payment from settling", async () => {
  const { core, chain, reader, sendMetered, pass, total } = await watchedCore();
  await pass(300, 30);
  const { block } = reader;
  reader.block = async (number) => {
    if (number < 5) throw new RpcError("refused", "has pruned that block");
    return block(number);
  };
  const { payment, handover } = await core.call();
  await handover.received(false);
  chain.settle({ ...payment.reservation, to: PAYEE }, payment.offer.amountAtomic);
  const { logs } = reader;
  const { txHash } = chain.eventFor(payment.reservation.nonce);
  reader.logs = async (...query) => (await logs(...query)).filter((log) => log.txHash !== txHash);
  await pass(depth + 5);
  await pass(10, 31);
  (await sendMetered()).take(CHARGE);
  await pass(3);
  expect(total().spent).toBe(CHARGE);
});
