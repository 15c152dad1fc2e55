import { type ReactElement, type ReactNode, useState } from "react";
import type { MoveView, Obstacle } from "../../../src-core/ipc/withdrawal-methods.ts";
import { PassphraseField } from "../../shared/Passphrase.tsx";
import { Fact, Failure, Form, MoneyBadge, Notices, type Way } from "../../shared/parts.tsx";
import { RelayerPicker } from "../../shared/RelayerPicker.tsx";
import { useAction } from "../../shared/use-action.ts";
import { useSteady } from "../../shared/use-steady.ts";
import "./wallet.css";

export function AddressFact({ name, address }: { name: string; address: string }): ReactElement {
  return (
    <Fact name={name}>
      <span className="mono">{address}</span>
    </Fact>
  );
}

export function MoveFact({ amount, networkName, test, held, fee }: MoveView): ReactElement {
  return (
    <Fact name="Amount">
      <strong className="figure">{amount}</strong> on {networkName} <MoneyBadge test={test} />
      {held && <div className="muted">{held} stays for open payments.</div>}
      <div className="muted">{fee ?? "The wallet has too little gas to move this."}</div>
    </Fact>
  );
}

/** The ways past what keeps money from moving. `onChange` has the plan made again. */
export function WaysOut({ problem, relayOn, onChange }: Obstacle & { onChange(): Promise<void> }): ReactElement {
  const { run, busy, error } = useAction();
  return (
    <div className="stack">
      {relayOn && <RelayerPicker network={relayOn} onPicked={() => run(onChange)} />}
      <p role="status">
        {problem}{" "}
        <button type="button" className="link" disabled={busy} onClick={() => run(onChange)}>
          {busy ? "Checking…" : "Check again"}
        </button>
      </p>
      <Failure error={error} />
    </div>
  );
}

interface ReviewProps {
  /** A new plan has to be looked at anew. */
  planId?: string;
  /** The facts of what would happen. */
  children: ReactNode;
  warnings: string[];
  /** Shown under the facts. */
  waysOut?: ReactNode;
  /** Nothing can be confirmed until a way out is taken. */
  isBlocked?: boolean;
  needsPassphrase: boolean;
  action: string;
  onConfirm(passphrase: string): Promise<void>;
  back: Way;
}

/** The last look before money moves. */
export function Review(props: ReviewProps): ReactElement {
  const { planId = "", children, warnings, waysOut, isBlocked, needsPassphrase, action, onConfirm, back } = props;
  const [passphrase, setPassphrase] = useState("");
  // The second half of a double click must not confirm what the first half brought up.
  const isArmed = useSteady(planId);
  const confirm = (): Promise<void> => onConfirm(passphrase);
  return (
    <Form className="review" action={action} disabled={!isArmed || isBlocked} back={back} onSubmit={confirm}>
      <dl>{children}</dl>
      <Notices tone="warn" texts={warnings} />
      {waysOut && (
        <fieldset className="ways-out" disabled={!isArmed}>
          {waysOut}
        </fieldset>
      )}
      {needsPassphrase && !isBlocked && <PassphraseField value={passphrase} onChange={setPassphrase} />}
    </Form>
  );
}
