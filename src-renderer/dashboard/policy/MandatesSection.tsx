import { type ReactElement, useEffect, useState } from "react";
import { ask } from "../../shared/bridge.ts";
import { Card, Check, Field, Notice, Untrusted } from "../../shared/parts.tsx";
import { LABELS, MANDATE_LABELS } from "../../shared/policy-words.ts";
import { open } from "../page.ts";
import type { MandateDraft } from "./draft.ts";
import { AddButton, RemoveButton, replaced, type SectionProps } from "./sections.tsx";

const MANDATE_FIELDS = [
  ["name", "Name", "text", "research"],
  ["payTo", MANDATE_LABELS.payTo, "text", "Any"],
  ["hosts", MANDATE_LABELS.hosts, "text", "Any"],
  ["maxPaymentUsd", MANDATE_LABELS.maxPaymentUsd, "usd", "No limit"],
  ["usd", MANDATE_LABELS.budget, "usd", "No limit"],
  ["span", MANDATE_LABELS["budget.span"], "text", "24h, 7d"],
  ["expires", MANDATE_LABELS.expires, "text", "2027-06-30"],
] as const;

/** A mandate's name can hold no space, so "claude-code" is how someone would write the agent Claude Code. */
function letters(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

export function MandatesSection({ draft, change, bind }: SectionProps): ReactElement {
  const { mandates } = draft;
  const [agents, setAgents] = useState<string[]>([]);
  const hasMandates = mandates.length > 0;
  useEffect(() => {
    if (!hasMandates) return;
    Promise.all([ask("agents"), ask("clients")]).then(
      (lists) => setAgents(lists.flat().map(({ name }) => name)),
      () => {},
    );
  }, [hasMandates]);
  const namesake = agents.find((agent) => mandates.some(({ name }) => letters(name) === letters(agent)));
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
    <Card
      title="Mandates"
      hint="Extra limits that bind only a client whose own settings have PURSER_MANDATE set to the mandate's name. To limit an agent by its name, give it a budget under Agents."
    >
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
      {namesake && (
        <Notice tone="warn" remedy={["Open Agents", () => open("agents")]}>
          Naming a mandate after <Untrusted text={namesake} /> does not limit that agent. A daily budget under Agents
          does.
        </Notice>
      )}
      <AddButton onClick={() => change({ mandates: [...mandates, blank()] })}>Add a mandate</AddButton>
      <Check label={LABELS.requireMandate} {...bind("requireMandate")} />
    </Card>
  );
}
