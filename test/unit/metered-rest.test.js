import { expect, test } from "vitest";
import { Reconciler } from "../../src-core/chain/reconciler.ts";
import { networkOf, TOKENS } from "../../src-core/money/catalog.ts";
import { createChain } from "../simulation/chain.js";
import { createCore, PAYEE } from "./in-memory-core.js";

const [TOKEN] = TOKENS;
const PAYER = `0x${"aa".repeat(20)}`;
const { depth } = networkOf(TOKEN.network);
const [MAXIMUM, CHARGE] = [100_000n, 25_000n];

/** A metered payment that took a quarter of its maximum in the newest block. */
async function meteredPayment() {
  const core = createCore();
  const time = { real: core.now };
  const chain = createChain(time, TOKEN, PAYER);
  const { payment } = await core.call();
  const offer = {
    ...payment.offer,
    scheme: "upto",
    transfer: "permit2",
    amountAtomic: MAXIMUM,
    priceMicroUsd: MAXIMUM,
  };
  core.ledger.update(payment.id, { offer });
  const reader = chain.reader(async (work) => work());
  const scene = {
    chain,
    tokens: [TOKEN],
    take: (charged) => chain.settle({ ...payment.reservation, metered: true, amount: MAXIMUM, to: PAYEE }, charged),
    hideCalldata: () => Object.assign(reader, { transaction: async () => ({ to: PAYEE, input: "0x" }) }),
    total: () => core.ledger.tallies.of(true, "total"),
    async pass(count, seconds = 2) {
      for (let done = 0; done < count; done++) {
        core.now = time.real += seconds * 1000;
        chain.mine();
        await reconciler.poll();
      }
    },
  };
  const reconciler = new Reconciler({
    ledger: core.ledger,
    clock: { now: () => core.now },
    wallet: () => PAYER,
    enabledNetworks: () => [TOKEN.network],
    tokens: () => scene.tokens,
    readers: () => [reader],
  });
  await scene.pass(10);
  scene.take(CHARGE);
  await scene.pass(1);
  expect(scene.total()).toMatchObject({ spent: CHARGE, held: MAXIMUM - CHARGE });
  return scene;
}

test("the rest goes back though the token has left the policy", async () => {
  const { pass, total, ...scene } = await meteredPayment();
  scene.tokens[0] = { ...TOKEN, address: PAYEE };
  await pass(depth + 5);
  expect(total()).toMatchObject({ spent: CHARGE, held: 0n });
});

test("a charge that is taken again in a later block, with no calldata to name it, counts as the maximum", async () => {
  const { chain, take, hideCalldata, pass, total } = await meteredPayment();
  chain.reorganise(2);
  take(MAXIMUM);
  hideCalldata();
  await pass(depth + 5);
  expect(total()).toMatchObject({ spent: MAXIMUM, held: 0n });
});

test("a charge that two reorganisations undo, one of them unseen, lapses", async () => {
  const { chain, take, pass, total } = await meteredPayment();
  await pass(depth - 2);
  chain.reorganise(depth);
  take(CHARGE);
  chain.fault = "forgetful";
  await pass(1);
  chain.fault = undefined;
  chain.reorganise(2);
  await pass(depth + 5, 60);
  expect(total()).toMatchObject({ spent: 0n, held: 0n });
});

test("a charge whose log cannot be found again holds the rest for an hour, and then counts as the maximum", async () => {
  const { chain, pass, total } = await meteredPayment();
  chain.fault = "forgetful";
  await pass(depth + 5);
  await pass(100, 31);
  expect(total()).toMatchObject({ spent: CHARGE, held: MAXIMUM - CHARGE });
  await pass(30, 31);
  expect(total()).toMatchObject({ spent: MAXIMUM, held: 0n });
});
