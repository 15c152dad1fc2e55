import { type ReactElement, useState } from "react";
import type { NetworkView, OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { LimitFields } from "../../shared/limits-form.tsx";
import { Card, Choice, Field, MoneyBadge } from "../../shared/parts.tsx";
import { RealMoneyDialog } from "../RealMoney.tsx";
import type { Draft, MandateDraft } from "./draft.ts";

export interface SectionProps {
  draft: Draft;
  change(changes: Partial<Draft>): void;
}

function replaced<T extends { key: string }>(items: T[], item: T, changes: Partial<T>): T[] {
  return items.map((other) => (other === item ? { ...item, ...changes } : other));
}

function RemoveButton({ what, onClick }: { what: string; onClick(): void }): ReactElement {
  return (
    <button type="button" aria-label={`Remove ${what}`} onClick={onClick}>
      Remove
    </button>
  );
}

function AddButton({ children, onClick }: { children: string; onClick(): void }): ReactElement {
  return (
    <div className="row">
      <button type="button" className="link" onClick={onClick}>
        {children}
      </button>
    </div>
  );
}

export function LimitsSection({ draft, change }: SectionProps): ReactElement {
  const { windows } = draft;
  return (
    <Card title="Limits" hint="Days are UTC. Your approval never goes past a limit.">
      <LimitFields limits={draft.limits} onChange={(limits) => change({ limits })} />
      <div className="fields">
        <Choice
          label="When approval is needed"
          value={draft.approvalMode}
          options={[
            ["elicit", "Ask, and agent waits"],
            ["queue", "Ask, and agent goes on"],
            ["deny", "Refuse without asking"],
          ]}
          onChange={(approvalMode) => change({ approvalMode })}
        />
      </div>
      {windows.map((window) => (
        <div key={window.key} className="row end">
          <Field
            kind="usd"
            label="At most"
            value={window.usd}
            onChange={(usd) => change({ windows: replaced(windows, window, { usd }) })}
          />
          <Field
            label="In any"
            placeholder="5m, 24h, 7d"
            value={window.span}
            onChange={(span) => change({ windows: replaced(windows, window, { span }) })}
          />
          <Choice
            label="For"
            value={window.scope}
            options={[
              ["windows", "All spending"],
              ["perPayeeWindows", "Each payee"],
            ]}
            onChange={(scope) => change({ windows: replaced(windows, window, { scope }) })}
          />
          <RemoveButton
            what="this rolling limit"
            onClick={() => change({ windows: windows.filter((other) => other !== window) })}
          />
        </div>
      ))}
      <AddButton
        onClick={() =>
          change({ windows: [...windows, { key: crypto.randomUUID(), scope: "windows", usd: "", span: "1h" }] })
        }
      >
        Add a rolling limit
      </AddButton>
    </Card>
  );
}

export function HostsSection({ draft, change }: SectionProps): ReactElement {
  return (
    <Card title="Hosts" hint="One on each line. *.example.com means every name below it. Blocked wins over allowed.">
      <div className="fields">
        <Choice
          label="Agents may use"
          value={draft.mode}
          options={[
            ["open", "Any host not blocked"],
            ["allowlist", "Only allowed hosts"],
          ]}
          onChange={(mode) => change({ mode })}
        />
      </div>
      <div className="fields">
        <Field kind="lines" label="Allowed" value={draft.allow} onChange={(allow) => change({ allow })} />
        <Field kind="lines" label="Blocked" value={draft.deny} onChange={(deny) => change({ deny })} />
        <Field
          kind="lines"
          label="Paid without asking"
          value={draft.preApprovedHosts}
          onChange={(preApprovedHosts) => change({ preApprovedHosts })}
        />
      </div>
    </Card>
  );
}

export function NetworksSection({ draft, change, state }: SectionProps & { state: OwnerState }): ReactElement {
  const { networks } = draft;
  const [real, setReal] = useState<NetworkView>();
  const [on, off] = [
    state.catalog.filter(({ id }) => id in networks),
    state.catalog.filter(({ id }) => !(id in networks)),
  ];
  const add = (id: string): void => {
    const network = off.find((other) => other.id === id);
    if (network?.test) change({ networks: { ...networks, [id]: network.defaultRpcUrl } });
    else setReal(network);
  };
  return (
    <Card
      title="Networks"
      hint="Purser pays only on these, and checks each receipt through the endpoint. Separate several endpoints with spaces."
    >
      {on.map(({ id, name, test }) => (
        <div key={id} className="row end">
          <p className="network">
            {name} <MoneyBadge test={test} />
          </p>
          <Field
            label={`Endpoint for ${name}`}
            value={networks[id] ?? ""}
            onChange={(urls) => change({ networks: { ...networks, [id]: urls } })}
          />
          <RemoveButton
            what={name}
            onClick={() =>
              change({ networks: Object.fromEntries(Object.entries(networks).filter(([other]) => other !== id)) })
            }
          />
        </div>
      ))}
      <div className="fields">
        <Choice
          label="Add a network"
          value=""
          options={[
            ["", "Choose…"],
            ...off.map(({ id, name, test }): [string, string] => [id, `${name} (${test ? "test" : "real"} money)`]),
          ]}
          onChange={add}
        />
      </div>
      {real && <RealMoneyDialog state={state} network={real} onClose={() => setReal(undefined)} />}
    </Card>
  );
}

const MANDATE_FIELDS = [
  ["name", "Name", "text", "research"],
  ["payTo", "Only this payee", "text", "Any"],
  ["hosts", "Only these hosts", "text", "Any"],
  ["maxPaymentUsd", "Most for a payment", "usd", "No limit"],
  ["usd", "Budget", "usd", "No limit"],
  ["span", "Budget's span", "text", "24h, 7d"],
  ["expires", "Expires", "text", "2027-06-30"],
] as const;

export function MandatesSection({ draft, change }: SectionProps): ReactElement {
  const { mandates } = draft;
  const blank = (): MandateDraft => ({
    key: crypto.randomUUID(),
    name: "",
    payTo: "",
    hosts: "",
    maxPaymentUsd: "",
    usd: "",
    span: "",
    expires: "",
  });
  return (
    <Card title="Mandates" hint="Tighter limits for one client, which names its mandate in PURSER_MANDATE.">
      {mandates.map((mandate) => (
        <fieldset key={mandate.key} className="fields mandate" aria-label={`Mandate ${mandate.name}`}>
          {MANDATE_FIELDS.map(([field, label, kind, placeholder]) => (
            <Field
              key={field}
              kind={kind}
              label={label}
              placeholder={placeholder}
              value={mandate[field]}
              onChange={(text) => change({ mandates: replaced(mandates, mandate, { [field]: text }) })}
            />
          ))}
          <div className="row end">
            <RemoveButton
              what={`mandate ${mandate.name}`}
              onClick={() => change({ mandates: mandates.filter((other) => other !== mandate) })}
            />
          </div>
        </fieldset>
      ))}
      <AddButton onClick={() => change({ mandates: [...mandates, blank()] })}>Add a mandate</AddButton>
      <label className="row">
        <input
          type="checkbox"
          checked={draft.requireMandate}
          onChange={({ target }) => change({ requireMandate: target.checked })}
        />
        Refuse clients that name no mandate
      </label>
    </Card>
  );
}
