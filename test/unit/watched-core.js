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
    outflows: () => core.ledger.records.outflows(9),
    total: () => core.ledger.tallies.of(true, "total"),
    hideCalldata: () => Object.assign(reader, { transaction: async () => ({ to: PAYEE, input: "0x" }) }),
    /** Sends a metered payment, which the merchant has yet to take. */
    async sendMetered(call, { delivers = true } = {}) {
      const { offer } = core;
      core.offer = { ...offer, scheme: "upto", amount: String(MAXIMUM), extra: { facilitatorAddress: PAYEE } };
      const delivered = delivers && (await core.call(call));
      await delivered.handover?.received();
      const payment = delivered.payment ?? (await core.payInVain(call));
      core.offer = offer;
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
