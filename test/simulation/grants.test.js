import { expect, test } from "vitest";
import { seedsUpTo, simulate } from "./simulate.js";

const seeds = seedsUpTo(150);

const withGrants = (seed, sabotage) => simulate(seed, sabotage, { withGrants: true });

test(`no payment passes a grant's terms in ${seeds.length} random interleavings`, { timeout: 0 }, async () => {
  const outcomes = new Set();
  for (const seed of seeds) for (const outcome of (await withGrants(seed)).outcomes) outcomes.add(outcome);
  // A run that never got this far would prove little.
  const reached = [
    "paid under a grant: asked",
    "paid under a grant: unasked",
    "paid under a grant: with an approval",
    "request given",
    "request denied",
    "approval_pending",
    "per_call_cap_exceeded",
    "budget_exhausted:day",
    "budget_exhausted:host",
  ];
  expect([...outcomes]).toEqual(expect.arrayContaining(seeds.length >= 150 ? reached : []));
});

/** Changes each live grant on its way to the decision. */
const misread =
  (change) =>
  ({ ledger: { grants } }) => {
    const live = grants.live.bind(grants);
    grants.live = (now) => live(now).map((grant) => ({ ...grant, ...change }));
  };

const BROKEN = {
  "holds do not count against a grant": [
    ({ ledger: { grants } }) => {
      const tally = grants.tally.bind(grants);
      grants.tally = (id) => ({ ...tally(id), held: 0n });
    },
    "exceeds a grant's amount",
  ],
  "a grant covers any price": [misread({ maxPriceMicroUsd: 10n ** 9n }), "above a grant's highest price"],
  "a grant covers any host": [misread({ hosts: true }), "at a host that its grant does not name"],
  "a grant covers another agent": [misread({ agent: "a" }), "another agent's grant"],
  "a grant outlives its time": [
    ({ ledger: { grants } }) =>
      Object.assign(grants, { inState: (state) => grants.unfinished().filter((grant) => grant.state === state) }),
    "a grant that was not open",
  ],
  "a request counts as a grant": [
    ({ ledger: { grants } }) => {
      const inState = grants.inState.bind(grants);
      grants.inState = (state, now) => [...inState(state, now), ...(state === "given" ? inState("waiting", now) : [])];
    },
    "a grant that was not open",
  ],
};

test.for(Object.keys(BROKEN))("it fails when %s", async (name) => {
  const [sabotage, invariant] = BROKEN[name];
  const run = async () => {
    for (let seed = 0; seed < 1000; seed++) await withGrants(seed, sabotage);
  };
  await expect(run()).rejects.toThrow(invariant);
});
