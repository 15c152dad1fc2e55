import { type ReactElement, useId } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { Waiting } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { duration } from "../../shared/grant-terms.tsx";
import { Badge, Failure, MoneyBadge, Untrusted } from "../../shared/parts.tsx";
import { useAction } from "../../shared/use-action.ts";
import { ago, useNow } from "../../shared/use-now.ts";
import type { Group } from "./groups.ts";

function subjectOf(request: Waiting): string {
  if (request.kind === "budget")
    return `A grant for ${duration(request.minutes)}, at up to ${dollars(request.maxPriceUsd)} a payment`;
  const { method, url, body } = request;
  return `${method} ${url} ${body?.text?.replace(/\s+/g, " ").slice(0, 200) ?? ""}`;
}

function Row({ request }: { request: Waiting }): ReactElement {
  const { id, amountUsd, reason, createdTs, awaited, obstacle, warnings } = request;
  const now = useNow();
  return (
    <li>
      <strong className="figure">{dollars(amountUsd)}</strong>
      <div className="grow">
        <Untrusted text={subjectOf(request)} clamped />
        <div className="muted">
          {reason && <Untrusted text={`The agent says: ${reason}`} clamped />}
          Asked {ago(createdTs, now)} · {awaited ? "The agent is waiting" : "The agent has stopped waiting"}
        </div>
      </div>
      {obstacle && <Badge tone="bad">Cannot be paid now</Badge>}
      {!obstacle && warnings.length > 0 && <Badge tone="warn">Has a warning</Badge>}
      <button type="button" onClick={() => ask("review", { id })}>
        Review
      </button>
    </li>
  );
}

export function GroupCard({ group, onGrant }: { group: Group; onGrant: (() => void) | undefined }): ReactElement {
  const { kind, machine, agent, hosts, test, requests, totalUsd } = group;
  const { run, error } = useAction();
  const [titleId, count] = [useId(), requests.length];
  const noun = kind === "payment" ? "payment" : "grant";
  return (
    <section className="card" aria-labelledby={titleId}>
      <div className="row">
        <div className="grow who">
          <h2 id={titleId}>
            {machine && <Badge tone="info">On {machine.name}</Badge>} <Untrusted text={agent} />{" "}
            <span className="muted">at</span> <Untrusted text={hosts.join(", ")} />
          </h2>
          <p>
            {count} {count === 1 ? noun : `${noun}s`}, <strong>{dollars(totalUsd)}</strong> in all{" "}
            <MoneyBadge test={test} />
          </p>
        </div>
        <button type="button" onClick={() => run(() => ask("denyAll", { ids: requests.map(({ id }) => id) }))}>
          {count === 1 ? "Deny" : `Deny all ${count}`}
        </button>
        {kind === "payment" && onGrant && (
          <button type="button" onClick={onGrant}>
            Give a grant…
          </button>
        )}
      </div>
      <Failure error={error} />
      <ul className="list">
        {requests.map((request) => (
          <Row key={request.id} request={request} />
        ))}
      </ul>
    </section>
  );
}
