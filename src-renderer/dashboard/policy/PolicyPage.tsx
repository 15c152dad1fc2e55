import { type FormEvent, type ReactElement, useState } from "react";
import type { OwnerState, PolicyForm } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { withLabels } from "../../shared/limits-form.tsx";
import { Card, Failure, moment } from "../../shared/parts.tsx";
import { useAction } from "../../shared/use-action.ts";
import { type Draft, draftOf, editsOf } from "./draft.ts";
import { Proposal, Requested } from "./Proposal.tsx";
import { HostsSection, LimitsSection, MandatesSection, NetworksSection } from "./sections.tsx";

function AutoDenied({ hosts }: { hosts: OwnerState["status"]["autoDenied"] }): ReactElement {
  const { run, error } = useAction();
  return (
    <Card title="Blocked automatically" hint="Each took two payments and delivered nothing.">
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

function Forms({ state, policy }: { state: OwnerState; policy: PolicyForm }): ReactElement {
  // Only the parts that were touched, so that a change from elsewhere shows in the rest, and is not saved over.
  const [touched, setTouched] = useState<Partial<Draft>>({});
  const [saved, setSaved] = useState(false);
  const { run, busy, error } = useAction();
  const draft = { ...draftOf(policy), ...touched };
  const edits = editsOf(draft, policy, state.catalog);
  const change = (changes: Partial<Draft>): void => {
    setTouched({ ...touched, ...changes });
    setSaved(false);
  };
  const save = (event: FormEvent): void => {
    event.preventDefault();
    void run(async () => {
      if (draft.mandates.some(({ name }) => !/^[\w-]+$/.test(name.trim())))
        throw new Error("Name each mandate, with letters, digits, - and _.");
      if (new Set(draft.mandates.map(({ name }) => name.trim())).size < draft.mandates.length)
        throw new Error("Two mandates have the same name.");
      await ask("editPolicy", { edits });
      setTouched({});
      setSaved(true);
    });
  };
  return (
    <form className="stack" onSubmit={save}>
      <LimitsSection draft={draft} change={change} />
      <HostsSection draft={draft} change={change} />
      <NetworksSection draft={draft} change={change} state={state} />
      <MandatesSection draft={draft} change={change} />
      {(edits.length > 0 || saved) && (
        <div className="save stack">
          <Failure error={withLabels(error)} />
          <div className="row right">
            <span className="muted grow" role="status">
              {saved ? "Saved." : "You have unsaved changes."}
            </span>
            <button type="button" disabled={saved} onClick={() => run(async () => setTouched({}))}>
              Discard
            </button>
            <button type="submit" className="primary" disabled={busy || saved}>
              Save
            </button>
          </div>
        </div>
      )}
    </form>
  );
}

export function PolicyPage({ state }: { state: OwnerState }): ReactElement {
  const { policy, requested, status } = state;
  return (
    <>
      {requested && <Requested requested={requested} />}
      {(policy.problem || policy.changes.length > 0) && <Proposal state={state} />}
      {status.autoDenied.length > 0 && <AutoDenied hosts={status.autoDenied} />}
      {policy.accepted && <Forms state={state} policy={policy.accepted} />}
    </>
  );
}
