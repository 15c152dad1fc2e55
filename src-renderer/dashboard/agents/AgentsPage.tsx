import { type ReactElement, useState } from "react";
import { budgetDayEnds } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { ABOUT_CLIENTS, Clients } from "../../shared/Clients.tsx";
import { Card, Failure } from "../../shared/parts.tsx";
import { useLive } from "../receipts/use-live.ts";
import { AgentCard } from "./AgentCard.tsx";
import "./agents.css";

export function AgentsPage({ state: { status, policy, records } }: { state: OwnerState }): ReactElement {
  const [connections, setConnections] = useState(0);
  // A grant's expiry, the day's end, a hand edit and a new client change the list and write no record.
  const question = [status.grants.map(({ grantId }) => grantId), status.date, policy.fileHash, connections].join();
  const { value: agents, error } = useLive(question, records, () => ask("agents"));
  return (
    <>
      <p className="muted">
        {agents?.length === 0
          ? "No agent has used Purser yet. Connect the app that your agent runs in, and the agent appears here."
          : `A grant is money for one job, which the agent spends without asking you. An agent's daily budget covers all that it spends, grants included. Its day ends at ${budgetDayEnds(status)}.`}
      </p>
      <Failure error={error} />
      {agents?.map((agent) => (
        <AgentCard key={agent.name} agent={agent} test={status.test} />
      ))}
      <Card title="Connect a client" hint={ABOUT_CLIENTS}>
        <Clients onChange={() => setConnections((count) => count + 1)} />
      </Card>
    </>
  );
}
