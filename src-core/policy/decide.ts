import { networkOf } from "../money/catalog.ts";
import { formatUsd } from "../money/usd.ts";
import { checkAgentPause } from "./agents.ts";
import { checkBudgets } from "./check-budgets.ts";
import { checkMandate } from "./check-mandate.ts";
import { checkRuns } from "./check-runs.ts";
import { checkAutoDeny, checkRest, checkSite, OWNER_ONLY } from "./check-site.ts";
import { ruleCovers } from "./dont-ask.ts";
import type { AskReason, CallFacts, PolicyFacts } from "./facts.ts";
import { grantFor, underGrant } from "./grant.ts";
import { isLoopback, matchesHost, type Site } from "./hosts.ts";
import type { Refusal } from "./refusal.ts";
import type { Policy } from "./schema.ts";

/** `path` lists the checks that ran, in order. `grantId` names the grant that the payment counts against. */
export type Decision = { path: string[]; grantId?: string } & (
  | { verdict: "pay"; rule: string }
  | { verdict: "ask"; rule: string; reasons: AskReason[] }
  | { verdict: "refuse"; refusal: Refusal }
);

type Check<Known = PolicyFacts> = (policy: Policy, facts: Known) => Refusal | undefined;

export const PAUSED: Refusal = {
  code: "paused",
  rule: "pause",
  message: "Payments are paused. Only the owner can resume them.",
};

export const checkPause: Check<CallFacts> = (policy, { paused, agent, tightening }) =>
  paused ? PAUSED : (checkAgentPause(policy, agent) ?? tightening.barred);

const checkNetwork: Check = (policy, { offer: { token }, tightening }) => {
  const { id, name, test } = networkOf(token.network);
  if (tightening.testOnly && !test) {
    return {
      code: "test_mode",
      rule: "PURSER_TEST_MODE",
      message: `This client is held to test networks, and the invoice is for real money on ${name}.`,
    };
  }
  if (tightening.onlyNetwork !== undefined && tightening.onlyNetwork !== id) {
    return {
      code: "network_not_enabled",
      rule: "chain",
      message: `The invoice is on ${name}, and this client pays only on ${networkOf(tightening.onlyNetwork).name}.`,
    };
  }
  if (!policy.networks.has(id)) {
    return {
      code: "network_not_enabled",
      rule: "networks",
      message: `The invoice is on ${name} (${id}), which the owner has not enabled. ${OWNER_ONLY}`,
    };
  }
  const added = policy.tokens.some(({ network, address }) => network === id && address === token.address);
  if (token.microUsdPerToken === undefined || added) return undefined;
  return {
    code: "unsupported_terms",
    rule: "tokens",
    message: `${token.symbol} is not in the policy's tokens. ${OWNER_ONLY}`,
  };
};

export const checkTransport: Check<CallFacts> = (policy, { site, steeredBy, tightening }) => {
  const isSafe = (hop: Site): boolean =>
    hop.secure || isLoopback(hop.host) || (!tightening.secureOnly && matchesHost(policy.allowInsecureHttp, hop));
  if (isSafe(site) && isSafe(steeredBy ?? site)) return undefined;
  return {
    code: "insecure_payment",
    rule: "allowInsecureHttp",
    message: "Over plain http anyone on the way could change the invoice. Use https.",
  };
};

const checkPrice: Check = ({ caps }, { offer: { priceMicroUsd }, tightening: { maxMicroUsd, runs = [] } }) => {
  const over = (rule: string, cap: bigint, whose: string): Refusal => ({
    code: "per_call_cap_exceeded",
    rule,
    message: `The price is ${formatUsd(priceMicroUsd)}, over the ${formatUsd(cap)} that ${whose}`,
  });
  if (priceMicroUsd > caps.perCallUsd)
    return over("caps.perCallUsd", caps.perCallUsd, `one payment may cost. ${OWNER_ONLY}`);
  if (maxMicroUsd !== null && priceMicroUsd > maxMicroUsd)
    return over("maxAmountUsd", maxMicroUsd, "this call allows.");
  for (const { maxMicroUsd: cap } of runs)
    if (cap !== null && priceMicroUsd > cap) return over("--max-usd", cap, "this run allows.");
  return undefined;
};

