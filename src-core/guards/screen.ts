import { readBytes } from "../content/body.ts";
import { parseObject } from "../invoice/decode.ts";
import { least } from "../money/budget.ts";
import { readSmallBody } from "../net/body.ts";
import type { Transport } from "../net/transport.ts";
import { countedMicroUsd } from "../payment/payment.ts";
import type { GuardResult } from "../payment/receipt.ts";
import { withoutQuery } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import type { Call, CallResult, PurchaseDeps, Rules, Screening } from "../purchase/call.ts";
import type { Clock } from "../system/clock.ts";
import { GUARD_TIMEOUT_MS, MAX_INVOICE_BYTES } from "../system/limits.ts";
import { type Judgement, judgeSafety, judgeTrust, type Reply } from "./verdicts.ts";

export interface GuardDeps {
  clock: Clock;
  transport: Transport;
  /** The one payment path, for a guard's own fee. */
  fetch(call: Call): Promise<CallResult>;
}

type GuardId = GuardResult["id"];

const HEADERS = { accept: "application/json", "x-p2-integration": "purser/1" };

function replyOf(status: number, bytes: Uint8Array | null): Reply {
  if (status < 200 || status > 299) return { unavailable: `http_${status}` };
  const document = bytes && parseObject(bytes);
  return document ? { document } : { unavailable: "malformed_json" };
}

/** The query of the URL that is being paid for never leaves: it may hold anything. */
function questionFor(id: GuardId, { baseUrl, safety }: Policy["guards"], call: Call, url: string): URL {
  const path = id === "trust" ? "trust/score" : `safety/screen${safety.depth === "deep" ? "/deep" : ""}`;
  const question = new URL(`${baseUrl.replace(/\/$/, "")}/v1/${path}`);
  const query: Record<string, string> =
    id === "trust" || !call.screen
      ? { url: withoutQuery(new URL(url)) }
      : { mint: call.screen.tokenAddress, chain: call.screen.chain };
  question.search = String(new URLSearchParams(query));
  return question;
}

interface Asked {
  reply: Reply;
  cost: bigint;
  /** The run's budget could not pay the guard's fee. An agent can set that budget, so the purchase stops whatever `onUnavailable` says. */
  overBudget?: Refusal;
}

async function ask(deps: GuardDeps, id: GuardId, call: Call, url: string, policies: Policy[]): Promise<Asked> {
  const question = questionFor(id, (policies[0] as Policy).guards, call, url);
  const signal = AbortSignal.timeout(
    GUARD_TIMEOUT_MS[policies.some(({ guards }) => guards[id].mode === "enforce") ? "enforce" : "advisory"],
  );
  const budget = least(policies.map(({ guards }) => guards[id].dailyBudgetUsd));
  try {
    const response = await deps.transport({
      url: question,
      method: "GET",
      headers: HEADERS,
      body: null,
      allowPrivate: true,
      signal,
    });
    const bytes = await readSmallBody(response.body, MAX_INVOICE_BYTES);
    if (response.status !== 402 || budget === 0n || call.mode !== "pay")
      return { reply: replyOf(response.status, bytes), cost: 0n };
  } catch {
    return { reply: { unavailable: signal.aborted ? "timeout" : "fetch_failed" }, cost: 0n };
  }
  // The fee is the policy's own expense, so it stands apart from the caller's mandate, hosts and highest price, and inside every budget.
  const mandate = { kind: "verified", id: `guard:${id}`, limits: {} } as const;
  const tightening = {
    testOnly: call.tightening.testOnly,
    mandate,
    maxMicroUsd: null,
    runs: call.tightening.runs?.map(({ id, budgetMicroUsd }) => ({ id, budgetMicroUsd, maxMicroUsd: null })),
    agentDailyMicroUsd: budget,
    neverAsk: true,
  };
  const paid = await deps.fetch({
    url: question.href,
    headers: HEADERS,
    agent: `guard:${id}`,
    tightening,
    connection: "guard",
    caller: "program",
    mode: "pay",
    unguarded: true,
    signal,
  });
  const bytes =
    paid.response && (await readBytes(paid.response.body, 0, MAX_INVOICE_BYTES).finally(paid.handover.received));
  const cost = paid.payment ? countedMicroUsd(paid.payment) : 0n;
  if (paid.response) return { reply: replyOf(paid.response.status, bytes), cost };
  const reply: Reply = { unavailable: signal.aborted ? "timeout" : "http_402" };
  const { denyCode: code, rule } = paid.receipt;
  if (code !== "budget_exhausted:run") return { reply, cost };
  const message = `The ${id} guard charges for its check. ${paid.next}`;
  return { reply, cost, overBudget: { code, rule: rule ?? undefined, message } };
}

/** The policies that a guard answers to. Asking tells a third party, so an edit that awaits the owner cannot turn one on. */
function policiesWith(id: GuardId, { accepted, policies }: Rules): Policy[] {
  const enabling = policies.filter(({ guards }) => guards[id].enabled);
  return accepted.guards[id].enabled ? enabling : enabling.filter(({ ofFleet }) => ofFleet);
}

/** The trust and safety guards. */
export function createScreen(deps: GuardDeps): NonNullable<PurchaseDeps["screen"]> {
  async function run(
    id: GuardId,
    call: Call,
    url: string,
    rules: Rules,
  ): Promise<GuardResult & Judgement & Pick<Asked, "overBudget">> {
    const startedAt = deps.clock.now();
    const policies = policiesWith(id, rules);
    const { reply, cost, overBudget } = await ask(deps, id, call, url, policies);
    const judgements = policies.map(({ guards }) =>
      id === "trust" ? judgeTrust(guards.trust, reply) : judgeSafety(guards.safety, reply),
    );
    const strictest = judgements.find(({ blocks }) => blocks) ?? (judgements[0] as Judgement);
    return { id, ...strictest, latencyMs: deps.clock.now() - startedAt, costMicroUsd: String(cost), overBudget };
  }

  return (call, url, rules) => {
    const ids = (["trust", "safety"] as const).filter(
      (id) => policiesWith(id, rules).length > 0 && (id === "trust" || call.screen),
    );
    if (ids.length === 0) return undefined;
    return Promise.all(ids.map((id) => run(id, call, url, rules))).then((outcomes): Screening => {
      const results = outcomes.map(({ blocks: _, overBudget: __, ...result }) => result);
      const refusal = outcomes.find(({ overBudget }) => overBudget)?.overBudget;
      if (refusal) return { results, refusal };
      const blocking = outcomes.find(({ blocks }) => blocks);
      if (!blocking) return { results };
      const why =
        blocking.blocks === "danger"
          ? `blocked this payment (${blocking.detail}). Use another source.`
          : `gave no usable answer (${blocking.detail}), and the policy does not pay without one. Try again later.`;
      return {
        results,
        refusal: { code: "guard_blocked", rule: `guards.${blocking.id}`, message: `The ${blocking.id} guard ${why}` },
      };
    });
  };
}
