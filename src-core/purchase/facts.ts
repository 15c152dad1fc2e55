import type { Ledger } from "../ledger/ledger.ts";
import { networkOf } from "../money/catalog.ts";
import type { Target } from "../payment/payment.ts";
import { findAgentPause } from "../policy/agents.ts";
import { checkAutoDeny } from "../policy/check-site.ts";
import { PAUSED } from "../policy/decide.ts";
import type { CallFacts, PolicyFacts } from "../policy/facts.ts";
import { type Site, siteOf, withoutQuery } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Call, PurchaseDeps, Rules } from "./call.ts";

/** Refuses each site that is blocked for taking payments and delivering nothing, before it is contacted. */
export function admitUnblocked(
  { ledger, clock }: Pick<PurchaseDeps, "ledger" | "clock">,
  policies: Rules["policies"],
): (site: Site) => Refusal | undefined {
  return (site) => {
    const until = ledger.merchants.autoDeniedUntil(site.host, clock.now());
    return policies.map((policy) => checkAutoDeny(policy, site, until)).find(Boolean);
  };
}

/** What the policy needs to know of signing anything for this caller now. */
export function callFacts(
  { ledger, clock, wallet }: Pick<PurchaseDeps, "ledger" | "clock" | "wallet">,
  { agent, tightening }: Pick<Call, "agent" | "tightening">,
  target: Pick<Target, "url" | "steeredBy">,
  rules: Rules,
): CallFacts {
  const url = new URL(target.url);
  return {
    now: clock.now(),
    agent,
    site: siteOf(url),
    resource: withoutQuery(url),
    steeredBy: target.steeredBy ? siteOf(new URL(target.steeredBy)) : null,
    payer: wallet.address,
    tightening,
    mandateIssuers: rules.accepted.mandateIssuers,
    paused: ledger.settings.get("paused") !== undefined,
  };
}

/** What it needs to know of paying an offer, leaving out any earlier try at the same request. */
export function offerFacts(
  ledger: Ledger,
  known: CallFacts,
  offer: PolicyFacts["offer"],
  approvedId?: string,
): PolicyFacts {
  const { now, site, agent } = known;
  const { test } = networkOf(offer.token.network);
  return {
    ...known,
    offer,
    grants: ledger.grants.live(now, approvedId),
    autoDeniedUntil: ledger.merchants.autoDeniedUntil(site.host, now),
    spent: ledger.tallies.spent({ test, day: ledger.today(), host: site.host, agent, now }),
    quotedMicroUsd: null,
    repeat: null,
  };
}

/** Any request may have an effect, paid or not, so nothing new is sent during a pause: the owner's, the fleet's or this agent's. */
export function findPause(
  { ledger, fleet, rules }: Pick<PurchaseDeps, "ledger" | "fleet" | "rules">,
  { agent, tightening: { ownAgent = agent } }: Pick<Call, "agent" | "tightening">,
): Refusal | undefined {
  if (ledger.settings.get("paused") !== undefined) return PAUSED;
  if (fleet?.problem?.code === "paused") return fleet.problem;
  const inForce = rules();
  if ("code" in inForce) return undefined;
  return findAgentPause(inForce.policies, agent) ?? findAgentPause(inForce.policies, ownAgent);
}
