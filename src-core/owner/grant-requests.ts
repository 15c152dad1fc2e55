import type { GrantInput } from "../ipc/views.ts";
import { nextRecord } from "../ledger/next-record.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import { type Grant, grantEndsAt } from "../payment/grant.ts";
import { newId } from "../payment/new-id.ts";
import { findAgentPause } from "../policy/agents.ts";
import { patternsOf } from "../policy/grant.ts";
import { overlaps } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { countWaiting, deniedByOwner, patienceOf, TOO_MANY_APPROVALS } from "../purchase/ask.ts";
import type { PurchaseDeps, Rules } from "../purchase/call.ts";
import { MAX_WAITING_APPROVALS, MAX_WAITING_GRANTS } from "../system/limits.ts";
import { checkRoom, readTerms } from "./grant-terms.ts";
/** An agent asking for a budget. */
export interface BudgetRequest extends GrantInput {
  agent: string;
  reason: string;
  /** This client can pay with test money only. */
  testOnly: boolean;
  signal: AbortSignal;
}

export type BudgetAnswer = { grant: Grant; trayIsOpen: boolean } | Refusal;

interface Deps extends Pick<PurchaseDeps, "ledger" | "clock" | "rules" | "summonOwner"> {
  onWaitersChanged(): void;
}

/** All that an agent can do about a grant, which is to ask. Nothing here can give one. */
export class GrantRequests {
  readonly #deps: Deps;
  /** By grant id, how many calls wait for the owner's answer. */
  readonly #waiters = new Map<string, number>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  isAwaited(id: string): boolean {
    return this.#waiters.has(id);
  }

  /** The request outlives the call, and the same call picks it up. */
  async ask(request: BudgetRequest): Promise<BudgetAnswer> {
    const { ledger, clock, rules: rulesInForce, summonOwner, onWaitersChanged } = this.#deps;
    const rules = rulesInForce();
    if ("code" in rules) return rules;
    const grant = this.#findOrMake(request, rules);
    if ("code" in grant) return grant;
    const { id } = grant;
    const current = (): Grant => ledger.grants.get(id) as Grant;
    if (grant.state !== "waiting") return { grant, trayIsOpen: true };

    this.#waiters.set(id, (this.#waiters.get(id) ?? 0) + 1);
    onWaitersChanged();
    try {
      const trayIsOpen = await summonOwner();
      const waits = trayIsOpen && rules.policies.every(({ approval }) => approval.mode !== "queue");
      const isAnswer = (record: LedgerRecord): boolean => record.kind === "grant" && record.grant.id === id;
      if (waits && current().state === "waiting")
        await nextRecord(ledger, isAnswer, { clock, ms: patienceOf(rules), signals: [request.signal] });
      return { grant: current(), trayIsOpen };
    } finally {
      const others = (this.#waiters.get(id) ?? 1) - 1;
      if (others > 0) this.#waiters.set(id, others);
      else this.#waiters.delete(id);
      onWaitersChanged();
    }
  }

  #findOrMake(request: BudgetRequest, { policies }: Rules): Grant | Refusal {
    const { ledger, clock } = this.#deps;
    const { agent, reason, testOnly } = request;
    const [now, asked] = [clock.now(), readTerms(request, policies)];
    const isSame = (grant: Grant): boolean =>
      grant.agent === agent && grant.testOnly === testOnly && JSON.stringify(grant.asked) === JSON.stringify(asked);
    // Once a grant has been drawn on, the same words ask for another.
    const isUntouched = ({ id }: Grant): boolean =>
      Object.values(ledger.grants.tally(id)).every((amount) => amount === 0n);
    const waiting = ledger.grants.inState("waiting", now);
    const earlier = waiting.find(isSame) ?? ledger.grants.inState("given", now).filter(isSame).find(isUntouched);
    if (earlier) return earlier;

    // A denial holds for those hosts, however they are written, whatever the figures and whatever the agent calls itself.
    const wanted = patternsOf(asked);
    const denials = ledger.grants
      .inState("denied", now)
      .filter((grant) => patternsOf(grant).some((denied) => wanted.some((host) => overlaps(denied, host))));
    const ownDenial = denials.find((grant) => grant.agent === agent);
    if (ownDenial) return ownDenial;
    if (denials[0]) return { ...deniedByOwner(null), retryAt: grantEndsAt(denials[0]) };

    const refusal = findAgentPause(policies, agent) ?? checkRoom(ledger, policies, BigInt(asked.amountMicroUsd), now);
    if (refusal) return refusal;
    if (waiting.filter((grant) => grant.agent === agent).length >= MAX_WAITING_GRANTS)
      return {
        code: "too_many_approvals",
        message: `${MAX_WAITING_GRANTS} of your requests for a budget are already waiting. Wait for the owner's answers.`,
      };
    if (countWaiting(ledger, now) >= MAX_WAITING_APPROVALS) return TOO_MANY_APPROVALS;
    const grant: Grant = {
      ...asked,
      id: newId(),
      state: "waiting",
      agent,
      testOnly,
      asked,
      reason,
      note: null,
      createdAt: now,
      changedAt: now,
    };
    ledger.noteGrant(grant);
    return grant;
  }
}
