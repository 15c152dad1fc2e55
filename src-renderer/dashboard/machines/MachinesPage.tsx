import { type ReactElement, useState } from "react";
import type { PairedTrayView } from "../../../src-core/ipc/owner-methods.ts";
import type { MachineView } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { Badge, Card, Dialog, Failure, Foot, moment, Untrusted } from "../../shared/parts.tsx";
import { useSnapshot } from "../../shared/snapshot.ts";
import { useAction } from "../../shared/use-action.ts";
import { AddMachine } from "./AddMachine.tsx";
import { MachineCard } from "./MachineCard.tsx";
import "./machines.css";

function PairedTrays({ trays }: { trays: PairedTrayView[] }): ReactElement {
  const { run, error } = useAction();
  return (
    <Card title="Trays that approve for this computer">
      <Failure error={error} />
      <ul className="list">
        {trays.map(({ id, name, pairedTs, connected }) => (
          <li key={id}>
            <span className="grow">
              <Untrusted text={name} />{" "}
              <span className="muted">
                ({id}), paired {moment(pairedTs)}
              </span>
            </span>
            {connected && <Badge tone="good">Connected</Badge>}
            <button type="button" onClick={() => run(() => ask("unpairTray", { id }))}>
              Unpair
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function MachinesPage(): ReactElement {
  const { machines, state } = useSnapshot();
  const [adding, setAdding] = useState(false);
  const [leaving, setLeaving] = useState<MachineView>();
  const { run, error } = useAction();
  const isAllPaused = [state, ...machines.map((machine) => machine.state)].every((one) => one?.status.paused);
  const close = (): void => setLeaving(undefined);
  const unpair = async ({ id, name, link }: MachineView): Promise<void> => {
    close();
    if (!(await ask("removeMachine", { machine: id })) && link !== "unpaired")
      throw new Error(`${name} could not be told, so it may go on listing this tray. The key for it is deleted.`);
  };
  return (
    <>
      <div className="row">
        <p className="muted grow lead">
          Approve payments here for a server, or any machine with no desktop. Each keeps its own wallet, limits and
          receipts.
        </p>
        {machines.length > 0 && (
          <button
            type="button"
            title="This computer too"
            disabled={isAllPaused}
            onClick={() => run(() => ask("pauseAll"))}
          >
            {isAllPaused ? "All are paused" : "Pause all"}
          </button>
        )}
        <button type="button" className={machines.length > 0 ? undefined : "primary"} onClick={() => setAdding(true)}>
          Add a machine
        </button>
      </div>
      <Failure error={error} />
      {machines.length === 0 && (
        <div className="empty">
          <h2>No other machines yet</h2>
          <p className="muted">
            Each one that you add shows its balance and spending here, and its requests in the Inbox.
          </p>
        </div>
      )}
      {machines.map((machine) => (
        <MachineCard key={machine.id} machine={machine} onUnpair={() => setLeaving(machine)} />
      ))}
      {state && state.pairedTrays.length > 0 && <PairedTrays trays={state.pairedTrays} />}
      {adding && <AddMachine onClose={() => setAdding(false)} />}
      {leaving && (
        <Dialog title={`Unpair ${leaving.name}?`} onClose={close}>
          <p>Its agents go on paying within its limits. To answer its requests again, you need its passphrase.</p>
          <Foot back={["Cancel", close]}>
            <button type="button" className="primary" onClick={() => run(() => unpair(leaving))}>
              Unpair
            </button>
          </Foot>
        </Dialog>
      )}
    </>
  );
}
