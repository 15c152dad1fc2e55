import { type ReactElement, useState } from "react";
import type { OwnerState, WalletView } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Card, Check, Dialog, Failure, Foot } from "../../shared/parts.tsx";
import { LABELS } from "../../shared/policy-words.ts";
import { useAction } from "../../shared/use-action.ts";
import { BackUpButton, KEY_WARNING } from "../RealMoney.tsx";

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
      {isBackingUp && (
        <Dialog title="Back up the key" onClose={() => backUp(false)}>
          <p>{KEY_WARNING}</p>
          <BackUpButton primary />
          <Foot back={["Close", () => backUp(false)]} />
        </Dialog>
      )}
    </Card>
  );
}
