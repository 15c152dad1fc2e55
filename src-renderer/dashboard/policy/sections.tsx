import type { ReactElement } from "react";
import type { NetworkView } from "../../../src-core/ipc/owner-methods.ts";
import { LimitFields } from "../../shared/limits-form.tsx";
import { type Binding, binder, Card, Choice, Field, MoneyBadge } from "../../shared/parts.tsx";
import { CHOICES, LABELS } from "../../shared/policy-words.ts";
import { type Draft, MONTH, type WindowDraft } from "./draft.ts";

export interface SectionProps {
  draft: Draft;
  change(changes: Partial<Draft>): void;
  bind<K extends keyof Draft>(key: K): Binding<Draft[K]>;
}

export function replaced<T extends { key: string }>(items: T[], item: T, changes: Partial<T>): T[] {
  return items.map((other) => (other === item ? { ...item, ...changes } : other));
}

export function RemoveButton({ what, onClick }: { what: string; onClick(): void }): ReactElement {
  return (
    <button type="button" aria-label={`Remove ${what}`} onClick={onClick}>
      Remove
    </button>
  );
}

export function AddButton({ children, onClick }: { children: string; onClick(): void }): ReactElement {
  return (
    <div className="row">
      <button type="button" className="link" onClick={onClick}>
        {children}
      </button>
    </div>
  );
}

export function optionsOf<T extends string>(choices: Record<T, string>): [T, string][] {
  return Object.entries(choices) as [T, string][];
}

export function LimitsSection({ draft, change, dayEnds }: SectionProps & { dayEnds: string }): ReactElement {
  const { windows } = draft;
  const month = windows.find(({ key }) => key === MONTH);
  const withMonth = (usd: string): Draft["windows"] => {
    if (usd === "") return windows.filter((window) => window !== month);
    return month ? replaced(windows, month, { usd }) : [...windows, { key: MONTH, scope: "windows", usd, span: MONTH }];
  };
  return (
    <Card
      title="Limits"
      hint={`For all agents together. Approving a payment never takes it past a limit. A day ends at ${dayEnds}.`}
    >
      <LimitFields limits={draft} onChange={change}>
        <Field
          kind="usd"
          label="Most in 30 days"
          placeholder="No limit"
          value={month?.usd ?? ""}
          onChange={(usd) => change({ windows: withMonth(usd) })}
        />
      </LimitFields>
    </Card>
  );
}

const SCOPES = optionsOf({ windows: "All spending", perPayeeWindows: "Each payee" });

export function MoreLimitsSection({ draft: { windows }, change, bind }: SectionProps): ReactElement {
  const bindIn = <K extends keyof WindowDraft>(window: WindowDraft, key: K): Binding<WindowDraft[K]> =>
    binder(window, (changes) => change({ windows: replaced(windows, window, changes) }))(key);
  return (
    <Card title="Approval and rolling limits" hint="A rolling limit counts back from now, so it frees up by degrees.">
      <div className="fields">
        <Choice
          label={LABELS["approval.mode"]}
          options={optionsOf(CHOICES["approval.mode"])}
          {...bind("approvalMode")}
        />
      </div>
      {windows
        .filter(({ key }) => key !== MONTH)
        .map((window) => (
          <div key={window.key} className="row end">
            <Field kind="usd" label="At most" {...bindIn(window, "usd")} />
            <Field label="In any" placeholder="5m, 24h, 7d" {...bindIn(window, "span")} />
            <Choice label="For" options={SCOPES} {...bindIn(window, "scope")} />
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

export function HostsSection({ bind }: SectionProps): ReactElement {
  return (
    <Card
      title="Hosts"
      hint="A host is a site's name, like api.example.com. Write one on each line. *.example.com means every name below it. Blocked wins over allowed."
    >
      <div className="fields">
        <Choice label={LABELS.mode} options={optionsOf(CHOICES.mode)} {...bind("mode")} />
      </div>
      <div className="fields">
        <Field kind="lines" label={LABELS.allow} {...bind("allow")} />
        <Field kind="lines" label={LABELS.deny} {...bind("deny")} />
        <Field kind="lines" label={LABELS["approval.preApprovedHosts"]} {...bind("preApprovedHosts")} />
      </div>
    </Card>
  );
}

interface NetworksProps extends SectionProps {
  catalog: NetworkView[];
  /** A network with real money is turned on in a dialog, and not by saving the form. */
  onRealMoney(network: NetworkView | undefined): void;
}

export function NetworksSection({ draft: { networks }, change, catalog, onRealMoney }: NetworksProps): ReactElement {
  const [on, off] = [catalog.filter(({ id }) => id in networks), catalog.filter(({ id }) => !(id in networks))];
  const add = (id: string): void => {
    const network = off.find((other) => other.id === id);
    if (network?.test) change({ networks: { ...networks, [id]: network.defaultRpcUrl } });
    else onRealMoney(network);
  };
  return (
    <Card
      title="Networks"
      hint="Purser pays only on these, and asks the endpoint, a server that reads the network, whether each payment went through. Separate several with spaces. [hidden-…] stands for a part that may hold a key."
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
    </Card>
  );
}

export function GrantsSection({ bind }: SectionProps): ReactElement {
  return (
    <Card
      title="Grants"
      hint="A grant is money that you give one agent for one job. It can go past the limits on a payment, a day and a host, but not the lifetime or rolling ones. 0 turns grants off."
    >
      <div className="fields">
        <Field kind="usd" label={LABELS["grants.maxUsd"]} {...bind("grantsMaxUsd")} />
      </div>
    </Card>
  );
}

export function SignInSection({ draft: { signIn }, change }: SectionProps): ReactElement {
  const bind = binder(signIn, (changes) => change({ signIn: { ...signIn, ...changes } }));
  return (
    <Card
      title="Signing in"
      hint="Some sites let the wallet sign in, to see again what it has bought. An agent may do that where it has paid. At the hosts that you allow here, any agent may, and can then read what the others bought."
    >
      <div className="fields">
        <Choice
          label={LABELS.signIn}
          options={optionsOf({ none: "No other host", some: "The hosts that I list", any: "Any host" })}
          {...bind("where")}
        />
        {signIn.where === "some" && <Field kind="lines" label="Hosts to sign in at" {...bind("hosts")} />}
      </div>
    </Card>
  );
}

export function ContentSection({ bind }: SectionProps): ReactElement {
  return (
    <Card
      title="Kept answers"
      hint="Purser keeps what was bought, so that it can be read again without paying. Lowering either figure deletes the oldest answers. Receipts stay."
    >
      <div className="fields">
        <Field label={LABELS["content.keepDays"]} {...bind("keepDays")} />
        <Field label={LABELS["content.maxGiB"]} {...bind("maxGiB")} />
      </div>
    </Card>
  );
}
