import type { ReactElement } from "react";
import { budgetDayNotes, dollars, ofCapToday, usedUsd } from "../../src-core/ipc/display.ts";
import { tighterLimit } from "../../src-core/ipc/limit-words.ts";
import type { OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { type Explained, explainFailure, explainProblem } from "../../src-core/ipc/owner-words.ts";
import { needsAttention, ownProblems, PAGES, type Page, waitingIn } from "../../src-main/bridge.ts";
import { ask } from "../shared/bridge.ts";
import { CoreDown } from "../shared/CoreDown.tsx";
import { Explanation } from "../shared/Explanation.tsx";
import { AddMoneyDialog } from "../shared/funding/AddMoney.tsx";
import { PassphraseCard } from "../shared/Passphrase.tsx";
import { Failure, MoneyBadge, mount, Notice, type Way } from "../shared/parts.tsx";
import { useSnapshot } from "../shared/snapshot.ts";
import { useAction } from "../shared/use-action.ts";
import { AgentsPage } from "./agents/AgentsPage.tsx";
import { Banners } from "./Banners.tsx";
import { InboxPage } from "./inbox/InboxPage.tsx";
import { MachinesPage } from "./machines/MachinesPage.tsx";
import { NavIcon } from "./NavIcon.tsx";
import { OverviewPage } from "./overview/OverviewPage.tsx";
import { open, usePage } from "./page.ts";
import { PolicyPage } from "./policy/PolicyPage.tsx";
import { useUnsaved } from "./policy/unsaved.ts";
import { RecoveryBanners } from "./RecoveryBanners.tsx";
import { ReceiptsPage } from "./receipts/ReceiptsPage.tsx";
import { WalletPage } from "./WalletPage.tsx";
import "./dashboard.css";

/** The page that puts each problem right. */
const FIXED_ON: Readonly<Record<string, Page>> = {
  policy_config_invalid: "policy",
  wallet_missing: "wallet",
  wallet_locked: "wallet",
  unexplained_outflow: "wallet",
};

function UndecidedHolds(explained: Explained): ReactElement {
  const { run, error } = useAction();
  return (
    <Notice tone="warn" remedy={["Count as spent", () => run(() => ask("confirm", { action: "count_as_spent" }))]}>
      <Explanation {...(error ? explainFailure(error) : explained)} />
    </Notice>
  );
}

function Problems({ state: { status }, page }: { state: OwnerState; page: Page }): ReactElement {
  const notices = ownProblems(useSnapshot()).map(({ code, message }) => {
    const [explained, fixedOn] = [explainProblem({ code, message }), FIXED_ON[code]];
    if (fixedOn === page) return null;
    const review: Way | undefined = fixedOn && [`Open ${PAGES[fixedOn]}`, () => open(fixedOn)];
    if (code === "hold_undecided") return <UndecidedHolds key={code} {...explained} />;
    return (
      <Notice key={message} tone={code === "paused" || code.startsWith("chain_") ? "warn" : "bad"} remedy={review}>
        {code === "paused" && status.paused ? "Payments are paused." : <Explanation {...explained} />}
      </Notice>
    );
  });
  return <>{notices}</>;
}

function Sidebar({ state, page }: { state: OwnerState; page: Page }): ReactElement {
  const { status, policy, requested } = state;
  const snapshot = useSnapshot();
  const [waiting, { machines }] = [waitingIn(snapshot).length, snapshot];
  const { day, paused, test, fleet } = status;
  const unsaved = useUnsaved((parts) => Object.keys(parts).length > 0);
  const [used, tighter] = [usedUsd(day), tighterLimit(status)];
  const { run, error } = useAction();
  return (
    <header className="sidebar">
      <p className="brand">
        <img src="/window.png" alt="" /> Purser
      </p>
      <nav aria-label="Pages">
        {(Object.keys(PAGES) as Page[]).map((name) => (
          <button key={name} type="button" aria-current={name === page ? "page" : undefined} onClick={() => open(name)}>
            <NavIcon page={name} />
            {PAGES[name]}
            {name === "policy" && unsaved && <small className="muted">not saved</small>}
            {name === "machines" && machines.some(needsAttention) && (
              <span className="dot" role="img" aria-label="needs attention" />
            )}
            {name === "inbox" && waiting > 0 && <span className="badge warn figure">{waiting}</span>}
            {name === "policy" && (policy.changes.length > 0 || requested) && (
              <span className="dot" role="img" aria-label="needs your answer" />
            )}
          </button>
        ))}
      </nav>
      <div className="today">
        <div>
          <MoneyBadge test={test} />
        </div>
        <p>
          <strong className="figure">{dollars(used)}</strong> <span className="muted">{ofCapToday(status)}</span>
        </p>
        {day.capUsd > 0 && <progress max={day.capUsd} value={used} aria-label="Today's spending" />}
        {budgetDayNotes(status).map((note) => (
          <small key={note} className="muted">
            {note}
          </small>
        ))}
        {tighter && <small className="tighter warn">{tighter.text}</small>}
        {fleet && (
          <p className="muted">
            {fleet.dayRemainingUsd === null
              ? "The fleet cannot be reached"
              : `The fleet has ${dollars(fleet.dayRemainingUsd)} left`}
          </p>
        )}
        <button
          type="button"
          className={paused ? "primary" : undefined}
          onClick={() => run(() => (paused ? ask("confirm", { action: "resume" }) : ask("pause")))}
        >
          {paused ? "Resume" : "Pause"} {machines.length > 0 ? "here" : "payments"}
        </button>
        <Failure error={error} />
      </div>
    </header>
  );
}

function Dashboard(): ReactElement {
  const snapshot = useSnapshot();
  const { page } = usePage();
  const { state } = snapshot;
  if (!state) return <CoreDown problem={snapshot.problem} />;
  const ledgerIsDown = state.records === 0 && state.status.problems.some(({ code }) => code === "ledger_unavailable");
  const problems = (
    <>
      <Problems state={state} page={page} />
      {/* The Overview has these below its figures. */}
      {page !== "overview" && <Banners state={state} />}
      <RecoveryBanners state={state} ledgerIsDown={ledgerIsDown} />
    </>
  );
  return (
    <div className="dashboard">
      <Sidebar state={state} page={page} />
      {page === "receipts" && !ledgerIsDown ? (
        <ReceiptsPage state={state} problems={problems} />
      ) : (
        <main key={page} className="page">
          <div className={page === "overview" || page === "agents" ? "stack wide" : "stack narrow"}>
            <h1>{PAGES[page]}</h1>
            {problems}
            {page === "overview" && !ledgerIsDown && <OverviewPage state={state} />}
            {page === "policy" && <PolicyPage state={state} />}
            {page === "inbox" && <InboxPage />}
            {page === "machines" && <MachinesPage />}
            {page === "wallet" && !ledgerIsDown && <WalletPage state={state} />}
            {page === "wallet" && !ledgerIsDown && <PassphraseCard isSet={state.hasPassphrase} />}
            {page === "agents" && !ledgerIsDown && <AgentsPage state={state} />}
          </div>
        </main>
      )}
      <AddMoneyDialog state={state} />
    </div>
  );
}

mount(<Dashboard />);