/** What must hold for any signature, a resent one included. */
const SIGNING_CHECKS: readonly [string, Check][] = [
  ["pause", checkPause],
  ["host_lists", (policy, facts) => checkSite(policy, facts.site) ?? checkRuns(policy, facts)],
  ["network", checkNetwork],
  ["transport", checkTransport],
  ["mandate", checkMandate],
  ["per_call", checkPrice],
];

/** What a new payment must pass as well. */
const PAYMENT_CHECKS: readonly [string, Check][] = [
  ...SIGNING_CHECKS,
  [
    "auto_deny",
    (policy, { site, autoDeniedUntil: denial }) =>
      checkAutoDeny(policy, site, denial) ?? checkRest(policy, site, denial),
  ],
  ["budgets", checkBudgets],
];

function runChecks(
  checks: typeof SIGNING_CHECKS,
  policies: readonly Policy[],
  facts: PolicyFacts,
): { path: string[]; refusal?: Refusal } {
  const path: string[] = [];
  for (const [name, check] of checks) {
    path.push(name);
    for (const policy of policies) {
      const refusal = check(policy, facts);
      if (refusal) return { path, refusal };
    }
  }
  return { path };
}

/** The rule under which this price needs no approval, if there is one. */
function ruleWaivingApproval({ approval }: Policy, facts: PolicyFacts): string | undefined {
  const { priceMicroUsd } = facts.offer;
  if (priceMicroUsd <= approval.thresholdUsd) return "approval.thresholdUsd";
  if (approval.mode === "deny") return undefined;
  if (approval.preApprovedUpToUsd !== null && priceMicroUsd <= approval.preApprovedUpToUsd)
    return "approval.preApprovedUpToUsd";
  if (matchesHost(approval.preApprovedHosts, facts.site)) return "approval.preApprovedHosts";
  return approval.dontAskAgain.some((rule) => ruleCovers(rule, facts)) ? "approval.dontAskAgain" : undefined;
}

export const ASK_REASONS: Readonly<Record<AskReason, string>> = {
  threshold: "the price is above the approval threshold",
  above_quote: "the price is higher than was just quoted",
  paid_before: "this request was paid for within the hour and nothing was delivered",
  unverified: "an earlier payment for this request may have gone through, and the chain cannot be read",
  uncollected: "this request was just paid for three times and nobody collected the answers",
  others_cookies: "another client of this agent paid for this request with its own cookies, and has not had the answer",
};

/** The whole policy. A payment must pass every one of `policies`: the accepted one, and any edit that awaits the owner. */
export function decide(inForce: readonly Policy[], facts: PolicyFacts): Decision {
  const grantId = grantFor(inForce, facts)?.id;
  const policies = grantId === undefined ? inForce : inForce.map(underGrant);
  const { path, refusal } = runChecks(PAYMENT_CHECKS, policies, facts);
  if (refusal) return { verdict: "refuse", refusal, path };
  path.push("approval");

  const waivers = policies.map((policy) => ruleWaivingApproval(policy, facts));
  const reasons: AskReason[] = [];
  if (waivers.includes(undefined)) reasons.push("threshold");
  if (facts.quotedMicroUsd !== null && facts.offer.priceMicroUsd > facts.quotedMicroUsd) reasons.push("above_quote");
  if (facts.repeat) reasons.push(facts.repeat);

  const [reason] = reasons;
  if (!reason) return { verdict: "pay", rule: grantId === undefined ? (waivers[0] as string) : "grant", path, grantId };
  if (facts.tightening.neverAsk || policies.some(({ approval }) => approval.mode === "deny")) {
    const message = `This needs approval, because ${ASK_REASONS[reason]}, and the policy refuses instead of asking. ${OWNER_ONLY}`;
    return { verdict: "refuse", refusal: { code: "approval_mode_deny", rule: "approval.mode", message }, path };
  }
  return { verdict: "ask", rule: reason === "threshold" ? "approval.thresholdUsd" : reason, reasons, path, grantId };
}

/** A resend spends nothing new, so budgets and approval are behind it. Everything that stops a signature still stops it. */
export function checkResend(policies: readonly Policy[], facts: PolicyFacts, wasGranted: boolean): Refusal | undefined {
  return runChecks(SIGNING_CHECKS, wasGranted ? policies.map(underGrant) : policies, facts).refusal;
}
