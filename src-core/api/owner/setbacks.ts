import { limitName, limitThatRefused } from "../../ipc/limit-words.ts";
import type { Setback } from "../../ipc/receipt-methods.ts";
import { grantsGivenSince, refusalsSince, type Undelivered, undeliveredSince } from "../../ledger/setbacks.ts";
import { toUsd } from "../../money/usd.ts";
import type { Receipt } from "../../payment/receipt.ts";
import { settingsOfAgent } from "../../policy/agents.ts";
import { remainingBudgets } from "../../policy/check-budgets.ts";
import type { Spent } from "../../policy/facts.ts";
import { grantsLimit, patternsOf } from "../../policy/grant.ts";
import { matchesHost, type Site, siteOf } from "../../policy/hosts.ts";
import type { Policy } from "../../policy/schema.ts";
import { formatSpan } from "../../policy/span.ts";
import { spentWith } from "../../purchase/hold.ts";
import { SETBACKS } from "../../system/limits.ts";
import type { Core } from "../core.ts";

type Subject = Pick<Setback, "kind" | "agent" | "host">;

function keyOf({ kind, agent, host }: Subject): `dismissed ${string}` {
  return `dismissed ${kind} ${host} ${agent}`;
}

function dismissedUntil({ ledger }: Core, subject: Subject): number {
  return Number(ledger.settings.get(keyOf(subject)) ?? 0);
}

/** `ts` is of the newest one that the owner saw. An agent at a cap may keep trying, so that stays quiet for a while longer. */
export function dismissSetback({ ledger, changes, clock }: Core, seen: Subject & { ts: number }): void {
  const until = seen.kind === "cap" ? clock.now() + SETBACKS.capQuietMs : seen.ts;
  ledger.transaction(() => ledger.settings.set(keyOf(seen), String(until)));
  changes.emit("change");
}

/** A receipt's URL is the one before any redirect, and its host the one after. */
function siteAt(host: string, url?: string): Site {
  const asked = URL.parse(url ?? "");
  return { ...siteOf(asked ?? new URL("https://unknown")), host };
}

/** A grant has been given since. If that is not enough, the agent's next refusal says so. */
function wasAnswered({ ledger }: Core, { agent, host, url, ts }: Receipt): boolean {
  return grantsGivenSince(ledger.sql, ts).some(
    (grant) => grant.agent === agent && matchesHost(patternsOf(grant), siteAt(host, url)),
  );
}

/** The name of a rolling limit that has too little left for this price. */
function fullWindow(
  policies: readonly Policy[],
  spent: Spent,
  quote: NonNullable<Receipt["quote"]>,
): string | undefined {
  const full = policies
    .flatMap(({ caps }) => [
      ...caps.windows.map((one) => ({ ...one, rule: "caps.windows", scope: {} })),
      ...(quote.splits ? [] : caps.perPayeeWindows).map((one) => ({
        ...one,
        rule: "caps.perPayeeWindows",
        scope: { payTo: quote.payTo },
      })),
    ])
    .find(({ usd, span, scope }) => spent.inWindow(span, scope) + BigInt(quote.priceMicroUsd) > usd);
  return full && limitName(full.rule, formatSpan(full.span));
}

/** Whether this machine can work out again the limit that refused. A client's own it cannot, nor what a fleet has spent. */
function isKnownHere(policies: readonly Policy[], { rule, quote }: Receipt): boolean {
  const inFleet = policies.filter(({ ofFleet }) => ofFleet);
  if (rule === "caps.windows") return inFleet.every(({ caps }) => caps.windows.length === 0);
  if (rule === "caps.perPayeeWindows")
    return !quote?.splits && inFleet.every(({ caps }) => caps.perPayeeWindows.length === 0);
  return /^(caps\.(daily|perHostDaily|total)Usd|agents\.dailyUsd)$/.test(rule ?? "");
}

/** A refusal at a cap, for as long as the same call would be refused again. */
function capSetback(core: Core, policies: readonly Policy[], refusal: Receipt): Setback[] {
  const [{ ledger }, now] = [core, core.clock.now()];
  const { agent, host, test, ts, quote } = refusal;
  if (!quote || ts <= dismissedUntil(core, { kind: "cap", agent, host })) return [];
  const price = BigInt(quote.priceMicroUsd);
  const paid = ledger.tallies.spent({ test, day: ledger.today(), host, agent, now });
  // What waits for the owner takes up a budget too, so a cap can be reached with nothing spent.
  const asked = core.approvals.open().filter((payment) => payment.test === test);
  const spent = spentWith({ spent: paid, site: siteAt(host), agent }, asked);
  const left = remainingBudgets(policies, spent);
  const window = fullWindow(policies, spent, quote);
  const binding = {
    total: left.total !== null && price > left.total,
    agent: policies.some((policy) => spent.agent + price > (settingsOfAgent(policy, agent)?.dailyUsd ?? Infinity)),
    day: price > left.day,
    host: price > left.host,
    window: window !== undefined,
    other: !isKnownHere(policies, refusal) && now - ts < SETBACKS.capQuietMs,
  };
  const fleet = policies.filter(({ ofFleet }) => ofFleet).map((policy) => remainingBudgets([policy], spent));
  const grantLifts = grantsLimit(policies) > 0n && fleet.every((one) => price <= one.day && price <= one.host);
  const cap = (["total", "agent", "window", "other", "day", "host"] as const).find((name) => binding[name]);
  const grantable = grantLifts && (cap === "day" || cap === "host");
  if (!cap || (grantable && wasAnswered(core, refusal))) return [];
  return [
    {
      kind: "cap",
      agent,
      host,
      test,
      ts,
      cap,
      limit: window ?? limitThatRefused(refusal),
      priceUsd: toUsd(price),
      grantable,
    },
  ];
}

function undeliveredSetbacks(core: Core, policies: readonly Policy[]): Setback[] {
  const now = core.clock.now();
  const unseen = undeliveredSince(core.ledger.sql, now - SETBACKS.undeliveredMs).filter(
    ({ agent, host, ts }) => ts > dismissedUntil(core, { kind: "not_delivered", agent, host }),
  );
  const groups = Map.groupBy(unseen, ({ agent, host, test }) => `${test} ${host} ${agent}`);
  return [...groups.values()].slice(0, SETBACKS.listed).map((group) => {
    const { agent, host, test, ts } = group[0] as Undelivered;
    const usd = toUsd(group.reduce((all, { spent }) => all + BigInt(spent), 0n));
    const blocked = policies.some(({ deny }) => matchesHost(deny, siteAt(host)));
    return { kind: "not_delivered", agent, host, test: Boolean(test), ts, payments: group.length, usd, blocked };
  });
}

/** Reached caps, and money paid for nothing. They are read from the ledger, so one that came while no tray was open shows too. */
export function setbacksOf(core: Core): Setback[] {
  const rules = core.rules();
  const policies = "code" in rules ? [] : rules.policies;
  const refusals =
    policies.length > 0 ? refusalsSince(core.ledger.sql, Date.parse(core.ledger.today()), "budget_exhausted") : [];
  return [
    ...refusals.flatMap((refusal) => capSetback(core, policies, refusal)),
    ...undeliveredSetbacks(core, policies),
  ];
}
