import { type ReactElement, useState } from "react";
import { dollars, shortHost } from "../../src-core/ipc/display.ts";
import type { BudgetRequestView } from "../../src-core/ipc/owner-methods.ts";
import type { Prompt } from "../../src-main/bridge.ts";
import { capsPassed, draftOf, GrantFields, readDraft, TermsNotes, WHAT_A_GRANT_DOES } from "../shared/grant-terms.tsx";
import { Badge, Fact, MoneyBadge } from "../shared/parts.tsx";
import { AskedBy, Words } from "./Details.tsx";
import { Frame, Host } from "./Frame.tsx";

/** The heading and the button follow the fields, so they always name what would be given. */
export function BudgetPrompt({ prompt, request }: { prompt: Prompt; request: BudgetRequestView }): ReactElement {
  const { setting } = prompt;
  const { agent, reason, testOnly, obstacle, amountUsd, hosts: askedHosts, maxPriceUsd, minutes } = request;
  const asked = { usd: amountUsd, hosts: askedHosts, maxPriceUsd, minutes };
  const [draft, setDraft] = useState(draftOf(asked));
  const terms = readDraft(draft, setting);
  const isValid = typeof terms !== "string";
  const shown = isValid ? terms : asked;
  const [host = "", ...others] = shown.hosts;
  return (
    <Frame
      prompt={prompt}
      badges={
        <>
          <MoneyBadge test={testOnly} />
          {capsPassed(shown, setting).length > 0 && <Badge tone="warn">Beyond your limits</Badge>}
        </>
      }
      heading={
        <>
          <span className="amount">
            {dollars(shown.usd)} <small>grant</small>
          </span>{" "}
          <span className="host">
            <span className="muted">at </span>
            <Host name={shortHost(host, 56)} />
            {others.length > 0 && ` and ${others.length} more`}
          </span>
        </>
      }
      label={isValid ? `${dollars(terms.usd)} grant` : "grant"}
      answer={isValid && !obstacle ? { terms } : null}
      options={<TermsNotes terms={terms} setting={setting} />}
    >
      <dl>
        <AskedBy agent={agent} />
        {others.length > 0 && (
          <Fact name="Hosts">
            {[...new Set(shown.hosts)].map((name) => (
              <p key={name}>{name}</p>
            ))}
          </Fact>
        )}
      </dl>
      <Words whose="The agent says" text={reason} />
      <GrantFields value={draft} onChange={setDraft} />
      {shown.hosts.some((name) => /(^|\.)xn--/.test(name)) && (
        <Badge tone="warn">An xn-- name can imitate another name</Badge>
      )}
      <p className="muted">
        A grant is a budget for one job. {WHAT_A_GRANT_DOES} You can end it at any time on the{" "}
        {prompt.approval.machine ? "Machines" : "Agents"} page.
      </p>
    </Frame>
  );
}
