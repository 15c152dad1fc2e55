import { type ReactElement, type ReactNode, useState } from "react";
import { dollars } from "../../src-core/ipc/display.ts";
import type { GrantInput } from "../../src-core/ipc/views.ts";
import { grantSettingOf } from "../../src-main/bridge.ts";
import { ask } from "./bridge.ts";
import { draftOf, GrantFields, readDraft, TermsNotes, WHAT_A_GRANT_DOES } from "./grant-terms.tsx";
import { Dialog, Failure, Foot, MoneyBadge, Untrusted } from "./parts.tsx";
import { useSnapshot } from "./snapshot.ts";
import { useAction } from "./use-action.ts";

interface Props {
  title: string;
  agent: string;
  /** Absent for this machine. */
  machine?: string;
  testOnly: boolean;
  initial?: Partial<GrantInput>;
  onClose(): void;
  /** Shown above the terms. */
  children?: ReactNode;
}

/** Gives a grant from the dashboard. */
export function GrantDialog({ title, agent, machine, testOnly, initial, onClose, children }: Props): ReactElement {
  const setting = grantSettingOf(useSnapshot(), machine, testOnly);
  const [draft, setDraft] = useState(() => draftOf({ maxPriceUsd: setting.caps?.perCallUsd, ...initial }));
  const { run, error, busy } = useAction();
  const terms = readDraft(draft, setting);
  const give = (): unknown =>
    typeof terms !== "string" && run(() => ask("giveGrant", { machine, agent, testOnly, terms }).then(onClose));
  // Not a form element, because Enter in a field would then give money away.
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <div className="stack">
        <p>
          <MoneyBadge test={testOnly} /> A grant for{" "}
          <strong>
            <Untrusted text={agent} />
          </strong>
          . {WHAT_A_GRANT_DOES}
        </p>
        <GrantFields value={draft} onChange={setDraft} />
        <TermsNotes terms={terms} setting={setting} />
        <Failure error={error} />
        <Foot back={["Cancel", onClose]}>
          <button type="button" className="primary" disabled={busy || typeof terms === "string"} onClick={give}>
            Approve {typeof terms === "string" ? "grant" : `${dollars(terms.usd)} grant`}
          </button>
        </Foot>
      </div>
    </Dialog>
  );
}
