import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import type { OwnerState, PolicyForm } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "../shared/bridge.ts";
import { Clients } from "../shared/Clients.tsx";
import { CoreDown } from "../shared/CoreDown.tsx";
import { Funding } from "../shared/Funding.tsx";
import { LimitFields, limitsOf, limitValues, withLabels } from "../shared/limits-form.tsx";
import { NewWallet } from "../shared/NewWallet.tsx";
import { Failure, MoneyBadge, mount } from "../shared/parts.tsx";
import { useSnapshot } from "../shared/snapshot.ts";
import { useAction } from "../shared/use-action.ts";
import "./setup.css";

const STEPS = ["Wallet", "Fund", "Limits", "Connect"];

interface StepProps {
  title: string;
  lead: string;
  children: ReactNode;
  back?(): void;
  next?(): void;
  last?: boolean;
}

function Step({ title, lead, children, back, next, last }: StepProps): ReactElement {
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader starts each step at its title.
  useEffect(() => heading.current?.focus(), []);
  return (
    <>
      <section className="stack step">
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        <p className="muted lead">{lead}</p>
        {children}
      </section>
      {next && (
        <footer className="row right">
          {back && (
            <button type="button" onClick={back}>
              Back
            </button>
          )}
          <button type="button" className="primary" onClick={next}>
            {last ? "Finish" : "Continue"}
          </button>
        </footer>
      )}
    </>
  );
}

function LimitsStep({ policy, back, next }: { policy: PolicyForm; back(): void; next(): void }): ReactElement {
  const [limits, setLimits] = useState(limitsOf(policy));
  const { run, error } = useAction();
  const edits = Object.entries(limitValues(limits)).map(([key, value]) => ({ path: key.split("."), value }));
  return (
    <Step
      title="Choose your limits"
      lead="An agent pays small amounts by itself, and asks you for larger ones. Not even your approval goes past a limit."
      back={back}
      next={() => run(() => ask("editPolicy", { edits }).then(next))}
    >
      <LimitFields limits={limits} onChange={setLimits} />
      <Failure error={withLabels(error)} />
    </Step>
  );
}

function CurrentStep({ state, step, go }: { state: OwnerState; step: number; go(step: number): void }): ReactElement {
  const { address } = state.wallet;
  const { accepted, problem } = state.policy;
  if (!address) {
    return (
      <Step
        title="Give your agents a wallet"
        lead="Purser lets AI agents pay for what they fetch, within limits that only you can change. The wallet's key stays in this computer's keychain."
      >
        <NewWallet />
      </Step>
    );
  }
  if (step === 1) {
    const lead = state.status.test
      ? "Purser starts on test money, which is free and worth nothing. You can turn on real money later, under Wallet."
      : "Keep only as much here as you would let an agent spend.";
    return (
      <Step title="Put some money in it" lead={lead} next={() => go(2)}>
        <Funding state={state} address={address} />
      </Step>
    );
  }
  if (step === 2 && accepted) return <LimitsStep policy={accepted} back={() => go(1)} next={() => go(3)} />;
  return (
    <Step
      title="Connect a client"
      lead="Purser adds itself to the client's configuration, and keeps a copy of the file as it was."
      back={() => go(accepted ? 2 : 1)}
      next={() => ask("finishSetup")}
      last
    >
      <Failure error={problem} />
      <Clients />
    </Step>
  );
}

function Setup(): ReactElement {
  const snapshot = useSnapshot();
  const [chosen, go] = useState(1);
  if (!snapshot.state) return <CoreDown problem={snapshot.problem} />;
  const step = snapshot.state.wallet.address ? chosen : 0;
  return (
    <main className="setup">
      <header className="row">
        <ol className="steps grow" aria-label="Steps">
          {STEPS.map((name, index) => (
            <li key={name} aria-current={index === step ? "step" : undefined}>
              {name}
            </li>
          ))}
        </ol>
        <MoneyBadge test={snapshot.state.status.test} />
      </header>
      <CurrentStep key={step} state={snapshot.state} step={step} go={go} />
    </main>
  );
}

mount(<Setup />);
