import { type ReactElement, useEffect, useState } from "react";
import { create } from "zustand";
import { budgetDayEnds } from "../../../src-core/ipc/display.ts";
import type { NetworkView, OwnerState, PolicyEdit, PolicyForm } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { policyAsWritten } from "../../shared/limits-form.tsx";
import { PolicyChanges } from "../../shared/PolicyChanges.tsx";
import { binder, Card, Failure, moment, Notice, Untrusted } from "../../shared/parts.tsx";
import { labelOf, valueInWords } from "../../shared/policy-words.ts";
import { useAction } from "../../shared/use-action.ts";
import { useSavePolicy } from "../../shared/use-save-policy.tsx";
import { RealMoneyDialog } from "../RealMoney.tsx";
import { useLive } from "../receipts/use-live.ts";
import { CatalogsSection } from "./CatalogsSection.tsx";
import { splitClashes } from "./clashes.ts";
import { DontAskSection } from "./DontAskSection.tsx";
import { checkMandateNames, type Draft } from "./draft.ts";
import { MandatesSection } from "./MandatesSection.tsx";
import { NoticesSection } from "./NoticesSection.tsx";
import { Proposal, Requested } from "./Proposal.tsx";
import { RelayersCard } from "./RelayersCard.tsx";
import {
  ContentSection,
  GrantsSection,
  HostsSection,
  LimitsSection,
  MoreLimitsSection,
  NetworksSection,
  SignInSection,
} from "./sections.tsx";
import { discard, draftWith, touch, unsavedEdits, useUnsaved } from "./unsaved.ts";
import "./policy-page.css";

interface AutoDeniedProps {
  title: string;
  hint: string;
  hosts: OwnerState["status"]["autoDenied"];
}

function AutoDenied({ title, hint, hosts }: AutoDeniedProps): ReactElement | null {
  const { run, error } = useAction();
  if (hosts.length === 0) return null;
  return (
    <Card title={title} hint={hint}>
      <ul className="list">
        {hosts.map(({ host, untilTs }) => (
          <li key={host}>
            <bdi className="grow">{host}</bdi>
            <span className="muted figure">until {moment(untilTs)}</span>
            <button
              type="button"
              aria-label={`Clear ${host}`}
              onClick={() => run(() => ask("confirm", { action: "clear_autodeny", host }))}
            >
              Clear
            </button>
          </li>
        ))}
      </ul>
      <Failure error={error} />
    </Card>
  );
}

/** Like what was typed, it outlives a look at another page. */
const useAdvanced = create(() => ({ isOpen: false }));

function clashInWords({ path, value, was }: PolicyEdit, { catalog }: OwnerState): string {
  const key = path.join(".");
  const [theirs, yours] = [was, value ?? null].map((one) => valueInWords(key, JSON.stringify(one)));
  return `“${labelOf(key, catalog)}” was changed to ${theirs} in config.json while you were editing it, so your ${yours} is left out.`;
}

interface FormsProps {
  state: OwnerState;
  policy: PolicyForm;
  onRealMoney(network: NetworkView | undefined): void;
}

