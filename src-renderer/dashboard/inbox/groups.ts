import type { GrantInput } from "../../../src-core/ipc/views.ts";
import type { Waiting } from "../../../src-main/bridge.ts";
import { totalUsd } from "../../shared/grant-terms.tsx";

/** What one agent on one machine asks for at one host. Payments are never added to budgets, nor test money to real. */
export interface Group {
  key: string;
  kind: Waiting["kind"];
  machine: Waiting["machine"];
  agent: string;
  hosts: string[];
  test: boolean;
  requests: Waiting[];
  totalUsd: number;
}

export function groupsOf(waiting: Waiting[]): Group[] {
  const groups = new Map<string, Group>();
  for (const request of waiting) {
    const { kind, machine, agent } = request;
    const [hosts, test] = kind === "payment" ? [[request.host], request.test] : [request.hosts, request.testOnly];
    const key = JSON.stringify([kind, machine?.id, agent, hosts, test]);
    const requests = [...(groups.get(key)?.requests ?? []), request];
    const total = totalUsd(requests.map(({ amountUsd }) => amountUsd));
    groups.set(key, { key, kind, machine, agent, hosts, test, requests, totalUsd: total });
  }
  return [...groups.values()];
}

/** The smallest grant that covers a group. */
export function termsFor({ hosts, requests, totalUsd: usd }: Group): GrantInput {
  return { usd, hosts, maxPriceUsd: Math.max(...requests.map(({ amountUsd }) => amountUsd)) };
}
