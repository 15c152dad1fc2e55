import { expect, test } from "vitest";
import { simulate } from "./simulate.js";

/** SEEDS=20000 runs more, and SEED=123 replays one. */
const seeds = process.env.SEED
  ? [Number(process.env.SEED)]
  : Array.from({ length: Number(process.env.SEEDS ?? 1000) }, (_, seed) => seed);

test(`the promises hold under ${seeds.length} random interleavings`, { timeout: 0 }, async () => {
  const outcomes = new Set();
  for (const seed of seeds) for (const outcome of (await simulate(seed)).outcomes) outcomes.add(outcome);
  // A run that never got this far would prove little.
  const reached = [
    "paid_delivered",
    "unknown_settlement",
    "payment_in_progress",
    "approval_pending",
    "approval_denied",
    "already_paid",
    "duplicate_intent",
    "authorization_expiring",
    "budget_exhausted:day",
    "budget_exhausted:host",
    "signing_failed",
    "ledger_unavailable",
  ];
  expect([...outcomes]).toEqual(expect.arrayContaining(seeds.length >= 1000 ? reached : []));
});

const BROKEN = {
  "the row is not synced before the signature leaves": [
    ({ ledger }) => Object.assign(ledger, { durable: async () => {} }),
    "a signature left without its row",
  ],
  "a retry does not look for an earlier payment": [
    ({ ledger: { payments } }) => {
      const resumable = payments.resumable.bind(payments);
      payments.resumable = (hash) => resumable(hash).filter(({ reservation }) => !reservation);
    },
    "a purchase has two live authorizations",
  ],
  "holds do not count against the caps": [
    ({ ledger: { tallies } }) => {
      const of = tallies.of.bind(tallies);
      tallies.of = (...scope) => ({ ...of(...scope), held: 0n });
    },
    "money that could move exceeds a cap",
  ],
  "a missing log is believed without asking the contract": [
    ({ reader }) => Object.assign(reader, { noncesUsed: async (payments) => payments.map(() => false) }),
    /differs from the chain|paid twice|exceeds a cap/,
  ],
  "what was undone on disk is kept in memory": [
    ({ ledger: { sql } }) => Object.assign(sql, { rollBack: () => sql.db.inTransaction && sql.run("ROLLBACK") }),
    /differs from the chain|does not verify|cannot become|without its row/,
  ],
  "the core answers its own approvals": [
    ({ deps, purchases: { approvals } }) =>
      Object.assign(deps, {
        summonOwner: async () => approvals.waiting().every(({ id }) => approvals.resolve(id, "approve")),
      }),
    "no approval of its own",
  ],
};

test.for(Object.keys(BROKEN))("it fails when %s", async (name) => {
  const [sabotage, invariant] = BROKEN[name];
  const run = async () => {
    for (let seed = 0; seed < 1000; seed++) await simulate(seed, sabotage);
  };
  await expect(run()).rejects.toThrow(invariant);
});
