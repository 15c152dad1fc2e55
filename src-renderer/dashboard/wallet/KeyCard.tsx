import { type ReactElement, useState } from "react";
import { otherAccounts } from "../../../src-core/ipc/display.ts";
import type { OwnerState, WalletView } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { PassphraseField } from "../../shared/Passphrase.tsx";
import { Card, Check, Dialog, Failure, Foot, Notice } from "../../shared/parts.tsx";
import { LABELS } from "../../shared/policy-words.ts";
import { useAction } from "../../shared/use-action.ts";

const SOURCES = {
  keychain:
    "The key is in this computer's keychain. Purser never gives it to an agent, but an agent that can run programs as you may be able to read it there.",
  environment: "The key is written in a client's settings, as PURSER_PRIVATE_KEY.",
  key_file: "The key is in the file that a client's settings name, as PURSER_KEY_FILE.",
  cdp: "The key is held by Coinbase CDP.",
  embedded: "The key is held by the program that Purser is built into.",
};

function WhenLocked({ policy }: OwnerState): ReactElement {
  const { run, error } = useAction();
  const stops = [policy.accepted, policy.proposed].some((version) => version?.keychain.stopWhenLocked);
  const choose = (value: boolean): Promise<void> =>
    run(() => ask("editPolicy", { edits: [{ path: ["keychain", "stopWhenLocked"], value }] }));
  return (
    <>
      <Check label={LABELS["keychain.stopWhenLocked"]} value={stops} onChange={choose} />
      <p className="muted">
        {stops
          ? "Purser asks the keychain before each payment, which makes payments a little slower."
          : "Purser reads the key once, so agents go on paying after the keychain locks."}
      </p>
      <Failure error={error} />
    </>
  );
}

function BackUpDialog({ state, onClose }: { state: OwnerState; onClose(): void }): ReactElement {
  const { run, busy, error } = useAction();
  const [path, setPath] = useState<string | null>(null);
  const [passphrase, setPassphrase] = useState("");
  const backUp = async (): Promise<void> => setPath(await ask("backUpKey", { passphrase }));
  return (
    <Dialog title="Back up the key" onClose={onClose}>
      <p>Whoever has this file has the money. Keep it off this computer, where no agent can read it.</p>
      <div className="row end">
        {state.hasPassphrase && <PassphraseField value={passphrase} onChange={setPassphrase} />}
        <button type="button" className="primary" disabled={busy} onClick={() => run(backUp)}>
          Save the key to a file…
        </button>
      </div>
      {path && (
        <Notice tone="good">
          Saved to {path}
          {otherAccounts(state.status).length > 0 && `, and the Solana key to ${path}.solana`}
        </Notice>
      )}
      <Failure error={error} />
      <Foot back={["Close", onClose]} />
    </Dialog>
  );
}

interface Props {
  state: OwnerState;
  source: NonNullable<WalletView["source"]>;
  onReplace(): void;
}

export function KeyCard({ state, source, onReplace }: Props): ReactElement {
  const [isBackingUp, backUp] = useState(false);
  return (
    <Card title="Key" hint={`${SOURCES[source]}${state.wallet.backedUp ? "" : " It has not been backed up."}`}>
      {source !== "cdp" && source !== "embedded" && (
        <div className="row">
          <button type="button" onClick={() => backUp(true)}>
            Back up the key…
          </button>
          <button type="button" onClick={onReplace}>
            Replace the wallet…
          </button>
        </div>
      )}
      {source === "keychain" && <WhenLocked {...state} />}
      {isBackingUp && <BackUpDialog state={state} onClose={() => backUp(false)} />}
    </Card>
  );
}
