import Database from "better-sqlite3";
import { LedgerError } from "../../src-core/ledger/errors.ts";
import { Ledger } from "../../src-core/ledger/ledger.ts";
import { migrate } from "../../src-core/ledger/migrations.ts";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { parsePolicy } from "../../src-core/policy/parse-policy.ts";
import { Purchases } from "../../src-core/purchase/purchases.ts";
import { createEvmObserver } from "../../src-core/rails/evm/watch/evm-observer.ts";
import { Reconciler } from "../../src-core/rails/reconciler.ts";
import { createChain } from "./chain.js";
import { checkAtRest, checkEveryStep } from "./invariants.js";
import { createMerchants } from "./merchants.js";
import { createRandom, createScheduler } from "./scheduler.js";

const STEPS = 200;
const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const PAYER = `0x${"aa".repeat(20)}`;
const [TOKEN] = TOKENS;
const { policy } = parsePolicy(
  '{"caps": {"perCallUsd": 0.2, "dailyUsd": 0.45, "perHostDailyUsd": 0.3, "totalUsd": 0.6}}',
);
const RULES = { policies: [policy], accepted: policy, tokens: [TOKEN] };

const EMPTY_LEDGER = (() => {
  const db = new Database(":memory:");
  db.pragma("page_size = 1024");
  migrate(db);
  return db.serialize();
})();

const settleDown = () => new Promise(setImmediate);

const unlessDiskIsFull = (move) => () => {
  try {
    move();
  } catch (error) {
    if (!(error instanceof LedgerError)) throw error;
  }
};

/** One life of the core: the real ledger, purchase path and reconciler, with everything that they wait for in the scheduler's hands. */
function boot(world, db, sabotage) {
  const { random, files } = world;
  const scheduler = createScheduler(world.time);
  const { clock, later } = scheduler;
  const sync = () => {
    const image = db.serialize();
    const order = ++world.disk.asked;
    return later(() => order > world.disk.synced && Object.assign(world.disk, { image, synced: order }));
  };
  const ledger = new Ledger(db, clock, { sync, soon: (commit) => void later(commit) });
  const run = ledger.sql.run.bind(ledger.sql);
  ledger.sql.run = (text, ...values) => {
    if (world.disk.failures > 0 && text !== "ROLLBACK" && random.chance(text === "COMMIT" ? 0.5 : 0.02)) {
      world.disk.failures--;
      throw new Database.SqliteError("database or disk is full", "SQLITE_FULL");
    }
    run(text, ...values);
  };
  const readers = [world.chain.reader(later)];
  const signer = {
    address: PAYER,
    sign: () => later(() => (random.chance(0.05) ? Promise.reject(new Error("the signer failed")) : "0x00")),
  };
  const reconciler = new Reconciler({
    ledger,
    clock,
    wallet: () => PAYER,
    enabledNetworks: () => [TOKEN.network],
    observerFor: (network, payer) =>
      createEvmObserver({ network, payer, clock, tokens: () => [TOKEN], readers: () => readers }),
  });
  const downloads = {
    save: (id, _type, bytes) => files.set(id, bytes) && id,
    load: (path, size, sha256) => files.get(path) && { path, size, sha256, bytes: files.get(path) },
    remove: (path) => files.delete(path),
  };
  const deps = {
    ledger,
    clock,
    chain: reconciler,
    downloads,
    transport(request) {
      if (request.headers["payment-signature"] && ledger.settings.get("paused")) world.sentWhilePaused = true;
      return world.merchants.transport(later)(request);
    },
    wallet: { ready: () => signer },
    rules: () => RULES,
    summonOwner: async () => true,
  };
  const purchases = new Purchases(deps);
  sabotage?.({ ledger, deps, reader: readers[0], purchases });
  purchases.tidy();
  return { db, scheduler, ledger, reconciler, purchases, calls: new Set() };
}

function createWorld(seed) {
  const random = createRandom(seed);
  // Within ten minutes of midnight.
  const time = { real: Date.UTC(2027, 0, 1) - random.below(600) * SECOND, skew: 0 };
  const goods = [0, 1, 2, 3, 4].map((n) => ({
    host: `shop${n % 2}.example`,
    url: `https://shop${n % 2}.example/${n}`,
    price: random.pick([30_000, 60_000, 100_000, 100_000, 150_000]),
    lifetime: random.pick([20, 300]),
    metered: random.chance(0.25),
    intentId: random.chance(0.5) ? `intent-${n}` : undefined,
  }));
  const chain = createChain(time, TOKEN, PAYER);
  const merchants = createMerchants(random, chain, TOKEN, goods);
  return {
    random,
    time,
    goods,
    chain,
    merchants,
    policy,
    approved: new Map(),
    files: new Map(),
    disk: { image: EMPTY_LEDGER, asked: 0, synced: 0, failures: 0 },
    outcomes: [],
  };
}

