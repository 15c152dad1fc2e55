import type { ReactElement } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Card, Choice, Failure, Field, moment } from "../../shared/parts.tsx";
import { CHOICES, LABELS } from "../../shared/policy-words.ts";
import { useAction } from "../../shared/use-action.ts";
import { optionsOf, type SectionProps } from "./sections.tsx";

interface NoticesSectionProps extends SectionProps {
  state: OwnerState;
  /** The form or the file differs from the accepted policy, which is the one that a test would use. */
  isEdited: boolean;
}

export function NoticesSection({ bind, state, isEdited }: NoticesSectionProps): ReactElement {
  const { run, busy, error } = useAction();
  const { failure, deliveredTs } = state.notices;
  const isOn = Boolean(state.policy.accepted?.notify.url);
  const lastSent = deliveredTs === null ? "None has been sent yet." : `Last delivered ${moment(deliveredTs)}.`;
  return (
    <Card
      title="Notices"
      hint="Be told on your phone of waiting approvals, reached caps and the theft alarm. A notice names an agent, a host and an amount, and cannot approve anything. Whoever knows an ntfy topic can read it, so pick a long, random name."
    >
      <div className="row end">
        <Field label={LABELS["notify.url"]} placeholder="https://ntfy.sh/your-topic" {...bind("notifyUrl")} />
      </div>
      <div className="fields">
        <Choice
          label={LABELS["notify.format"]}
          options={optionsOf(CHOICES["notify.format"])}
          {...bind("notifyFormat")}
        />
        <Field kind="password" label={LABELS["notify.token"]} placeholder="None" {...bind("notifyToken")} />
        <Field label={LABELS["notify.machine"]} placeholder="Its host name" {...bind("notifyMachine")} />
      </div>
      <div className="row">
        <button type="button" disabled={busy || isEdited || !isOn} onClick={() => run(() => ask("testNotice"))}>
          Send a test notice
        </button>
        <span className="muted grow" aria-live="polite">
          {isEdited ? "A change counts once it is saved or accepted." : isOn ? lastSent : "Notices are off."}
        </span>
      </div>
      <Failure error={error ?? (failure && `The last notice was not delivered: ${failure}`)} />
    </Card>
  );
}
