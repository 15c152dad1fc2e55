import { type ReactElement, useState } from "react";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { AnsweredView } from "../../../src-core/ipc/owner-methods.ts";
import { answeredIn, grantSettingOf, LINK_LABELS, type Placed, waitingIn } from "../../../src-main/bridge.ts";
import { ask } from "../../shared/bridge.ts";
import { GrantForm } from "../../shared/GrantForm.tsx";
import { Badge, Card, Dialog, Failure, Notice, Untrusted } from "../../shared/parts.tsx";
import { useSnapshot } from "../../shared/snapshot.ts";
import { useAction } from "../../shared/use-action.ts";
import { GroupCard } from "./GroupCard.tsx";
import { type Group, groupsOf, termsFor } from "./groups.ts";
import "./inbox.css";

const TAKING_BACK = {
  approved: {
    title: "Approved, not paid yet",
    hint: "Each is paid when its agent tries again. Until then you can withdraw your approval. A grant that you gave with it stays until you end it.",
    action: "Withdraw",
    method: "withdrawApproval",
    tooLate: "It is too late to withdraw that approval. Receipts shows whether it was paid.",
  },
  denied: {
    title: "Denied just now",
    hint: "Undo puts a request back among those that wait. It pays nothing.",
    action: "Undo",
    method: "undoDenial",
    tooLate: "That denial has run out. The agent may ask again.",
  },
} as const;

function Answered({ verdict, all }: { verdict: AnsweredView["verdict"]; all: Placed<AnsweredView>[] }): ReactElement {
  const { title, hint, action, method, tooLate } = TAKING_BACK[verdict];
  const { run, error } = useAction();
  const answers = all.filter((answer) => answer.verdict === verdict);
  const takeBack = async (id: string): Promise<void> => {
    if (!(await ask(method, { id }))) throw new Error(tooLate);
  };
  return (
    <>
      <Failure error={error} />
      {answers.length > 0 && (
        <Card title={title} hint={hint}>
          <ul className="list">
            {answers.map(({ id, machine, agent, subject, amountUsd }) => (
              <li key={id}>
                <strong className="figure">{dollars(amountUsd)}</strong>
                {machine && <Badge tone="info">On {machine.name}</Badge>}
                <div className="grow">
                  <Untrusted text={subject} clamped />
                  <span className="muted">
                    <Untrusted text={agent} clamped />
                  </span>
                </div>
                <button type="button" onClick={() => run(() => takeBack(id))}>
                  {action}
                </button>
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}

export function InboxPage(): ReactElement {
  const snapshot = useSnapshot();
  const groups = groupsOf(waitingIn(snapshot));
  // As it was when the owner chose it, so that a request that arrives meanwhile changes no figure in the form.
  const [chosen, setChosen] = useState<Group>();
  const close = (): void => setChosen(undefined);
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
      {groups.map((group) => (
        <GroupCard
          key={group.key}
          group={group}
          onGrant={grantSettingOf(snapshot, group.machine?.id).roomUsd > 0 ? () => setChosen(group) : undefined}
        />
      ))}
      <Answered verdict="approved" all={answeredIn(snapshot)} />
      <Answered verdict="denied" all={answeredIn(snapshot)} />
      {chosen && (
        <Dialog title={chosen.machine ? `Give a grant on ${chosen.machine.name}` : "Give a grant"} onClose={close}>
          <p className="muted">These figures cover what is waiting now. Raise the total if the job needs more.</p>
          <GrantForm
            agent={chosen.agent}
            machine={chosen.machine?.id}
            testOnly={chosen.test}
            initial={termsFor(chosen)}
            onSubmit={(terms) =>
              ask("giveGrant", { machine: chosen.machine?.id, agent: chosen.agent, testOnly: chosen.test, terms }).then(
                close,
              )
            }
            onCancel={close}
          />
        </Dialog>
      )}
    </div>
  );
}
