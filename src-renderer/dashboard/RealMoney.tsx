import { type ReactElement, useState } from "react";
import { dollars, otherAccounts } from "../../src-core/ipc/display.ts";
import type { NetworkView, OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "../shared/bridge.ts";
import { PassphraseField } from "../shared/Passphrase.tsx";
import { Dialog, Failure, Foot, Notice } from "../shared/parts.tsx";
import { useSnapshot } from "../shared/snapshot.ts";
import { useAction } from "../shared/use-action.ts";
import { ABOUT_RECOVERY, SaveRecovery } from "./SaveRecovery.tsx";

export const KEY_WARNING =
  "Whoever has this file has the money. Keep it off this computer, where no agent can read it.";

export function BackUpButton({ primary }: { primary?: boolean }): ReactElement {
  const { run, busy, error } = useAction();
  const [path, setPath] = useState<string | null>(null);
  const [passphrase, setPassphrase] = useState("");
  const hasPassphrase = useSnapshot(({ state }) => state?.hasPassphrase);
  const hasSolana = useSnapshot(({ state }) => state && otherAccounts(state.status).length > 0);
  const backUp = async (): Promise<void> => {
    setPath(await ask("backUpKey", { passphrase }));
  };
  return (
    <>
      <div className="row end">
        {hasPassphrase && <PassphraseField value={passphrase} onChange={setPassphrase} />}
        <button type="button" className={primary ? "primary" : undefined} disabled={busy} onClick={() => run(backUp)}>
          Save the key to a file…
        </button>
      </div>
      {path && (
        <Notice tone="good">
          Saved to {path}
          {hasSolana && `, and the Solana key to ${path}.solana`}
        </Notice>
      )}
      <Failure error={error} />
    </>
  );
}

/** A hand edit that names the network may give endpoints for it, which this would write over. */
async function enableNetwork({ policy }: OwnerState, { id }: NetworkView): Promise<void> {
  if (policy.proposed?.networks[id])
    throw new Error("An edit of the policy's file already turns this on. Accept or reject it under Policy.");
  return ask("editPolicy", { edits: [{ path: ["networks", id], was: null, value: {} }] });
}

/** The way from test money to real: a passphrase and a recovery file first, unless there is one that is up to date. */
export function RealMoneyDialog({
  state,
  network,
  onClose,
  onDone,
}: {
  state: OwnerState;
  network: NetworkView;
  onClose(): void;
  onDone?(): void;
}): ReactElement {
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
          onClick={() => run(() => enableNetwork(state, network).then(onClose).then(onDone))}
        >
          Turn on real money
        </button>
      </Foot>
    </Dialog>
  );
}
