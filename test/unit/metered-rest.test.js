import { expect, test } from "vitest";
import { PAYEE } from "./in-memory-core.js";
import { CHARGE, depth, MAXIMUM, TOKEN, watchedCore } from "./watched-core.js";

/** A metered payment that took a quarter of its maximum in the newest block. */
async function meteredPayment() {
  const scene = await watchedCore();
  const payment = await scene.sendMetered();
  payment.take(CHARGE);
  await scene.pass(1);
  expect(scene.total()).toMatchObject({ spent: CHARGE, held: MAXIMUM - CHARGE });
  return { ...scene, ...payment };
}

test("the rest goes back though the token has left the policy", async () => {
  const { pass, total, ...scene } = await meteredPayment();
  scene.tokens[0] = { ...TOKEN, address: PAYEE };
  await pass(depth + 5);
  expect(total()).toMatchObject({ spent: CHARGE, held: 0n });
});

test.for([
  ["at once", 0],
  ["only when it is deep", depth + 2],
])(
  "a charge taken again with no calldata, and seen %s, counts as the maximum and is no outflow",
  async ([, unseen]) => {
    const { chain, take, hideCalldata, nextBlock, pass, total, outflows } = await meteredPayment();
    chain.reorganise(2);
    take(MAXIMUM);
    hideCalldata();
    for (let block = 0; block < unseen; block++) nextBlock();
    await pass(depth + 5);
    expect([total(), outflows()]).toMatchObject([{ spent: MAXIMUM, held: 0n }, []]);
  },
);

test("a charge that is mined again keeps its amount, though the endpoint leaves its log out for a while", async () => {
  const { chain, take, pass, total } = await meteredPayment();
  chain.reorganise(2);
  take(CHARGE);
  chain.fault = "forgetful";
  await pass(depth + 2);
  chain.fault = undefined;
  await pass(5, 31);
  expect(total()).toMatchObject({ spent: CHARGE, held: 0n });
});

test.for([
  ["has", true, depth + 5],
  ["has not", false, 130],
])("a charge that two reorganisations undo lapses, where the endpoint %s old state", async ([, hasState, passes]) => {
  const { chain, take, pass, total } = await meteredPayment();
  await pass(depth - 2);
  chain.reorganise(depth);
  take(CHARGE);
  chain.fault = "forgetful";
  chain.habits = hasState ? {} : { keepsState: 0 };
  await pass(1);
  chain.habits = {};
  chain.fault = undefined;
  chain.reorganise(2);
  await pass(passes, 61);
  expect(total()).toMatchObject({ spent: 0n, held: 0n });
});

test("a charge whose log cannot be found again holds the rest for an hour, and then counts as the maximum", async () => {
  const { chain, pass, total, finding } = await meteredPayment();
  const { txHash } = finding();
  chain.fault = "forgetful";
  await pass(depth + 5);
  await pass(100, 31);
  expect(total()).toMatchObject({ spent: CHARGE, held: MAXIMUM - CHARGE });
  await pass(30, 31);
  expect([total(), finding()]).toMatchObject([{ spent: MAXIMUM, held: 0n }, { txHash }]);
});
