import { type ReactElement, useState } from "react";
import { dollars } from "../../src-core/ipc/display.ts";
import type { NetworkView, OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "../shared/bridge.ts";
import { Dialog, Failure, Foot } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { ABOUT_RECOVERY, SaveRecovery } from "./SaveRecovery.tsx";

/** A hand edit that names the network may give endpoints for it, which this would write over. */
async function enableNetwork({ policy }: OwnerState, { id }: NetworkView): Promise<void> {
  if (policy.proposed?.networks[id])
    throw new Error("An edit of the policy's file already turns this on. Accept or reject it under Policy.");
  return ask("editPolicy", { edits: [{ path: ["networks", id], was: null, value: {} }] });
}

/** The way from test money to real: a passphrase and a recovery file first, unless there is one that is up to date. */
export function RealMoneyDialog(props: { state: OwnerState; network: NetworkView; onClose(): void }): ReactElement {
  const { state, network, onClose } = props;
  const { run, busy, error } = useAction();
  const isSaved = state.recovery.networks.includes(network.id) && state.recovery.stale === null;
  const [asksForFile] = useState(!isSaved);
  const { caps, approval } = state.policy.accepted ?? {};
  return (
    <Dialog title={`Turn on real money on ${network.name}?`} onClose={onClose}>
      <p>
        Agents will be able to spend up to {dollars(caps?.dailyUsd ?? 0)} a day from this wallet, and{" "}
        {dollars(approval?.thresholdUsd ?? 0)} at a time without asking. Grants that you give come on top of that. A
        payment cannot be taken back.
      </p>
      {asksForFile && (
        <div className="card">
          <h3>First, save a recovery file</h3>
          <p className="muted">{ABOUT_RECOVERY}</p>
          <SaveRecovery turningOn={network.id} />
        </div>
      )}
      <Failure error={error} />
      <Foot back={["Cancel", onClose]}>
        <button
          type="button"
          className={isSaved ? "primary" : undefined}
          disabled={busy || !isSaved}
          onClick={() => run(() => enableNetwork(state, network).then(onClose))}
        >
          Turn on real money
        </button>
      </Foot>
    </Dialog>
  );
}
