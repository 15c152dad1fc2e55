import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";
import type { OwnerState, PolicyForm } from "../../src-core/ipc/owner-methods.ts";
import { ABOUT_CATALOGS, PUBLIC_CATALOGS } from "../../src-core/system/public-catalog.ts";
import { ask } from "../shared/bridge.ts";
import { CatalogSwitch } from "../shared/CatalogSwitch.tsx";
import { ABOUT_CLIENTS, Clients } from "../shared/Clients.tsx";
import { CoreDown } from "../shared/CoreDown.tsx";
import { DetourDialog } from "../shared/funding/DetourDialog.tsx";
import { type Detour, Flow } from "../shared/funding/Flow.tsx";
import { editsBetween, LimitFields, limitsOf, limitValues, policyAsWritten } from "../shared/limits-form.tsx";
import { NewWallet } from "../shared/NewWallet.tsx";
import { Failure, MoneyBadge, mount } from "../shared/parts.tsx";
import { RestoreReview } from "../shared/Restore.tsx";
import { useSnapshot } from "../shared/snapshot.ts";
import { useSavePolicy } from "../shared/use-save-policy.tsx";
import { Suggestions } from "./Suggestions.tsx";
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

interface LimitsProps {
  policy: PolicyForm;
  /** The owner has been past this step, so what the policy says of catalogs is their choice. */
  hasChosen: boolean;
  back(): void;
  next(): void;
}

function LimitsStep({ policy, hasChosen, back, next }: LimitsProps): ReactElement {
  const [base] = useState(policy);
  const [limits, setLimits] = useState(limitsOf(base));
  const [catalogs, setCatalogs] = useState(
    hasChosen || base.catalogs.length > 0 ? base.catalogs : PUBLIC_CATALOGS.map(({ url }) => url),
  );
  const { run, save, error, question } = useSavePolicy();
  const edits = editsBetween(
    base,
    { ...limitValues(limitsOf(base)), catalogs: base.catalogs },
    { ...limitValues(limits), catalogs },
  );
  return (
    <Step
      title="Choose your limits"
      lead="An agent pays small amounts by itself, and asks you for larger ones. Approving a payment never takes it past a limit. For a big job you can give a grant, which is a budget of its own."
      back={back}
      next={() => run(async () => (await save(edits)) && next())}
    >
      <LimitFields limits={limits} onChange={(changes) => setLimits({ ...limits, ...changes })} />
      <div className="stack tight">
        <CatalogSwitch value={catalogs} onChange={setCatalogs} />
        <p className="muted">{ABOUT_CATALOGS}</p>
      </div>
      <Failure error={error} />
      {question}
    </Step>
  );
}

function ConnectStep({ problem, back }: { problem: string | null; back(): void }): ReactElement {
  const [connections, setConnections] = useState(0);
  const suggestions = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (connections > 0) suggestions.current?.scrollIntoView({ block: "nearest" });
  }, [connections]);
  return (
    <Step title="Connect a client" lead={ABOUT_CLIENTS} back={back} next={() => ask("finishSetup")} last>
      <Failure error={problem} />
      <Clients onChange={() => setConnections((count) => count + 1)} />
      <div ref={suggestions} className="stack">
        <h2>Then say one of these to your agent</h2>
        <Suggestions />
      </div>
    </Step>
  );
}

interface Progress {
  step: number;
  furthest: number;
  go(step: number): void;
}

function CurrentStep({ state, step, furthest, go }: Progress & { state: OwnerState }): ReactElement {
  const { address } = state.wallet;
  const policy = policyAsWritten(state);
  const [detour, setDetour] = useState<Detour>();
  if (!address) {
    return (
      <Step
        title="Give your agents a wallet"
        lead="Purser lets AI agents pay for what they fetch, within limits that you set. The wallet's key stays in this computer's keychain."
      >
        <NewWallet />
      </Step>
    );
  }
  if (step === 1 && state.recovery.restored) {
    return (
      <Step title="Your wallet is back" lead="So are your limits and your receipts." next={() => go(3)}>
        <p className="mono">{address}</p>
        <RestoreReview restored={state.recovery.restored} />
      </Step>
    );
  }
  if (step === 1) {
    const lead = state.status.test
      ? "Purser starts on test money, which is free and worth nothing."
      : "Keep only as much here as you would let an agent spend.";
    return (
      <Step title="Put some money in it" lead={lead} next={() => go(2)}>
        <Flow key={address} state={state} onDetour={setDetour} />
        {detour && <DetourDialog state={state} detour={detour} onClose={() => setDetour(undefined)} />}
      </Step>
    );
  }
  if (step === 2 && policy)
    return <LimitsStep policy={policy} hasChosen={furthest > 2} back={() => go(1)} next={() => go(3)} />;
  return <ConnectStep problem={state.policy.problem} back={() => go(policy ? 2 : 1)} />;
}

function Setup(): ReactElement {
  const snapshot = useSnapshot();
  const [{ chosen, furthest }, setProgress] = useState({ chosen: 1, furthest: 1 });
  const go = (next: number): void => setProgress({ chosen: next, furthest: Math.max(furthest, next) });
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
      <CurrentStep key={step} state={snapshot.state} step={step} furthest={furthest} go={go} />
    </main>
  );
}

mount(<Setup />);
