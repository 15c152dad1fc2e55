import { sharesOf } from "../invoice/splits.ts";
import { least, leftOf } from "../money/budget.ts";
import { formatUsd } from "../money/usd.ts";
import { spanInWords } from "../system/span-words.ts";
import { settingsOfAgent } from "./agents.ts";
import { mandateLimits } from "./check-mandate.ts";
import type { PolicyFacts, Spent, WindowScope } from "./facts.ts";
import type { DenyCode, Refusal } from "./refusal.ts";
import type { Budget, Policy } from "./schema.ts";
import { formatSpan } from "./span.ts";

interface Limit {
  code: DenyCode;
  rule: string;
  cap: bigint | null | undefined;
  used(): bigint;
  name: string;
  relief: string;
  /** The part of the price that counts, if not all of it. */
  share?: bigint;
}

function limitsOn(policy: Policy, facts: PolicyFacts): Limit[] {
  const { spent, site, offer, tightening } = facts;
  const { caps } = policy;
  const relief = "It resets at 00:00 UTC. ";
  const rolling =
    (code: DenyCode, rule: string, owner: string, scope: WindowScope) =>
    ({ usd, span }: Budget): Limit => ({
      code,
      rule,
      cap: usd,
      used: () => spent.inWindow(span, scope),
      name: `${owner} budget for any ${spanInWords(formatSpan(span))}`,
      relief: "It frees up as earlier payments age. ",
    });
  const mandateBudget = mandateLimits(policy, facts)?.budget;
  const mandate = tightening.mandate?.id;
  return [
    {
      code: "budget_exhausted:day",
      rule: "caps.dailyUsd",
      cap: caps.dailyUsd,
      used: () => spent.day,
      name: "today's budget",
      relief,
    },
    {
      code: "budget_exhausted:host",
      rule: "caps.perHostDailyUsd",
      cap: caps.perHostDailyUsd,
      used: () => spent.host,
      name: `today's budget for ${site.host}`,
      relief,
    },
    {
      code: "budget_exhausted:total",
      rule: "caps.totalUsd",
      cap: caps.totalUsd,
      used: () => spent.total,
      name: "the lifetime budget",
      relief: "",
    },
    ...caps.windows.map(rolling("budget_exhausted:window", "caps.windows", "the", {})),
    ...[...sharesOf(offer)].flatMap(([payTo, share]) =>
      caps.perPayeeWindows
        .map(
          rolling("budget_exhausted:payee", "caps.perPayeeWindows", offer.splits ? `${payTo}'s` : "this payee's", {
            payTo,
          }),
        )
        .map((limit) => ({ ...limit, share })),
    ),
    ...(mandateBudget ? [mandateBudget] : []).map(
      rolling("budget_exhausted:mandate", `mandates.${mandate}.budget`, "this mandate's", { mandate }),
    ),
    {
      code: "budget_exhausted:agent",
      rule: "agents.dailyUsd",
      cap: settingsOfAgent(policy, facts.agent)?.dailyUsd,
      used: () => spent.agent,
      name: "this agent's daily budget",
      relief,
    },
    {
      code: "budget_exhausted:day",
      rule: "dailyBudget",
      cap: tightening.agentDailyMicroUsd,
      used: () => spent.agent,
      name: "this client's daily budget",
      relief,
    },
    ...(tightening.runs ?? []).map(
      ({ id, budgetMicroUsd }): Limit => ({
        code: "budget_exhausted:run",
        rule: "--budget",
        cap: budgetMicroUsd,
        used: () => spent.inRun(id),
        name: "this run's budget",
        relief: "",
      }),
    ),
  ];
}

/** A fleet's database has one payee for each payment, so the others would get past its limits. */
const SPLIT_IN_FLEET: Refusal = {
  code: "unsupported_terms",
  rule: "caps.perPayeeWindows",
  message: "The invoice is split between payees, and the fleet's limits for each payee cannot count such a payment.",
};

export function checkBudgets(policy: Policy, facts: PolicyFacts): Refusal | undefined {
  if (facts.offer.splits && policy.ofFleet && policy.caps.perPayeeWindows.length > 0) return SPLIT_IN_FLEET;
  const price = facts.offer.priceMicroUsd;
  for (const { code, rule, cap, used, name, relief, share = price } of limitsOn(policy, facts)) {
    if (cap === null || cap === undefined) continue;
    const remaining = leftOf(cap, used());
    if (share <= remaining) continue;
    const ofWhich = share < price ? `, of which one payee gets ${formatUsd(share)}` : "";
    // Waiting does not help a price that is above the whole budget.
    const hope = share > cap ? "" : relief;
    const message = `The price is ${formatUsd(price)}${ofWhich}, and ${name} has ${formatUsd(remaining)} of ${formatUsd(cap)} left. ${hope}Only the owner can raise it.`;
    return { code, rule, message };
  }
  return undefined;
}

/** In micro-dollars. `total` is null where there is no lifetime cap. */
interface Budgets {
  day: bigint;
  host: bigint;
  total: bigint | null;
}

/** The day, host and lifetime caps of the strictest of the policies in force, of which there must be one. */
export function strictestCaps(policies: readonly Policy[]): Budgets {
  const totals = policies.flatMap(({ caps }) => caps.totalUsd ?? []);
  return {
    day: least(policies.map(({ caps }) => caps.dailyUsd)),
    host: least(policies.map(({ caps }) => caps.perHostDailyUsd)),
    total: totals.length > 0 ? least(totals) : null,
  };
}

/** What those caps leave. */
export function remainingBudgets(policies: readonly Policy[], spent: Pick<Spent, "day" | "host" | "total">): Budgets {
  const { day, host, total } = strictestCaps(policies);
  return {
    day: leftOf(day, spent.day),
    host: leftOf(host, spent.host),
    total: total === null ? null : leftOf(total, spent.total),
  };
}
