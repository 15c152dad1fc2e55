import { type ReactElement, useEffect, useState } from "react";
import type { ClientView } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "./bridge.ts";
import { Badge, CopyButton, Failure, Notice } from "./parts.tsx";
import { useAction } from "./use-action.ts";

export function Clients(): ReactElement {
  const [clients, setClients] = useState<ClientView[]>([]);
  const [justConnected, setJustConnected] = useState<string>();
  const { run, error, busy } = useAction();
  useEffect(() => void ask("clients").then(setClients, () => {}), []);

  const connect = ({ id, name }: ClientView): Promise<void> =>
    run(async () => {
      await ask("connectClient", { id });
      setClients(await ask("clients"));
      setJustConnected(name);
    });
  const snippet = clients[0]?.snippet.replace(clients[0].name, "My agent");
  return (
    <>
      <ul className="list" aria-label="Clients">
        {clients.map((client) => (
          <li key={client.id}>
            <span className="grow" title={client.configPath}>
              {client.name}
            </span>
            {client.connected ? (
              <Badge tone="good">Connected</Badge>
            ) : (
              <button
                type="button"
                disabled={busy}
                onClick={() => connect(client)}
                aria-label={`Connect ${client.name}`}
              >
                Connect
              </button>
            )}
          </li>
        ))}
      </ul>
      <Failure error={error} />
      {justConnected && !error && <Notice tone="good">Restart {justConnected}, and its agent can pay.</Notice>}
      {snippet && (
        <details>
          <summary>Another client</summary>
          <div className="stack">
            <pre className="mono">{snippet}</pre>
            <div className="row">
              <CopyButton text={snippet}>Copy configuration</CopyButton>
              <span className="muted">It holds no secret.</span>
            </div>
          </div>
        </details>
      )}
    </>
  );
}