/** Runs one seed, and throws if an invariant breaks. `sabotage` may break a safeguard in each core as it starts. */
export async function simulate(seed, sabotage) {
  const world = createWorld(seed);
  const { random, time, chain, merchants, goods } = world;
  let core = boot(world, new Database(EMPTY_LEDGER), sabotage);
  let bug;
  world.rowOf = (nonce) => core.ledger.payments.byNonce(TOKEN.network, TOKEN.address, PAYER, nonce);

  function call() {
    const item = random.pick(goods);
    const { calls, purchases, scheduler } = core;
    const others = [...calls].filter((other) => other.item === item);
    // A retry may change a header. A call made while another is waiting is the very same call.
    const headers = others[0]?.headers ?? { "x-trace": String(random.below(2)) };
    const caller = { item, headers, controller: new AbortController() };
    calls.add(caller);
    const tightening = { testOnly: false, mandate: null, maxMicroUsd: null };
    const request = {
      url: item.url,
      headers,
      intentId: item.intentId,
      agent: item.intentId ? random.pick(["a", "b"]) : "a",
    };
    purchases.fetch({ ...request, tightening, mode: "pay", signal: caller.controller.signal }).then(
      async ({ handover, receipt }) => {
        world.outcomes.push(receipt.denyCode ?? receipt.outcome);
        await scheduler.later(() => (random.chance(0.8) ? handover.received(false) : handover.lost()));
        calls.delete(caller);
      },
      (error) => {
        bug = error;
      },
    );
  }

  function pass(ms) {
    time.real += ms;
    core.scheduler.fireTimers();
    for (let count = random.below(3); count >= 0; count--) chain.mine();
  }

  function crash({ powerCut }) {
    core.ledger.sql.rollBack();
    world.disk.failures = 0;
    if (powerCut) core.db.close();
    // Whatever the old core was waiting for never comes.
    core = boot(world, powerCut ? new Database(world.disk.image) : core.db, sabotage);
  }

  function answerOwner() {
    const payment = random.pick(core.purchases.approvals.waiting());
    if (!payment) return;
    const verdict = random.chance(0.85) ? "approve" : "deny";
    if (core.purchases.approvals.resolve(payment.id, verdict) && verdict === "approve")
      world.approved.set(payment.id, payment);
  }

  function pauseOrResume() {
    const { ledger } = core;
    ledger.transaction(() =>
      random.chance(0.3) ? ledger.settings.set("paused", "yes") : ledger.settings.remove("paused"),
    );
  }

  const anyAuthorization = (act) => () => merchants.seen.size > 0 && act(random.pick([...merchants.seen.values()]));
  const finishOne = () => core.scheduler.waiting.splice(random.below(core.scheduler.waiting.length), 1)[0]?.();
  async function finishSome() {
    for (let count = 0; count < 4 && core.scheduler.waiting.length > 0; count++) {
      finishOne();
      await settleDown();
      checkEveryStep(world);
    }
  }
  const moves = [
    [45, finishSome],
    [18, call],
    [7, () => void core.reconciler.poll()],
    [6, unlessDiskIsFull(answerOwner)],
    [7, () => pass(random.pick([SECOND, 5 * SECOND, 30 * SECOND, 4 * MINUTE]))],
    [1, () => pass(random.pick([11 * MINUTE, 2 * HOUR, 24 * HOUR]))],
    [1, () => Object.assign(time, { skew: random.pick([0, 0, -HOUR, -MINUTE, MINUTE, 9 * MINUTE, 24 * HOUR]) })],
    [2, () => random.pick([...core.calls])?.controller.abort()],
    [2, () => crash({ powerCut: random.chance(0.5) })],
    [3, anyAuthorization((late) => chain.settle(late, late.amount))],
    [1, anyAuthorization(chain.cancel)],
    [2, () => chain.reorganise(1 + random.below(3))],
    [
      2,
      () =>
        Object.assign(chain, { fault: random.pick([undefined, undefined, "down", "behind", "narrow", "forgetful"]) }),
    ],
    [1, unlessDiskIsFull(() => core.purchases.tidy())],
    [1, unlessDiskIsFull(pauseOrResume)],
    [1, () => Object.assign(world.disk, { failures: 1 + random.below(3) })],
  ].flatMap(([weight, move]) => Array(weight).fill(move));

  async function step(move) {
    await move();
    await settleDown();
    if (bug) throw bug;
    checkEveryStep(world);
  }

  try {
    for (let count = 0; count < STEPS; count++) await step(random.pick(moves));
    // Everyone goes home, the chain is well, and every authorization runs out.
    crash({ powerCut: false });
    chain.fault = undefined;
    for (let round = 0; round < 4; round++) {
      pass(26 * HOUR);
      for (let count = 0; count < 4; count++) chain.mine();
      void core.reconciler.poll();
      await settleDown();
      while (core.scheduler.waiting.length > 0) {
        for (const finish of core.scheduler.waiting.splice(0)) finish();
        await settleDown();
      }
    }
    checkAtRest(world, core.ledger);
    return { outcomes: world.outcomes, signed: merchants.seen.size };
  } catch (error) {
    throw new Error(`Seed ${seed}: ${error.message}. Replay it with SEED=${seed}`, { cause: error });
  } finally {
    core.db.close();
  }
}
