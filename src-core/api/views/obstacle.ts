import { capitalised, limitThatRefused } from "../../ipc/limit-words.ts";
import type { Obstacle } from "../../ipc/owner-methods.ts";
import type { Payment } from "../../payment/payment.ts";
import { findAgentPause } from "../../policy/agents.ts";
import { decide, PAUSED } from "../../policy/decide.ts";
import type { MandateClaim, PolicyFacts } from "../../policy/facts.ts";
import { grantFor, underGrant } from "../../policy/grant.ts";
import type { Refusal } from "../../policy/refusal.ts";
import type { Rules } from "../../purchase/call.ts";
import { callFacts, offerFacts } from "../../purchase/facts.ts";
import { spentWith } from "../../purchase/hold.ts";
import type { Core } from "../core.ts";

/** By the rule that refuses. A refusal's own message is written for an agent. */
const FOR_THE_OWNER: Readonly<Record<string, string>> = {
  pause: "Payments are paused. Resume them from the Purser menu first.",
  "agents.paused": "This agent is paused. Resume it on the Agents page first.",
  "agents.dailyUsd": "This agent's own daily budget no longer covers this. You can raise it on the Agents page.",
  "caps.perCallUsd": "This is now above your limit for one payment.",
  "caps.dailyUsd": "Your daily limit no longer covers this, counting what you have approved.",
  "caps.perHostDailyUsd": "Your daily limit for this host no longer covers this, counting what you have approved.",
  "caps.totalUsd": "Your limit on all spending no longer covers this. You can raise it on the Policy page.",
};

function obstacleOf({ rule = "", message }: Refusal, grantLifts = false): Obstacle {
  if (rule === "caps.windows" || rule === "caps.perPayeeWindows") {
    const limit = capitalised(limitThatRefused({ rule, explanation: message }));
    return { text: `${limit} no longer covers this. It frees up as earlier payments age.`, grantLifts };
  }
  return { text: FOR_THE_OWNER[rule] ?? `Purser would now refuse this, and tell the agent: ${message}`, grantLifts };
}

/** A payment keeps only its mandate's name. The limits of a signed one are checked when the agent comes to pay. */
function claimOf({ mandate: id }: Payment, { accepted }: Rules): MandateClaim | null {
  if (id === null) return null;
  return accepted.mandates.has(id) ? { kind: "named", id } : { kind: "verified", id, limits: {} };
}

function factsOf(core: Core, payment: Payment, rules: Rules): PolicyFacts {
  const { id, agent, offer, target } = payment;
  const tightening = { testOnly: false, mandate: claimOf(payment, rules), maxMicroUsd: null };
  return offerFacts(core.ledger, callFacts(core, { agent, tightening }, target, rules), offer, id);
}

/** What would stop this payment if it were approved now, once the approvals before it, and those given `along` with it, have been used. */
export function obstacleToPayment(core: Core, payment: Payment, along: readonly string[] = []): Obstacle | null {
  const rules = core.rules();
  if ("code" in rules) return obstacleOf(rules);
  const ahead = core.approvals
    .open()
    .filter(
      ({ id, state, test }) =>
        (state === "approved" || along.includes(id)) && test === payment.test && id !== payment.id,
    )
    .filter((other) => !grantFor(rules.policies, factsOf(core, other, rules)));
  const alone = factsOf(core, payment, rules);
  const facts = { ...alone, spent: spentWith(alone, ahead) };
  const decision = decide(rules.policies, facts);
  if (decision.verdict !== "refuse") return null;
  return obstacleOf(decision.refusal, decide(rules.policies.map(underGrant), facts).verdict !== "refuse");
}

/** What would stop this agent from spending any grant now. */
export function obstacleToGrant({ ledger, rules: rulesInForce }: Core, agent: string): Obstacle | null {
  const rules = rulesInForce();
  if ("code" in rules) return obstacleOf(rules);
  if (ledger.settings.get("paused") !== undefined) return obstacleOf(PAUSED);
  const refusal = findAgentPause(rules.policies, agent);
  return refusal ? obstacleOf(refusal) : null;
}
