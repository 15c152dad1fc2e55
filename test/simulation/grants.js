import { answerMethods } from "../../src-core/api/owner/answer-methods.ts";
import { LedgerError } from "../../src-core/ledger/errors.ts";
import { GrantRequests } from "../../src-core/owner/grant-requests.ts";
import { UserError } from "../../src-core/system/errors.ts";

const MINUTE = 60_000;
const HOSTS = [["shop0.example"], ["shop1.example"], ["shop0.example", "shop1.example"], ["*.example"]];
const micro = (usd) => BigInt(Math.round(usd * 1e6));

/** Some goods cost more than one payment may, and the lifetime cap leaves room for more than a day's spending. */
export const GRANTING_POLICY = {
  caps: { perCallUsd: 0.16, dailyUsd: 0.25, perHostDailyUsd: 0.2, totalUsd: 0.9 },
  grants: { maxUsd: 1.5 },
};

/**
 * The owner's own notes of what they gave and ended, which is all that the invariants know of grants. A payment is
 * judged against the grants that were open, by the machine's clock, at the moment when its price was held.
 */
export function createGrantBook() {
  return { given: new Map(), openFor: new Map() };
}

/** Gives one life of the core what agents and the tray use for grants. */
export function bootGrants({ given, openFor }, deps, approvals) {
  const { ledger, clock } = deps;
  // An End that the last core never confirmed may have been lost with it.
  for (const grant of given.values()) grant.isEnding = false;
  const apply = ledger.apply.bind(ledger);
  ledger.apply = (id, happening) => {
    if (happening.type === "reserved") {
      const open = [...given.values()].filter(
        ({ isEnding, isEnded, until }) => !isEnding && !isEnded && clock.now() < until,
      );
      openFor.set(happening.reservation.nonce, open);
    }
    return apply(id, happening);
  };
  return {
    requests: new GrantRequests({ ...deps, onWaitersChanged() {} }),
    tray: answerMethods({ ...deps, approvals }),
  };
}

/** Weighted moves of the owner and the agents. `currentCore` changes with each crash. */
export function grantMoves(world, currentCore, fail) {
  const { random, grants, approved, outcomes } = world;
  const anyAgent = () => random.pick(["a", "a", "b"]);
  const anyTerms = () => ({
    usd: random.pick([0.1, 0.15, 0.2, 0.3, 0.5]),
    hosts: random.pick(HOSTS),
    maxPriceUsd: random.pick([0.06, 0.1, 0.15, 0.2, 0.2]),
    minutes: random.pick([1, 5, 60, 2880]),
  });

  function noteGiven(core, how, id, agent, { usd, hosts, maxPriceUsd, minutes }) {
    const until = core.scheduler.clock.now() + minutes * MINUTE;
    grants.given.set(id, { id, how, agent, hosts, until, amount: micro(usd), maxPrice: micro(maxPriceUsd) });
  }
  const anyRequest = ({ ledger }) => random.pick(ledger.grants.unfinished().filter(({ state }) => state === "waiting"));

  async function ask({ requests }) {
    const { signal } = new AbortController();
    const answer = await requests.ask({ ...anyTerms(), agent: anyAgent(), reason: "A job", testOnly: true, signal });
    outcomes.push(`request ${answer.grant?.state ?? answer.code}`);
  }

  function answerRequest(core) {
    const request = anyRequest(core);
    if (!request) return;
    if (random.chance(0.2)) return core.tray.resolve({ id: request.id, verdict: "deny" });
    // The owner writes figures of their own, and those that the agent asked for must count for nothing.
    const terms = anyTerms();
    if (core.tray.approveGrant({ id: request.id, terms })) noteGiven(core, "asked", request.id, request.agent, terms);
  }

  function giveUnasked(core) {
    const [agent, terms] = [anyAgent(), anyTerms()];
    noteGiven(core, "unasked", core.tray.giveGrant({ agent, testOnly: random.chance(0.5), terms }), agent, terms);
  }

  function approveWithMore(core) {
    const payment = random.pick(core.approvals.waiting());
    const { usd, minutes } = anyTerms();
    const before = new Set(core.ledger.grants.unfinished().map(({ id }) => id));
    if (!payment || !core.tray.approveWithMore({ id: payment.id, usd, minutes })) return;
    approved.set(payment.id, payment);
    const { id } = core.ledger.grants.unfinished().find((grant) => !before.has(grant.id));
    const price = Number(payment.offer.amountAtomic) / 1e6;
    const terms = { usd: price + usd, hosts: [payment.host], maxPriceUsd: price, minutes };
    noteGiven(core, "with an approval", id, payment.agent, terms);
  }

  async function end({ tray }) {
    const grant = random.pick([...grants.given.values()].filter(({ isEnding, isEnded }) => !isEnding && !isEnded));
    if (!grant) return;
    grant.isEnding = true;
    try {
      grant.isEnded = await tray.endGrant({ id: grant.id });
    } finally {
      grant.isEnding = false;
    }
  }

  /** A full disk, or no room for another grant, is told to the owner. */
  const unlessRefused = (move) => () =>
    void (async () => move(currentCore()))().catch((error) => {
      if (!(error instanceof LedgerError || error instanceof UserError)) fail(error);
    });
  return [
    [3, ask],
    [3, answerRequest],
    [3, giveUnasked],
    [2, approveWithMore],
    [2, end],
  ].map(([weight, move]) => [weight, unlessRefused(move)]);
}
