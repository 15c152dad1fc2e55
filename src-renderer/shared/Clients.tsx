import { type ReactElement, useEffect, useState } from "react";
import type { ClientView } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "./bridge.ts";
import { Badge, CopyButton, Failure, Notice, reveal } from "./parts.tsx";
import { useAction } from "./use-action.ts";

export const ABOUT_CLIENTS =
  "A client is the app that an agent runs in. Purser adds itself to the client's settings, and keeps a copy of them as they were.";

function Standing({ client: { connected, installed } }: { client: ClientView }): ReactElement | null {
  if (!installed)
    return <small className="muted">· {connected ? "set up, but not" : "not"} found on this computer</small>;
  return connected ? <Badge tone="good">Connected</Badge> : null;
}

function whatNext({ name, connected, installed }: ClientView): string {
  if (!connected) return `Restart ${name} to finish. Until then its agent can still pay, unless you pause it.`;
  return installed
    ? `Restart ${name}, and its agent can pay.`
    : `Restart ${name} once it is installed. Purser did not find it on this computer.`;
}

/** `foldsAbsent` puts the clients that are neither installed nor set up behind a click. */
export function Clients({ foldsAbsent, onChange }: { foldsAbsent?: boolean; onChange?(): void }): ReactElement {
  const [clients, setClients] = useState<ClientView[]>([]);
  const [changedId, setChangedId] = useState<string>();
  const { run, error, busy } = useAction();
  useEffect(() => void ask("clients").then(setClients, () => {}), []);

  const toggle = ({ id, connected }: ClientView): Promise<void> =>
    run(async () => {
      await ask(connected ? "disconnectClient" : "connectClient", { id });
      setClients(await ask("clients"));
      setChangedId(id);
      onChange?.();
    });
  const changed = clients.find(({ id }) => id === changedId);
  const snippet = clients[0]?.snippet.replace(clients[0].name, "My agent");
  const item = (client: ClientView): ReactElement => {
    const verb = client.connected ? "Disconnect" : "Connect";
    return (
      <li key={client.id}>
        <span className="grow" title={client.configPath}>
          {client.name} <Standing client={client} />
        </span>
        <button type="button" disabled={busy} onClick={() => toggle(client)} aria-label={`${verb} ${client.name}`}>
          {verb}
        </button>
      </li>
    );
  };
  const absent = clients.filter(({ installed, connected }) => foldsAbsent && !installed && !connected);
  return (
    <>
      <ul className="list" aria-label="Clients">
        {clients.filter((client) => !absent.includes(client)).map(item)}
      </ul>
      {absent.length > 0 && (
        <details>
          <summary>{absent.length} not found on this computer</summary>
          <ul className="list">{absent.map(item)}</ul>
        </details>
      )}
      {(error || changed) && (
        // The list may fill the window, and this is the only sign of what the click did.
        <div key={`${changedId} ${changed?.connected} ${error}`} ref={reveal}>
          <Failure error={error} />
          {changed && !error && (
            <Notice tone={changed.connected && changed.installed ? "good" : "info"}>{whatNext(changed)}</Notice>
          )}
        </div>
      )}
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