function Forms({ state, policy, onRealMoney }: FormsProps): ReactElement {
  const unsaved = useUnsaved();
  const [saved, setSaved] = useState(false);
  const { run, submit, save, busy, error, question } = useSavePolicy();
  const draft = draftWith(unsaved, policy);
  const { edits, clashes } = splitClashes(unsavedEdits(unsaved, state.catalog), policy);
  // The clashes that the last save left out, until the owner has chosen.
  const [leftOut, setLeftOut] = useState<PolicyEdit[]>([]);
  const settle = (clash: PolicyEdit): void => setLeftOut(leftOut.filter((other) => other !== clash));
  const { isOpen } = useAdvanced();
  const isTouched = Object.keys(unsaved).length > 0;
  // What is half typed has no effect to show. Saving says what is wrong with it.
  const { value: changes = [] } = useLive(JSON.stringify([edits, state.policy.fileHash]), 0, async () =>
    edits.length > 0 ? ask("previewPolicy", { edits }) : [],
  );
  const change = (parts: Partial<Draft>): void => {
    touch(parts, policy);
    setSaved(false);
  };
  const saveAll = submit(async () => {
    checkMandateNames(draft);
    if (edits.length > 0 && !(await save(edits))) return;
    setLeftOut(clashes);
    discard();
    setSaved(true);
  });
  // The bar at the foot grows with each change, and must not cover the field that is being typed in.
  useEffect(() => {
    if (changes.length > 0) document.activeElement?.closest(".field")?.scrollIntoView({ block: "nearest" });
  }, [changes.length]);
  const section = { draft, change, bind: binder(draft, change) };
  const editsNotices =
    edits.some(({ path }) => path[0] === "notify") || state.policy.changes.some(({ key }) => key.startsWith("notify."));
  const loosenings = changes.filter(({ effect }) => effect === "looser").length;
  return (
    <form className="stack policy" onSubmit={saveAll}>
      <LimitsSection {...section} dayEnds={budgetDayEnds(state.status)} />
      <HostsSection {...section} />
      <DontAskSection {...section} />
      {state.notices.failure && !isOpen && (
        <Notice tone="warn">Notices are not getting through. Their settings are under Advanced.</Notice>
      )}
      <div className="advanced">
        <button
          type="button"
          className="link"
          aria-expanded={isOpen}
          onClick={() => useAdvanced.setState({ isOpen: !isOpen })}
        >
          Advanced
        </button>
        <p className="muted">
          Networks, relayers, grants, rolling limits, catalogs, signing in, kept answers, notices, mandates
        </p>
      </div>
      {isOpen && (
        <>
          <NetworksSection {...section} catalog={state.catalog} onRealMoney={onRealMoney} />
          <RelayersCard />
          <GrantsSection {...section} />
          <MoreLimitsSection {...section} />
          <CatalogsSection {...section} />
          <SignInSection {...section} />
          <ContentSection {...section} />
          <NoticesSection {...section} state={state} isEdited={editsNotices} />
          <MandatesSection {...section} />
        </>
      )}
      {(isTouched || saved) && (
        <div className="save stack">
          {isTouched && changes.length > 0 && (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: a long list scrolls, and the keyboard has to reach it.
            <section className="unsaved" aria-label="Unsaved changes" tabIndex={0}>
              <PolicyChanges changes={changes} />
            </section>
          )}
          {[...clashes, ...leftOut].map((clash) => (
            <Notice
              key={`${clash.path} ${leftOut.includes(clash)}`}
              tone="warn"
              actions={
                leftOut.includes(clash) && (
                  <>
                    <button type="button" onClick={() => settle(clash)}>
                      Keep the file's
                    </button>
                    <button type="button" onClick={() => run(async () => (await save([clash])) && settle(clash))}>
                      Use mine
                    </button>
                  </>
                )
              }
            >
              <Untrusted text={clashInWords(clash, state)} />
            </Notice>
          ))}
          <Failure error={error} />
          <div className="row right">
            <span className="muted grow" role="status">
              {saved
                ? leftOut.length > 0
                  ? "The rest is saved."
                  : "Saved."
                : loosenings > 0
                  ? `Not saved. ${loosenings} ${loosenings === 1 ? "change loosens" : "changes loosen"}.`
                  : "Not saved."}
            </span>
            <button type="button" disabled={saved} onClick={() => run(async () => discard())}>
              Discard
            </button>
            <button type="submit" className="primary" disabled={busy || saved}>
              Save
            </button>
          </div>
        </div>
      )}
      {question}
    </form>
  );
}

export function PolicyPage({ state }: { state: OwnerState }): ReactElement {
  const { policy, requested, status } = state;
  const [real, setReal] = useState<NetworkView>();
  // A file with a mistake cannot be shown in forms, and a change could not be written into it.
  const asWritten = policy.problem ? null : policyAsWritten(state);
  return (
    <>
      {requested && <Requested requested={requested} />}
      {(policy.problem || policy.changes.length > 0) && <Proposal state={state} />}
      <AutoDenied
        title="Blocked automatically"
        hint="Each took payment and delivered nothing more often than it delivered."
        hosts={status.autoDenied}
      />
      <AutoDenied
        title="Resting"
        hint="Each has delivered before, but has just taken payments and delivered nothing. It gets no new payment for a short while."
        hosts={status.resting}
      />
      {asWritten && <Forms state={state} policy={asWritten} onRealMoney={setReal} />}
      {/* It has a form of its own, which could not be submitted inside the policy's. */}
      {real && <RealMoneyDialog state={state} network={real} onClose={() => setReal(undefined)} />}
    </>
  );
}
