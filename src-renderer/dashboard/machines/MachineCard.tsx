import { type ReactElement, useId } from "react";
import { balanceOf, budgetDayNotes, dollars, ofCapToday, usedUsd } from "../../../src-core/ipc/display.ts";
import { explainFailure, explainProblem } from "../../../src-core/ipc/owner-words.ts";
import type { RemoteState } from "../../../src-core/ipc/remote-methods.ts";
import { LINK_LABELS, type MachineView } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { Explanation } from "../../shared/Explanation.tsx";
import { Grant } from "../../shared/Grant.tsx";
import { Badge, Failure, MoneyBadge, moment, Notice, type Tone } from "../../shared/parts.tsx";
import { type Action, useAction } from "../../shared/use-action.ts";

const TONES: Readonly<Record<MachineView["link"], Tone>> = {
  connecting: "plain",
  connected: "good",
  stopped: "warn",
  unreachable: "bad",
  unpaired: "bad",
};

/** Test money is never added to real. */
function Balances({ status: { balances }, reserves }: Pick<RemoteState, "status" | "reserves">): ReactElement {
  const kinds = [...Map.groupBy(balances, ({ test }) => test)].sort(([a], [b]) => Number(a) - Number(b));
  return (
    <div>
      <dt>Balance</dt>
      {kinds.length === 0 && <dd className="muted">Not known</dd>}
      {kinds.map(([test, tokens]) => {
        const { usd, isWhole } = balanceOf({ balances: tokens, test }, reserves.reserve);
        return (
          <dd key={String(test)}>
            {usd !== null && !isWhole && "At least "}
            {usd === null ? (
              <span className="muted">Cannot be read now</span>
            ) : (
              <strong className="figure">{dollars(usd)}</strong>
            )}{" "}
            <MoneyBadge test={test} />
          </dd>
        );
      })}
    </div>
  );
}

function Today({
  status,
  reserves,
  run,
}: Pick<RemoteState, "status" | "reserves"> & Pick<Action, "run">): ReactElement {
  const { day, test, paused, problems, grants, fleetRemainingUsd } = status;
  const used = usedUsd(day);
  const fleet = fleetRemainingUsd === null ? [] : [`Its fleet has ${dollars(fleetRemainingUsd)} left`];
  return (
    <>
      <dl className="figures">
        <Balances status={status} reserves={reserves} />
        <div>
          <dt>Spending{test && ", in test money"}</dt>
          <dd>
            <strong className="figure">{dollars(used)}</strong> <span className="muted">{ofCapToday(status)}</span>
            {day.capUsd > 0 && <progress max={day.capUsd} value={used} aria-label="Today's spending" />}
            <small className="muted">{[...fleet, ...budgetDayNotes(status)].join(" · ")}</small>
          </dd>
        </div>
      </dl>
      {problems
        .filter(({ code }) => code !== "paused" || !paused)
        .map(({ code, message }) => (
          <Notice key={code + message} tone={code === "unexplained_outflow" ? "bad" : "warn"}>
            <span className="muted">It reports:</span> <Explanation {...explainProblem({ code, message })} />
          </Notice>
        ))}
      {grants.length > 0 && (
        <ul className="list" aria-label="Grants">
          {grants.map((grant) => (
            <Grant
              key={grant.grantId}
              grant={grant}
              namesAgent
              onEnd={() => run(() => ask("endGrant", { id: grant.grantId }))}
            />
          ))}
        </ul>
      )}
    </>
  );
}

function whyNotConnected({ link, seenTs }: MachineView): string {
  if (link === "stopped") return "Purser starts there with the next call from an agent, and then shows here.";
  if (link === "unpaired") return "This tray was unpaired there. To approve for it again, add it again.";
  return `Its requests wait, and Purser keeps trying.${seenTs === null ? "" : ` Last reached ${moment(seenTs)}.`}`;
}

export function MachineCard({ machine, onUnpair }: { machine: MachineView; onUnpair(): void }): ReactElement {
  const { id, name, destination, link, state } = machine;
  const { run, busy, error } = useAction();
  const titleId = useId();
  const paused = state?.status.paused;
  const startsCore = link === "stopped";
  const retry = (): Promise<void> => run(() => ask("reconnectMachine", { machine: id, startsCore }));
  return (
    <section className="card machine" aria-labelledby={titleId}>
      <div className="row">
        <h2 id={titleId}>{name}</h2>
        <span className="row grow">
          <Badge tone={TONES[link]}>{LINK_LABELS[link]}</Badge>
          {paused && <Badge tone="warn">Paused</Badge>}
        </span>
        {state && (
          <button
            type="button"
            className={paused ? "primary" : undefined}
            disabled={busy}
            aria-label={`${paused ? "Resume" : "Pause"} ${name}`}
            onClick={() => run(() => ask("pauseMachine", { machine: id, paused: !paused }))}
          >
            {paused ? "Resume" : "Pause"}
          </button>
        )}
        <button type="button" aria-label={`Unpair ${name}`} onClick={onUnpair}>
          Unpair…
        </button>
      </div>
      {!destination.endsWith(name) && <p className="mono muted">{destination}</p>}
      <Failure error={error} />
      {state && <Today status={state.status} reserves={state.reserves} run={run} />}
      {!state && link !== "connecting" && (
        <Notice
          tone="plain"
          remedy={link === "unpaired" ? undefined : [startsCore ? "Start it now" : "Try now", retry]}
        >
          <p>{whyNotConnected(machine)}</p>
          {link === "unreachable" && machine.problem && <Explanation {...explainFailure(machine.problem)} />}
        </Notice>
      )}
    </section>
  );
}
