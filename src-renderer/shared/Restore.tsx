import { type ReactElement, useState } from "react";
import { create } from "zustand";
import { adviceOn, placeOf } from "../../src-core/ipc/outflow-words.ts";
import { COUNTS_AS_SPENT, FORGOTTEN, type RestoredView } from "../../src-core/ipc/recovery-methods.ts";
import { ask } from "./bridge.ts";
import { useFreshBalances } from "./funding/use-fresh-balances.ts";
import { PassphraseField } from "./Passphrase.tsx";
import { Failure, moment, Notice, Notices, Untrusted } from "./parts.tsx";
import { useAction } from "./use-action.ts";

/** The core starts again after a restore, and the form is gone by then. */
const useNotes = create<{ notes: string[] }>(() => ({ notes: [] }));

/** Takes a recovery file, a plain backup or a bare key. */
export function RestoreForm(): ReactElement {
  const [name, setName] = useState<string | null>(null);
  const [passphrase, setPassphrase] = useState("");
  const { run, submit, busy, error } = useAction();
  const choose = async (): Promise<void> => setName((await ask("chooseBackup")) ?? name);
  const restore = submit(async () => useNotes.setState({ notes: (await ask("restore", { passphrase })).notes }));
  return (
    <form className="stack" onSubmit={restore}>
      <div className="row">
        <button type="button" disabled={busy} onClick={() => run(choose)}>
          Restore from a file…
        </button>
        {name === null ? (
          <span className="muted">A recovery file, or an older backup.</span>
        ) : (
          <Untrusted text={name} />
        )}
      </div>
      {name !== null && (
        <div className="row end">
          <PassphraseField value={passphrase} onChange={setPassphrase} />
          <button type="submit" className="primary" disabled={busy}>
            {busy ? "Restoring…" : "Restore"}
          </button>
        </div>
      )}
      <Failure error={error} />
    </form>
  );
}

/** What has left the wallet since the file was saved, for the owner to recognise. */
export function RestoreReview({
  restored: { savedTs, left, isLooking, unread },
}: {
  restored: RestoredView;
}): ReactElement {
  const { notes } = useNotes();
  useFreshBalances();
  const { run, busy, error } = useAction();
  const since = savedTs === null ? "since the backup was made" : `since the file was saved, ${moment(savedTs)}`;
  const confirm = (action: "clear_outflows" | "resume") => () => run(() => ask("confirm", { action }));
  return (
    <div className="stack">
      <p>{FORGOTTEN} Payments are paused. Stop Purser on the old computer before you resume them.</p>
      <Notices tone="info" texts={notes} />
      {left.length > 0 ? (
        <>
          <p>
            <strong>
              This has left {placeOf(left)} {since}:
            </strong>
          </p>
          <ul className="list" aria-label="Left since the file was saved">
            {[...left.entries()].map(([place, { amount, symbol, to, source }]) => (
              <li key={place}>
                <strong className="figure">
                  {amount} {symbol}
                </strong>
                <span className="mono grow muted">{to ? `to ${to}` : `from ${placeOf([{ source }])}`}</span>
              </li>
            ))}
          </ul>
          <p className="muted">
            {COUNTS_AS_SPENT} If not, {adviceOn(left, "replace the wallet, under Wallet, before you resume")}
          </p>
        </>
      ) : (
        !isLooking && <p>No money is unaccounted for {since}.</p>
      )}
      {isLooking && <p role="status">Looking for {left.length > 0 ? "more" : `what has left the wallet ${since}`}…</p>}
      {!isLooking && unread.length > 0 && (
        <Notice tone="info">Not read in full: {unread.join(", ")}. More may turn up.</Notice>
      )}
      <Failure error={error} />
      <div className="row">
        <button
          type="button"
          disabled={busy || (isLooking && left.length === 0)}
          onClick={confirm(left.length > 0 ? "clear_outflows" : "resume")}
        >
          {left.length > 0 ? "It was all mine" : "Resume paying"}
        </button>
      </div>
    </div>
  );
}
