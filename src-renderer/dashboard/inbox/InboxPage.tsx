import { type ReactElement, useRef, useState } from "react";
import { batchesIn } from "../../../src-main/batch.ts";
import { answeredIn, grantSettingOf, LINK_LABELS, type Waiting, waitingIn } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { GrantDialog } from "../../shared/GrantDialog.tsx";
import { Failure, Notice } from "../../shared/parts.tsx";
import { useSnapshot } from "../../shared/snapshot.ts";
import { useAction } from "../../shared/use-action.ts";
import { Answered } from "./Answered.tsx";
import { GroupCard } from "./GroupCard.tsx";
import { type Group, groupsOf, termsFor } from "./groups.ts";
import { Toolbar } from "./Toolbar.tsx";
import { useKeys } from "./use-keys.ts";
import "./inbox.css";

const ROW = "[data-request]";

/** Moves the keyboard to a neighbouring row, or to the first. */
function step(by: number): void {
  const rows = [...document.querySelectorAll(ROW)];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[at < 0 ? 0 : at + by]?.querySelector("input")?.focus();
}

export function InboxPage(): ReactElement {
  const snapshot = useSnapshot();
  const shown = useRef<Group[]>([]);
  const groups = groupsOf(waitingIn(snapshot), shown.current);
  shown.current = groups;
  // As it was when the owner chose it, so that a request that arrives meanwhile changes no figure in the form.
  const [chosen, setChosen] = useState<Group>();
  const [ticked, setTicked] = useState<string[]>([]);
  const { run, error } = useAction();
  const waiting = groups.flatMap(({ requests }) => requests);
  const selected = waiting.filter(({ id }) => ticked.includes(id));
  const idsOf = (requests: Waiting[]): string[] => requests.map(({ id }) => id);
  const select = (requests: Waiting[], isOn: boolean): void =>
    setTicked(idsOf(waiting.filter((one) => (requests.includes(one) ? isOn : selected.includes(one)))));
  const approve = (requests: Waiting[]): void => {
    if (requests.length > 0) void run(() => ask("review", { ids: idsOf(requests) }));
  };
  const deny = (requests: Waiting[]): void => {
    select(requests, false);
    void run(() => ask("denyAll", { ids: idsOf(requests) }));
  };
  const focused = (): Waiting[] =>
    waiting.filter(({ id }) => id === document.activeElement?.closest<HTMLElement>(ROW)?.dataset.request);
  useKeys({
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    x: () => select(focused(), !focused().some((one) => selected.includes(one))),
    a: () => approve(selected.length > 0 ? selected : focused()),
    d() {
      if (selected.length > 0) return deny(selected);
      const row = focused();
      if (row.length === 0) return;
      step(row[0] === waiting.at(-1) ? -1 : 1);
      deny(row);
    },
    // Where nothing may be approved together, the prompt takes them one at a time.
    A: () => approve(batchesIn(waiting)[0] ?? waiting.slice(0, 1)),
    Escape: () => setTicked([]),
  });
  return (
    // An answer moves the rows, so the second click of a double click would land on another request.
    <div
      className="stack inbox"
      onClickCapture={(event) =>
        event.detail > 1 && event.target instanceof HTMLButtonElement && event.stopPropagation()
      }
    >
      {snapshot.machines
        .filter(({ link }) => link === "unreachable" || link === "unpaired")
        .map(({ id, name, link }) => (
          <Notice key={id} tone="warn">
            {name}: {LINK_LABELS[link].toLowerCase()}, so its requests are not shown.
          </Notice>
        ))}
      {groups.length === 0 && (
        <div className="empty">
          <h2>Nothing is waiting</h2>
          <p className="muted">When an agent needs your approval for a payment or a grant, it shows here.</p>
        </div>
      )}
      {waiting.length > 1 && <Toolbar {...{ waiting, selected, approve, deny }} clear={() => setTicked([])} />}
      <Failure error={error} />
      {groups.map((group) => (
        <GroupCard
          key={group.key}
          {...{ group, selected, select, approve, deny }}
          onGrant={grantSettingOf(snapshot, group.machine?.id).roomUsd > 0 ? () => setChosen(group) : undefined}
        />
      ))}
      <Answered verdict="approved" all={answeredIn(snapshot)} />
      <Answered verdict="denied" all={answeredIn(snapshot)} />
      {chosen && (
        <GrantDialog
          title={chosen.machine ? `Give a grant on ${chosen.machine.name}` : "Give a grant"}
          agent={chosen.agent}
          machine={chosen.machine?.id}
          testOnly={chosen.test}
          initial={termsFor(chosen)}
          onClose={() => setChosen(undefined)}
        >
          <p className="muted">These figures cover what is waiting now. Raise the total if the job needs more.</p>
        </GrantDialog>
      )}
    </div>
  );
}
