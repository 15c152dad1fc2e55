import type { AgentView } from "../../ipc/owner-methods.ts";
import { usedOf } from "../../money/budget.ts";
import { toUsd } from "../../money/usd.ts";
import { settingsOfAgent } from "../../policy/agents.ts";
import { AGENT_HISTORY_DAYS, DAY, MAX_RECEIPTS_PER_PAGE } from "../../system/limits.ts";
import type { Core } from "../core.ts";
import { grantView } from "./grant-view.ts";

/** Every agent that has paid or called lately, has a grant, is named in the policy, or is one of the connected `clients`. */
export async function agentsView({ ledger, reader, policies, clock }: Core, clients: string[]): Promise<AgentView[]> {
  const [totals, { entries }] = await Promise.all([
    reader.run("totals", { sinceTs: clock.now() - AGENT_HISTORY_DAYS * DAY }, "agent"),
    reader.run("page", {}, MAX_RECEIPTS_PER_PAGE, undefined),
  ]);
  const { accepted, file } = policies.current();
  const versions = [accepted, file.parsed].flatMap((version) => (version && "policy" in version ? version.policy : []));
  const grants = ledger.grants.inState("given", clock.now());
  const callers = [...grants, ...entries.map(({ receipt }) => receipt)].map(({ agent }) => agent);
  const names = new Set([...callers, ...totals.map(({ key }) => key), ...clients]);
  // The policy's names match whatever the capitals, so one that has its agent already is no second agent.
  for (const name of versions.flatMap(({ agents }) => [...agents.keys()]))
    if (![...names].some((known) => known.toLowerCase() === name.toLowerCase())) names.add(name);

  const view = (name: string): AgentView => {
    const settings = versions.map((policy) => settingsOfAgent(policy, name));
    const budgets = settings.flatMap((own) => (own?.dailyUsd === undefined ? [] : toUsd(own.dailyUsd)));
    const spending = (test: boolean): AgentView["real"] => {
      const today = ledger.tallies.of(test, `agent ${ledger.today()} ${name}`);
      const lately = totals.find((total) => total.key === name && total.test === test);
      return {
        todayUsd: toUsd(usedOf(today)),
        latelyUsd: toUsd(
          usedOf({ spent: BigInt(lately?.spentMicroUsd ?? 0), held: BigInt(lately?.heldMicroUsd ?? 0) }),
        ),
        payments: lately?.payments ?? 0,
      };
    };
    return {
      name,
      paused: settings.some((own) => own?.paused),
      dailyUsd: budgets.length > 0 ? Math.min(...budgets) : null,
      real: spending(false),
      test: spending(true),
      grants: grants.filter(({ agent }) => agent === name).map((grant) => grantView(ledger, grant, "owner")),
    };
  };
  // By name, so that a row does not move from under the pointer as its agent spends.
  return [...names].sort((a, b) => a.localeCompare(b)).map(view);
}
