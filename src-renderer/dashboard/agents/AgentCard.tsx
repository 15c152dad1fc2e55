import { type FormEvent, type ReactElement, useId, useState } from "react";
import { create } from "zustand";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { AgentSpending, AgentView } from "../../../src-core/ipc/owner-methods.ts";
import { neutralise } from "../../../src-core/system/inert.ts";
import { AGENT_HISTORY_DAYS } from "../../../src-core/system/limits.ts";
import { ask } from "../../shared/bridge.ts";
import { Grant } from "../../shared/Grant.tsx";
import { GrantForm } from "../../shared/GrantForm.tsx";
import { readUsd, showUsd } from "../../shared/limits-form.tsx";
import { Badge, Dialog, Failure, Field, MoneyBadge, Notice, Untrusted } from "../../shared/parts.tsx";
import { useSavePolicy } from "../../shared/use-save-policy.tsx";

/** Budgets that are typed and not saved, by agent. They outlive the page. */
const useTyped = create(() => ({ budgets: new Map<string, string | undefined>() }));

function Spending({ spending, dailyUsd }: { spending: AgentSpending; dailyUsd: number | null }): ReactElement {
  const { todayUsd, latelyUsd, payments } = spending;
  const lately = `${dollars(latelyUsd)} for ${payments.toLocaleString("en-US")} ${payments === 1 ? "payment" : "payments"}`;
  return (
    <>
      <strong className="figure">{dollars(todayUsd)}</strong>
      <span className="muted">
        {dailyUsd !== null && ` of ${dollars(dailyUsd)}`} today · {payments === 0 ? "no payments" : lately} in{" "}
        {AGENT_HISTORY_DAYS} days
      </span>
    </>
  );
}

/** `test` says that only test money can be spent now. */
export function AgentCard({ agent, test }: { agent: AgentView; test: boolean }): ReactElement {
  const { name, paused, dailyUsd, grants } = agent;
  const typed = useTyped(({ budgets }) => budgets.get(name));
  const setTyped = (text: string | undefined): void =>
    useTyped.setState(({ budgets }) => ({ budgets: new Map(budgets).set(name, text) }));
  const [giving, setGiving] = useState(false);
  const { run, save, busy, error, question } = useSavePolicy();
  const id = useId();
  const set = (key: string, value: unknown): Promise<boolean> => save([{ path: ["agents", name, key], value }]);
  const saveBudget = (event: FormEvent): void => {
    event.preventDefault();
    if (typed === undefined) return;
    void run(
      async () => (await set("dailyUsd", typed.trim() === "" ? undefined : readUsd(typed))) && setTyped(undefined),
    );
  };
  const [main, other] = test ? [agent.test, agent.real] : [agent.real, agent.test];
  return (
    <section className="card agent" aria-labelledby={id}>
      <div className="row">
        <h2 id={id}>
          <Untrusted text={name} />
        </h2>
        <span className="grow">{paused && <Badge tone="warn">Paused</Badge>}</span>
        <button type="button" onClick={() => setGiving(true)}>
          Give a grant…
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
      <div className="agent-money">
        <div className="stack">
          <p>
            <Spending spending={main} dailyUsd={dailyUsd} /> {other.payments > 0 && <MoneyBadge test={test} />}
          </p>
          {dailyUsd ? <progress max={dailyUsd} value={main.todayUsd} aria-label="Today's share of its budget" /> : null}
          {other.payments > 0 && (
            <p>
              <Spending spending={other} dailyUsd={dailyUsd} /> <MoneyBadge test={!test} />
            </p>
          )}
        </div>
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
        </form>
      </div>
      <Failure error={error} />
      {grants.length > 0 && (
        <ul className="list" aria-label="Grants">
          {grants.map((grant) => (
            <Grant key={grant.grantId} grant={grant} onEnd={() => run(() => ask("endGrant", { id: grant.grantId }))} />
          ))}
        </ul>
      )}
      {question}
      {giving && (
        <Dialog title="Give a grant" onClose={() => setGiving(false)}>
          {dailyUsd !== null && (
            <Notice tone="info">
              This agent's own daily budget of {dollars(dailyUsd)} applies to a grant as well.
            </Notice>
          )}
          <GrantForm
            agent={name}
            testOnly={test}
            initial={{}}
            onSubmit={(terms) => ask("giveGrant", { agent: name, testOnly: test, terms }).then(() => setGiving(false))}
            onCancel={() => setGiving(false)}
          />
        </Dialog>
      )}
    </section>
  );
}
