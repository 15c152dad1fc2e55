import { createServer } from "node:http";
import { secondSigner } from "../../src-core/wallet/second-key.ts";
import { startRig } from "./index.js";
import { listen } from "./listen.js";
import { startSolanaRig } from "./solana.js";
import { startTempoChain, startTempoShop } from "./tempo.js";

/** Each rail with its real merchant. Each gives a chain, a one-cent item, and a way to end what is open. */
export const RAILS = {
  async EVM() {
    const { chain, shop, stop } = await startRig();
    // Past a payment's life, and then far enough for that block to be deep.
    async function expire() {
      for (const seconds of [310, 7])
        await chain.client.increaseTime({ seconds }).then(() => chain.client.mine({ blocks: 1 }));
    }
    return { chain, item: `${shop.url}/tides`, expire, stop };
  },
  async Tempo() {
    const chain = await startTempoChain();
    const shop = await startTempoShop(chain);
    return { chain, item: `${shop.url}/tides`, expire: chain.expire, stop: () => [shop.stop(), chain.stop()] };
  },
  async Solana() {
    const { chain, shop, stop } = await startSolanaRig();
    return {
      chain,
      item: `${shop.url}/item`,
      expire: chain.expire,
      stop,
      accountOf: (key) => secondSigner(key).address,
    };
  },
};

const PAYMENT_HEADERS = ["payment-signature", "authorization"];

/** Stands before a real merchant. `onPaid(forward, response)` decides what becomes of a paid request; unset, it passes. */
export async function startFront(item) {
  const front = { payments: [] };
  const server = createServer(async ({ headers }, response) => {
    const paid = PAYMENT_HEADERS.filter((name) => headers[name]).map((name) => [name, headers[name]]);
    const forward = () => fetch(item, { headers: paid });
    if (paid.length > 0) front.payments.push(paid[0][1]);
    if (paid.length > 0 && front.onPaid) return front.onPaid(forward, response);
    const answer = await forward();
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  return Object.assign(front, await listen(server));
}
