import { expect, test } from "vitest";
import { watchedCore } from "./watched-core.js";

/** An endpoint may take a block's number and answer from another block. Only the answer's own time shows it. */

const THIEF = `0x${"99".repeat(20)}`;
const LOOT = 3_000_000n;

/** Runs one pass, in which `answer` stands in for the contracts' state. */
async function passWith({ core, reader }, answer) {
  const { state } = reader;
  reader.state = (...query) => answer(state, ...query);
  core.chain.hurry();
  await core.chain.poll();
  reader.state = state;
}

const asOf = (block) => (state, payments, _block, wallet) => state(payments, block, wallet);

test("a payment that settled just before its expiry is not given back on the word of a backend that lags", async () => {
  const scene = await watchedCore();
  const { chain, core } = scene;
  const payment = await scene.sendExact();
  await scene.run(payment.validBefore - core.now / 1000 - 2);
  const before = chain.height() - 1;
  payment.take();
  await core.chain.poll();
  expect(payment.row().state).toBe("settled");

  scene.sleep(10);
  chain.fault = "forgetful";
  await passWith(scene, (state, payments, block, wallet) => state(payments, wallet ? block : before, wallet));
  expect([payment.row().state, scene.total().spent]).toEqual(["settled", 10_000n]);
});

test("a balance from long ago is not taken for a deposit, and the next one for a theft", async () => {
  const scene = await watchedCore();
  const before = scene.chain.height() - 1;
  (await scene.sendExact()).take();
  await scene.run(120);
  await passWith(scene, asOf(before));
  await scene.run(120);
  expect(scene.outflows()).toEqual([]);
});

test("a theft is reported though a balance that lagged was dated after it", async () => {
  const scene = await watchedCore();
  await scene.sendExact();
  const before = scene.chain.height() - 1;
  scene.chain.send(LOOT, THIEF);
  scene.chain.mine();
  await passWith(scene, asOf(before));
  await scene.run(2);
  scene.sleep(6);
  await scene.run(120);
  expect(scene.outflows()).toMatchObject([{ amountAtomic: String(LOOT) }]);
});

test("a theft is reported though the token gave no balance at the next reading", async () => {
  const scene = await watchedCore();
  scene.sleep(2);
  scene.chain.send(LOOT, THIEF);
  scene.sleep(30);
  await passWith(scene, async (state, ...query) => {
    const answer = await state(...query);
    return { ...answer, balances: answer.balances.map((ofToken) => ({ ...ofToken, balance: null })) };
  });
  await scene.run(120);
  expect(scene.outflows()).toMatchObject([{ amountAtomic: String(LOOT), to: THIEF }]);
});
