import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReservePlan } from "../../../src-core/ipc/reserve-methods.ts";
import { SaveRecovery } from "../../dashboard/SaveRecovery.tsx";
import { AddressFact } from "../../dashboard/wallet/Review.tsx";
import { ask } from "../bridge.ts";
import { showUsd } from "../limits-form.tsx";
import { PassphraseField } from "../Passphrase.tsx";
import { Dialog, Fact, Field, Form, MoneyBadge, Notices } from "../parts.tsx";
import { RelayerPicker, usePickedRelayers } from "../RelayerPicker.tsx";
import { NoPhrase, PhraseField, ShownPhrase } from "./Phrase.tsx";

const STEPS = ["Allowance", "Phrase", "Check", "Address"] as const;

/** The phrase is in the plan only while it is on screen. */
type Stage = { at: "Allowance" } | { at: "Phrase" | "Check"; plan: ReservePlan } | { at: "Address"; address: string };

const ALARM_RINGS =
  "Money has left without a Purser payment, so a phrase that is shown here may be read. Deal with that alarm first.";

function Progress({ at }: Pick<Stage, "at">): ReactElement {
  return (
    <ol className="reserve-steps" aria-label="Steps">
      {STEPS.map((name, index) => (
        <li key={name} aria-current={name === at ? "step" : undefined} data-reached={index <= STEPS.indexOf(at)}>
          {name}
        </li>
      ))}
    </ol>
  );
}

function WriteDown({ plan }: { plan: ReservePlan }): ReactElement {
  return (
    <>
      <p>
        <strong>Write these words on paper, in order.</strong> They are shown only now. Whoever has them can take the
        whole reserve, so keep them off this computer.
      </p>
      <ShownPhrase phrase={plan.phrase ?? ""} />
      <dl>
        <Fact name="Allowance">
          {plan.allowance} a day on {plan.networkName} <MoneyBadge test={plan.test} />
        </Fact>
        {plan.home ? (
          <AddressFact name="Home" address={plan.home} />
        ) : (
          <Fact name="Home">None. Only the phrase can empty the reserve at once.</Fact>
        )}
      </dl>
      <Notices tone="warn" texts={plan.warnings} />
    </>
  );
}

function Prove(props: {
  planId: string;
  needsPassphrase: boolean;
  onMade(address: string): void;
  onRestart(): void;
}): ReactElement {
  const [phrase, setPhrase] = useState("");
  const [passphrase, setPassphrase] = useState("");
  async function create(): Promise<void> {
    const { address } = await ask("createReserve", { planId: props.planId, phrase, passphrase });
    if (address === null) throw new Error("The reserve was made, but is not safe to fill. See the Wallet page.");
    props.onMade(address);
  }
  return (
    <Form
      className="review"
      action="Make the reserve"
      working="Signing two years of draws…"
      back={["Start again", props.onRestart]}
      onSubmit={create}
    >
      <p>
        <strong>Now type the words from your paper.</strong> That proves that your copy opens the reserve.
      </p>
      <PhraseField value={phrase} onChange={setPhrase} />
      {props.needsPassphrase && <PassphraseField value={passphrase} onChange={setPassphrase} />}
    </Form>
  );
}

function Made({ address, onDone }: { address: string; onDone(): void }): ReactElement {
  return (
    <div className="stack">
      <p>
        <strong>Write this address beside the phrase.</strong> Each time you add money, compare the two: a computer that
        has been tampered with could show you another.
      </p>
      <p className="reserve-address mono">{address}</p>
      <details>
        <summary>Save a recovery file that has this reserve in it</summary>
        <SaveRecovery />
      </details>
      <div className="row right">
        <button type="button" className="primary" onClick={onDone}>
          Add money to it
        </button>
      </div>
    </div>
  );
}

export function MakeReserve(props: { state: OwnerState; network: string; onClose(): void }): ReactElement {
  const { state, network, onClose } = props;
  const [stage, setStage] = useState<Stage>({ at: "Allowance" });
  const [allowance, setAllowance] = useState(showUsd(state.status.day.capUsd));
  const [home, setHome] = useState("");
  const hasRelayer = usePickedRelayers().length > 0;
  const restart = (): void => setStage({ at: "Allowance" });

  async function plan(): Promise<void> {
    setStage({ at: "Phrase", plan: await ask("planReserve", { allowance, network, home: home.trim() || undefined }) });
  }

  function body(): ReactElement {
    if (state.status.problems.some(({ code }) => code === "unexplained_outflow"))
      return <NoPhrase why={ALARM_RINGS} onClose={onClose} />;
    switch (stage.at) {
      case "Allowance":
        return (
          <Form className="review" key={stage.at} action="Show the phrase" back={["Cancel", onClose]} onSubmit={plan}>
            <div className="explained">
              <Field kind="usd" label="Allowance for each day" value={allowance} onChange={setAllowance} />
              <small className="muted">
                The most that agents, or a thief, can draw in a day. You can raise it later. Lowering it takes a new
                reserve.
              </small>
            </div>
            <div className="explained">
              <Field label="Home address (optional)" placeholder="0x…" value={home} onChange={setHome} />
              <small className="muted">
                A wallet whose key you hold on another device, never an exchange's. One click can then send the whole
                reserve there. It cannot be added or changed later.
              </small>
            </div>
            {!hasRelayer && <RelayerPicker network={network} />}
          </Form>
        );
      case "Phrase":
        return (
          <Form
            className="review"
            key={stage.at}
            action="I have written them down"
            back={["Back", restart]}
            onSubmit={async () => setStage({ at: "Check", plan: { ...stage.plan, phrase: null } })}
          >
            <WriteDown plan={stage.plan} />
          </Form>
        );
      case "Check":
        return (
          <Prove
            planId={stage.plan.planId}
            needsPassphrase={state.hasPassphrase}
            onMade={(address) => setStage({ at: "Address", address })}
            onRestart={restart}
          />
        );
      case "Address":
        return <Made address={stage.address} onDone={onClose} />;
    }
  }

  return (
    <Dialog title="Make a reserve" onClose={onClose}>
      <Progress at={stage.at} />
      {body()}
    </Dialog>
  );
}
