import { type ReactElement, useId, useState } from "react";
import { create } from "zustand";
import { dollars, usedUsd } from "../../../src-core/ipc/display.ts";
import type { AgentView } from "../../../src-core/ipc/owner-methods.ts";
import { neutralise } from "../../../src-core/system/inert.ts";
import { ask } from "../../shared/bridge.ts";
import { Grant } from "../../shared/Grant.tsx";
import { GrantDialog } from "../../shared/GrantDialog.tsx";
import { readUsd, showUsd } from "../../shared/limits-form.tsx";
import { Badge, Failure, Field, MoneyBadge, moment, Notice, Untrusted } from "../../shared/parts.tsx";
import { useSavePolicy } from "../../shared/use-save-policy.tsx";
import { showReceipts } from "../receipts/filters.tsx";
import { type Lately, Spending } from "./Spending.tsx";

/** Budgets that are typed and not saved, by agent. They outlive the page. */
const useTyped = create(() => ({ budgets: new Map<string, string | undefined>() }));

function initialsOf(name: string): string {
  return (name.match(/(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? []).slice(0, 2).join("").toUpperCase();
}

function EndedGrants({ grants }: { grants: AgentView["endedGrants"] }): ReactElement {
  return (
    <details>
      <summary>
        {grants.length} ended {grants.length === 1 ? "grant" : "grants"}
      </summary>
      <ul className="list">
        {grants.map((grant) => (
          <li key={grant.grantId}>
            <div>
              <p>
                {dollars(usedUsd(grant))} of {dollars(grant.amountUsd)} used at{" "}
                <Untrusted text={grant.hosts.join(", ")} /> <MoneyBadge test={grant.testOnly} />
              </p>
              <p className="muted">From {moment(grant.createdTs)}</p>
            </div>
          </li>
        ))}
      </ul>
    </details>
  );
}

/** `test` says that only test money can be spent now. */
export function AgentCard({ agent, lately, test }: { agent: AgentView; lately: Lately; test: boolean }): ReactElement {
  const { name, paused, dailyUsd, grants, endedGrants } = agent;
  const typed = useTyped(({ budgets }) => budgets.get(name));
  const setTyped = (text: string | undefined): void =>
    useTyped.setState(({ budgets }) => ({ budgets: new Map(budgets).set(name, text) }));
  const [giving, setGiving] = useState(false);
  const { run, submit, save, busy, error, question } = useSavePolicy();
  const id = useId();
  const set = (key: string, value: unknown): Promise<boolean> => save([{ path: ["agents", name, key], value }]);
  const saveBudget = submit(async () => {
    if (typed === undefined) return;
    if (await set("dailyUsd", typed.trim() === "" ? undefined : readUsd(typed))) setTyped(undefined);
  });
  return (
    <section className="card agent" aria-labelledby={id}>
      <div className="who">
        <span className="mark initial" aria-hidden="true">
          {initialsOf(name)}
        </span>
        <h2 id={id}>
          <Untrusted text={name} />
        </h2>
        {paused && <Badge tone="warn">Paused</Badge>}
        <span className="grow" />
        <button
          type="button"
          className="link"
          aria-label={`Receipts of ${neutralise(name)}`}
          onClick={() => showReceipts({ agent: name })}
        >
          Receipts
        </button>
        <button
          type="button"
          className={paused ? "primary" : undefined}
          aria-label={`${paused ? "Resume" : "Pause"} ${neutralise(name)}`}
          onClick={() => run(() => set("paused", paused ? undefined : true))}
        >
          {paused ? "Resume" : "Pause"}
        </button>
      </div>
      <Spending agent={agent} lately={lately} test={test} />
      <form className="row end" onSubmit={saveBudget}>
        <Field
          kind="usd"
          label="Daily budget"
          placeholder="None"
          value={typed ?? showUsd(dailyUsd)}
          onChange={setTyped}
        />
        <button type="submit" disabled={busy || typed === undefined}>
          Save
        </button>
        <button type="button" onClick={() => setGiving(true)}>
          Give a grant…
        </button>
      </form>
      <Failure error={error} />
      {grants.length > 0 && (
        <ul className="list" aria-label="Grants">
          {grants.map((grant) => (
            <Grant key={grant.grantId} grant={grant} onEnd={() => run(() => ask("endGrant", { id: grant.grantId }))} />
          ))}
        </ul>
      )}
      {endedGrants.length > 0 && <EndedGrants grants={endedGrants} />}
      {question}
      {giving && (
        <GrantDialog title="Give a grant" agent={name} testOnly={test} onClose={() => setGiving(false)}>
          {dailyUsd !== null && (
            <Notice tone="info">
              This agent's own daily budget of {dollars(dailyUsd)} applies to a grant as well.
            </Notice>
          )}
        </GrantDialog>
      )}
    </section>
  );
}
