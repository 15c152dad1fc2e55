import { networkOf, TOKENS } from "../../src-core/money/catalog.ts";
import { EvmObserver } from "../../src-core/rails/evm/watch/evm-observer.ts";
import { Reconciler } from "../../src-core/rails/reconciler.ts";
import { createChain } from "../simulation/chain.js";
import { createCore, PAYEE, PAYER } from "./in-memory-core.js";

export const [TOKEN] = TOKENS;
/** In the two-second blocks that `pass` mines. */
export const depth = networkOf(TOKEN.network).depthSeconds / 2;
export const [MAXIMUM, CHARGE] = [100_000n, 25_000n];

/** An in-memory core whose real reconciler has begun to read a simulated chain. */
export async function watchedCore(habits = {}, reserve = undefined) {
  const core = createCore();
  const time = { real: core.now };
  const chain = Object.assign(createChain(time, TOKEN, PAYER), { habits });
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
    async sendMetered(call, { delivers = true, maximum = MAXIMUM } = {}) {
      const { offer } = core;
      core.offer = { ...offer, scheme: "upto", amount: String(maximum), extra: { facilitatorAddress: PAYEE } };
      const delivered = delivers && (await core.call(call));
      await delivered.handover?.received();
      const payment = delivered.payment ?? (await core.payInVain(call));
      core.offer = offer;
      return {
        id: payment.id,
        nonce: payment.reservation.nonce,
        finding: () => core.ledger.payments.get(payment.id).finding,
        take: (charged) => chain.settle({ ...payment.reservation, metered: true, amount: maximum, to: PAYEE }, charged),
      };
    },
    /** The same for an exact payment of a cent. */
    async sendExact(call) {
      const { payment, handover } = await core.call(call);
      await handover.received();
      return {
        ...payment.reservation,
        row: () => core.ledger.payments.get(payment.id),
        take: () => chain.settle({ ...payment.reservation, to: PAYEE }, payment.offer.amountAtomic),
      };
    },
    view: () => core.chain.view(TOKEN.network, PAYER),
    /** Time goes by on 200 ms blocks, and the core does not look. */
    sleep(seconds) {
      core.now = time.real += seconds * 1000;
      chain.mineRun(seconds * 5, 200);
    },
    /** The same with the core running. Resolves with the requests that it made. */
    async run(seconds) {
      const before = chain.requests;
      for (let left = seconds; left > 0; left -= 2) {
        scene.sleep(2);
        await core.chain.poll();
      }
      return chain.requests - before;
    },
    restart() {
      core.chain = new Reconciler({
        ledger: core.ledger,
        clock,
        accountsOn: () => [PAYER],
        enabledNetworks: () => [TOKEN.network],
        observerFor: (network, payer) =>
          new EvmObserver({
            network,
            payer,
            clock,
            tokens: () => scene.tokens,
            readers: () => [reader],
            reserve: () => reserve,
          }),
      });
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
  scene.restart();
  await scene.pass(10);
  return scene;
}
