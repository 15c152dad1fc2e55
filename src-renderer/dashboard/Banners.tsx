import { type ReactElement, useState } from "react";
import { budgetDayEnds, dollars, setbackHeadline, shortHost } from "../../src-core/ipc/display.ts";
import { tighterLimit } from "../../src-core/ipc/limit-words.ts";
import type { OwnerState } from "../../src-core/ipc/owner-methods.ts";
import type { Setback } from "../../src-core/ipc/receipt-methods.ts";
import { ask } from "../shared/bridge.ts";
import { GrantDialog } from "../shared/GrantDialog.tsx";
import { totalUsd } from "../shared/grant-terms.tsx";
import { Failure, Notice, Untrusted, type Way } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { open } from "./page.ts";
import { showReceipts } from "./receipts/filters.tsx";
import { ReserveWarnings } from "./wallet/ReserveWarnings.tsx";
import { Shortfalls } from "./wallet/Shortfalls.tsx";

type Cap = Extract<Setback, { kind: "cap" }>;

/** More would push the page itself out of a small window. */
const SHOWN_AT_FIRST = 2;
/** A grant starts out as enough for this many payments, in whole dollars. */
const SUGGESTED_PAYMENTS = 10;

/** The payments that wait for the owner, and take up the budget that was reached. */
function waitingNote({ cap, agent, host, test }: Cap, { approvals }: OwnerState): string {
  const counted = approvals.filter(
    (one) => one.test === test && (cap !== "host" || one.host === host) && (cap !== "agent" || one.agent === agent),
  );
  if (cap === "other" || counted.length === 0) return "";
  return ` That counts ${dollars(totalUsd(counted.map(({ amountUsd }) => amountUsd)))} that waits for your answer.`;
}

function explain(setback: Setback, state: OwnerState): string {
  const dayEnds = budgetDayEnds(state.status);
  const [host, money] = [shortHost(setback.host, 48), setback.test ? " (test money)" : ""];
  if (setback.kind === "not_delivered") {
    const payments = setback.payments === 1 ? "a payment" : `${setback.payments} payments`;
    return `${host} took ${payments}${money} and did not deliver. Only the merchant can give a refund.`;
  }
  const why = {
    day: `the daily budget has too little left until ${dayEnds}`,
    host: `the daily budget for that host has too little left until ${dayEnds}`,
    agent: `its own daily budget has too little left until ${dayEnds}`,
    total: "the lifetime budget has too little left",
    window: `${setback.limit} has too little left`,
    other: `${setback.limit} had too little left`,
  };
  return `It could not pay ${dollars(setback.priceUsd)}${money} to ${host}: ${why[setback.cap]}.${waitingNote(setback, state)}`;
}

/** Says so before any agent is refused. From then on the refusal's own banner does. */
export function UsedUpLimit({ state }: { state: OwnerState }): ReactElement | null {
  const limit = tighterLimit(state.status);
  const isTold = state.setbacks.some((one) => one.kind === "cap" && (one.cap === "window" || one.cap === "total"));
  if (!limit?.isUsedUp || isTold) return null;
  return (
    <Notice tone="warn" remedy={["Change the limit", () => open("policy")]}>
      <strong>{limit.text}.</strong> Payments are refused.
    </Notice>
  );
}

/** Reached caps and money paid for nothing, each with what can be done about it. */
export function Banners({ state }: { state: OwnerState }): ReactElement {
  const { run, error } = useAction();
  const [granting, setGranting] = useState<Cap>();
  const [showsAll, showAll] = useState(false);
  const shown = showsAll ? state.setbacks : state.setbacks.slice(0, SHOWN_AT_FIRST);

  const actionsFor = (setback: Setback): Way[] => {
    const { kind, agent, host, ts } = setback;
    const receipts = (): void => {
      showReceipts({ agent, host, status: kind === "cap" ? "stopped" : "not_delivered" });
      // In a small window the list is below the banners.
      setTimeout(() => document.querySelector(".filters")?.scrollIntoView(), 0);
    };
    const remedies: Way[] = [];
    if (setback.kind === "not_delivered") {
      if (!setback.blocked) remedies.push(["Block this host", () => run(() => ask("blockHost", { host }))]);
    } else if (setback.grantable) remedies.push(["Give it a grant…", () => setGranting(setback)]);
    else remedies.push(["Change the limit", () => open(setback.cap === "agent" ? "agents" : "policy")]);
    return [
      ...remedies,
      ["Show receipts", receipts],
      ["Dismiss", () => run(() => ask("dismissSetback", { kind, agent, host, ts }))],
    ];
  };

  return (
    <>
      <ReserveWarnings state={state} />
      <Shortfalls state={state} />
      {shown.map((setback) => (
        <div className="banner" key={`${setback.kind} ${setback.test} ${setback.host} ${setback.agent}`}>
          <Notice
            tone={setback.kind === "cap" ? "warn" : "bad"}
            actions={actionsFor(setback).map(([name, act]) => (
              <button key={name} type="button" onClick={act}>
                {name}
              </button>
            ))}
          >
            <strong>
              <Untrusted text={setback.agent} /> {setbackHeadline(setback)}.
            </strong>{" "}
            {explain(setback, state)}
            {setback.kind === "not_delivered" && setback.blocked && " The host is blocked."}
          </Notice>
        </div>
      ))}
      {shown.length < state.setbacks.length && (
        <p>
          <button type="button" className="link" onClick={() => showAll(true)}>
            Show {state.setbacks.length - shown.length} more
          </button>
        </p>
      )}
      <Failure error={error} />
      {granting && (
        <GrantDialog
          title="Give a grant for this job"
          agent={granting.agent}
          testOnly={granting.test}
          initial={{
            hosts: [granting.host],
            maxPriceUsd: granting.priceUsd,
            usd: Math.ceil(granting.priceUsd * SUGGESTED_PAYMENTS),
          }}
          onClose={() => setGranting(undefined)}
        />
      )}
    </>
  );
}
