import { setTimeout as sleep } from "node:timers/promises";
import { startChain } from "../../rig/chain.js";
import { startMerchant } from "../../rig/merchant.js";
import { createOwner, until, usdc } from "../../rig/owner.js";
import { startRpcProxy } from "../../rig/rpc-proxy.js";
import { report, timed } from "../measure.js";

const [HOUR, DAY] = [3600, 86_400];
const IDLE_SECONDS = 240;

/** Runs `measure` with a core that has read a chain of 200 ms blocks once, through an endpoint with these habits. */
async function withCore(habits, measure) {
  const chain = await startChain({ blockTime: 0.2 });
  const rpc = Object.assign(await startRpcProxy(chain.url), { habits });
  const owner = await createOwner(chain, { policy: { networks: { [chain.network]: { rpcUrl: rpc.url } } } });
  const merchant = await startMerchant(chain, {});
  try {
    const agent = await owner.agent();
    await agent.status();
    /** The requests made during `work`, and until the core has been silent for ten seconds. */
    const requestsFor = async (work) => {
      const before = rpc.calls.length;
      await work();
      for (let seen; seen !== rpc.calls.length; await sleep(10_000)) seen = rpc.calls.length;
      return rpc.calls.length - before;
    };
    const steal = () => chain.onToken(chain.tokens.USDC, "transfer", [merchant.payTo, usdc(3)], owner.address);
    const alarm = () => timed(() => until(async () => (await agent.status()).unexplainedOutflows[0], 180_000));
    return await measure({ chain, rpc, owner, merchant, agent, requestsFor, steal, alarm });
  } finally {
    await owner.close();
    for (const part of [merchant, rpc, chain]) part.stop();
  }
}

/** Each resolves with its figures, as `[label, value, unit]`. */
const SCENES = [
  async ({ rpc }) => {
    // From the end of one pass to the end of another, so that no part of a wait is left out.
    const passEnds = async () => {
      const asked = rpc.calls.length;
      await until(() => rpc.calls.length > asked, 120_000);
      await sleep(1500);
      return rpc.calls.length;
    };
    const before = await passEnds();
    const ms = await timed(() => sleep(IDLE_SECONDS * 1000).then(passEnds));
    return [["idle", ((rpc.calls.length - before) * DAY * 1000) / ms, "requests a day"]];
  },
  async ({ merchant, agent, requestsFor, steal, alarm }) => {
    const requests = await requestsFor(() => agent.fetch(merchant.url));
    await steal();
    return [
      ["one purchase that settles at once", requests, "requests"],
      ["a theft while idle to the alarm", (await alarm()) / 1000, "s"],
    ];
  },
  async ({ rpc, owner, agent, requestsFor }) => {
    await owner.cli(["stop"]);
    await rpc.skip(8 * HOUR);
    return [["eight hours away", await requestsFor(agent.status), "requests"]];
  },
  async ({ chain, rpc, owner, merchant, agent, requestsFor }) => {
    merchant.onPaid = ({ deliver }) => deliver();
    await agent.fetch(merchant.url);
    await owner.cli(["stop"]);
    await rpc.skip(285);
    await chain.settle(merchant.payments[0].payload);
    await rpc.skip(8 * HOUR);
    return [["the same, with a payment taken late", await requestsFor(agent.status), "requests"]];
  },
  async ({ rpc, owner, steal, alarm }) => {
    await owner.cli(["stop"]);
    await rpc.skip(90 * DAY);
    await steal();
    return [["90 days away to a theft's alarm", (await alarm()) / 1000, "s"]];
  },
];

/** What the built core asks of an endpoint. The scenes mostly wait, so they run side by side. */
export async function rpc() {
  for (const [name, habits] of Object.entries({ "Wide ranges": { logRange: 10_000 }, "10 blocks": { logRange: 10 } })) {
    const figures = await Promise.all(SCENES.map((scene) => withCore(habits, scene)));
    for (const [label, value, unit] of figures.flat()) report(`${name}: ${label}`, value, unit);
  }
}
