import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect } from "vitest";
import { CALLERS, resultOf } from "../rig/callers.js";
import { needs } from "../rig/needs.js";
import { CLI, ROOT } from "../rig/owner.js";
import { startSeller } from "../rig/seller.js";
import { test as base, until } from "./fixtures.js";

export { until, usdc } from "./fixtures.js";

export const test = base.extend({
  /** `newScene({ through, policy, serve })` makes an owner, an honest merchant, and a caller of that interface. */
  async newScene({ rig, newOwner }, use) {
    const sellers = [];
    await use(async ({ through = "MCP", policy, ...settings } = {}) => {
      const [owner, seller] = [await newOwner({ policy }), await startSeller(rig.chain, settings)];
      sellers.push(seller);
      return { owner, seller, url: seller.url, caller: through && (await CALLERS[through](owner)) };
    });
    for (const seller of sellers) seller.stop();
  },
});

export const as = (user, more) => ({ headers: { authorization: `Bearer ${user}` }, ...more });

export const postJson = (body, headers) => ({
  method: "POST",
  headers: { "content-type": "application/json", ...headers },
  body,
});

/** What a replayed or joined result says in every interface. */
export const REPLAYED = { replayed: true, ageSeconds: expect.toSatisfy((age) => Number.isInteger(age) && age >= 0) };

/** What a result says when an earlier one has already told of the charge. */
export const FREE = { charged: "no", payment: { amountUsd: 0 } };

/** Starts a call, and resolves once the merchant has its money. The answer is held back until `release` is called. */
export async function startHeld({ caller, seller, url }, request) {
  const sold = seller.sales.length;
  const release = seller.hold();
  const call = caller.buy(url, request);
  let ended;
  call.then(
    ({ body, next }) => (ended = body ?? next),
    (error) => (ended = error),
  );
  await until(() => seller.sales.length > sold || ended);
  seller.holdNoMore();
  if (seller.sales.length === sold) throw new Error(`The call bought nothing, and got: ${ended}`);
  return { call, release };
}

/** Pays, and leaves while the answer is held back. Resolves with the function that lets the answer go. */
export async function leave(scene, request) {
  const controller = new AbortController();
  const { call, release } = await startHeld(scene, { ...request, signal: controller.signal });
  controller.abort();
  await call.catch(() => {});
  await scene.caller.receipts();
  return release;
}

/** Lets a held answer go, and resolves with its receipt once the core has stored it. */
export async function store(caller, release) {
  const delivered = () => caller.receipts({ outcome: "paid_delivered" });
  const earlier = new Set((await delivered()).map(({ receiptId }) => receiptId));
  release();
  return until(async () => (await delivered()).find(({ receiptId }) => !earlier.has(receiptId)));
}

/** A purchase that was paid and delivered, and that nobody has received. Resolves with its receipt. */
export const abandon = async (scene, request) => store(scene.caller, await leave(scene, request));

/** Waits until the chain has decided every payment. */
export const allSettled = (agent) => until(async () => (await agent.status()).holds.length === 0);

/** One purchase by a process of its own, which the signal kills. See buy-once.js. */
export function buyInAnotherProcess(owner, order, signal) {
  const child = spawn(process.execPath, [join(ROOT, "test/rig/buy-once.js"), JSON.stringify(order)], {
    env: owner.env,
  });
  owner.onClose(() => child.kill("SIGKILL"));
  return resultOf(child, signal);
}

/** Runs a command for which the disk is full once any one file reaches this size. */
export function spawnOnSmallDisk(owner, kibibytes, args) {
  needs("unix");
  const command = ["-c", `ulimit -f ${kibibytes}; exec "$@"`, "bash", process.execPath, CLI, ...args];
  const child = spawn("bash", command, { env: owner.env, cwd: owner.home });
  owner.onClose(() => child.kill("SIGKILL"));
  return child;
}

/** A core none of whose files may pass 1 MB. */
export async function serveOnSmallDisk(owner) {
  const core = spawnOnSmallDisk(owner, 1000, ["serve"]);
  await once(core.stdout, "data");
  return core;
}
