import type { Refusal } from "./refusal.ts";
import type { AgentSettings, Policy } from "./schema.ts";

/** The owner's own settings for an agent. People do not type a name with the same capitals twice. */
export function settingsOfAgent({ agents }: Policy, agent: string): AgentSettings | undefined {
  return agents.size === 0 ? undefined : [...agents].find(([name]) => name.toLowerCase() === agent.toLowerCase())?.[1];
}

export function checkAgentPause(policy: Policy, agent: string): Refusal | undefined {
  if (!settingsOfAgent(policy, agent)?.paused) return undefined;
  return {
    code: "paused",
    rule: "agents.paused",
    message: "This agent's payments are paused. Only the owner can resume them.",
  };
}

/** The pause that any of the policies in force puts on an agent. */
export function findAgentPause(policies: readonly Policy[], agent: string): Refusal | undefined {
  return policies.map((policy) => checkAgentPause(policy, agent)).find(Boolean);
}
