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
    reader,
    finding: () => core.ledger.payments.get(payment.id).finding,
    outflows: () => core.ledger.outflows(9),
    tokens: [TOKEN],
    take: (charged) => chain.settle({ ...payment.reservation, metered: true, amount: MAXIMUM, to: PAYEE }, charged),
    hideCalldata: () => Object.assign(reader, { transaction: async () => ({ to: PAYEE, input: "0x" }) }),
    total: () => core.ledger.tallies.of(true, "total"),
    nextBlock(seconds = 2) {
      core.now = time.real += seconds * 1000;
      chain.mine();
    },
    async pass(count, seconds) {
      for (let done = 0; done < count; done++) {
        scene.nextBlock(seconds);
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
  const { chain, reader, take, pass, total } = await meteredPayment();
  await pass(depth - 2);
  chain.reorganise(depth);
  take(CHARGE);
  chain.fault = "forgetful";
  const { noncesUsed } = reader;
  reader.noncesUsed = async (payments, block) => {
    if (!hasState && payments.length > 0 && block < (await reader.head()).number) throw new Error("no such state");
    return noncesUsed(payments, block);
  };
  await pass(1);
  reader.noncesUsed = noncesUsed;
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
