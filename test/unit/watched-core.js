import { networkOf, TOKENS } from "../../src-core/money/catalog.ts";
import { createEvmObserver } from "../../src-core/rails/evm/watch/evm-observer.ts";
import { Reconciler } from "../../src-core/rails/reconciler.ts";
import { createChain } from "../simulation/chain.js";
import { createCore, PAYEE, PAYER } from "./in-memory-core.js";

export const [TOKEN] = TOKENS;
export const { depth } = networkOf(TOKEN.network);
export const [MAXIMUM, CHARGE] = [100_000n, 25_000n];

/** An in-memory core whose real reconciler has begun to read a simulated chain. */
export async function watchedCore() {
  const core = createCore();
  const time = { real: core.now };
  const chain = createChain(time, TOKEN, PAYER);
  const reader = chain.reader(async (work) => work());
  const scene = {
    core,
    chain,
    reader,
    tokens: [TOKEN],
    outflows: () => core.ledger.outflows(9),
    total: () => core.ledger.tallies.of(true, "total"),
    hideCalldata: () => Object.assign(reader, { transaction: async () => ({ to: PAYEE, input: "0x" }) }),
    /** Sends a metered payment, which the merchant has yet to take. */
    async sendMetered(call) {
      const { payment, handover } = await core.call(call);
      await handover.received(false);
      const terms = { scheme: "upto", transfer: "permit2", amountAtomic: MAXIMUM, priceMicroUsd: MAXIMUM };
      core.ledger.update(payment.id, { offer: { ...payment.offer, ...terms } });
      return {
        id: payment.id,
        nonce: payment.reservation.nonce,
        finding: () => core.ledger.payments.get(payment.id).finding,
        take: (charged) => chain.settle({ ...payment.reservation, metered: true, amount: MAXIMUM, to: PAYEE }, charged),
      };
    },
    nextBlock(seconds = 2) {
      core.now = time.real += seconds * 1000;
      chain.mine();
    },
    async pass(count, seconds) {
      for (let done = 0; done < count; done++) {
        scene.nextBlock(seconds);
        await core.chain.poll();
      }
    },
  };
  const clock = { now: () => core.now, after: () => () => {} };
  core.chain = new Reconciler({
    ledger: core.ledger,
    clock,
    wallet: () => PAYER,
    enabledNetworks: () => [TOKEN.network],
    observerFor: (network, payer) =>
      createEvmObserver({ network, payer, clock, tokens: () => scene.tokens, readers: () => [reader] }),
  });
  await scene.pass(10);
  return scene;
}
