import { least, leftOf } from "../money/budget.ts";
import { networkOf } from "../money/catalog.ts";
import { toMicroUsd } from "../money/usd.ts";
import { MAX_USD } from "../system/limits.ts";
import type { PolicyFacts } from "./facts.ts";
import { type HostPattern, matchesHost, parseHostPattern } from "./hosts.ts";
import type { Policy } from "./schema.ts";

/** A budget that the owner has given one agent, as a decision sees it. */
export interface LiveGrant {
  id: string;
  agent: string;
  hosts: readonly HostPattern[];
  /** It was given for test money, and covers no real money. */
  testOnly: boolean;
  amountMicroUsd: bigint;
  maxPriceMicroUsd: bigint;
  /** Spent and held. */
  usedMicroUsd: bigint;
  expiresAt: number;
}

export function patternsOf({ hosts }: { hosts: readonly string[] }): HostPattern[] {
  return hosts.flatMap((host) => parseHostPattern(host) ?? []);
}

/** The most that all live grants may add up to. A policy that refuses instead of asking has none. */
export function grantsLimit(policies: readonly Policy[]): bigint {
  return least(policies.map(({ grants, approval }) => (approval.mode === "deny" ? 0n : grants.maxUsd)));
}

/** The grants on whose terms this payment is, whatever is left of them. */
function grantsOver({ grants, agent, site, offer }: PolicyFacts): LiveGrant[] {
  return grants.filter(
    (grant) =>
      grant.agent === agent &&
      matchesHost(grant.hosts, site) &&
      (!grant.testOnly || networkOf(offer.token.network).test) &&
      offer.priceMicroUsd <= grant.maxPriceMicroUsd,
  );
}

export function leftOfGrants(facts: PolicyFacts): bigint {
  return grantsOver(facts).reduce((sum, grant) => sum + leftOf(grant.amountMicroUsd, grant.usedMicroUsd), 0n);
}

/** The grant that this payment would be made under: of those that cover all of it, the first to expire. */
export function grantFor(policies: readonly Policy[], facts: PolicyFacts): LiveGrant | undefined {
  const price = facts.offer.priceMicroUsd;
  // The limit may have been lowered since they were given.
  if (facts.grants.reduce((sum, { usedMicroUsd }) => sum + usedMicroUsd, price) > grantsLimit(policies))
    return undefined;
  return grantsOver(facts)
    .filter((grant) => grant.usedMicroUsd + price <= grant.amountMicroUsd)
    .sort((a, b) => a.expiresAt - b.expiresAt)[0];
}

const NO_CAP = toMicroUsd(MAX_USD) * 1000n;

/**
 * A policy as it stands for a payment that a grant covers. The grant takes the place of the approval threshold and of the caps on
 * one payment, a day and a host. Everything else binds, and so does all of a fleet's policy, which is not this owner's to lift.
 */
export function underGrant(policy: Policy): Policy {
  if (policy.ofFleet) return policy;
  return {
    ...policy,
    caps: { ...policy.caps, perCallUsd: NO_CAP, dailyUsd: NO_CAP, perHostDailyUsd: NO_CAP },
    approval: { ...policy.approval, thresholdUsd: NO_CAP },
  };
}
