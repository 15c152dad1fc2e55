import { type ReactElement, useState } from "react";
import type { SavedRecoveryFile } from "../../src-main/bridge.ts";
import { ask } from "../shared/bridge.ts";
import { PassphraseField } from "../shared/Passphrase.tsx";
import { Dialog, Failure, Field, Foot, Notice } from "../shared/parts.tsx";
import { useSnapshot } from "../shared/snapshot.ts";
import { useAction } from "../shared/use-action.ts";

export const ABOUT_RECOVERY =
  "One file brings back your wallet, limits and receipts on another computer. It opens only with your passphrase. Keep it off this computer, for example on a memory stick.";

function Saved({ path, hasKey, missingKeys }: SavedRecoveryFile): ReactElement {
  return (
    <Notice tone={missingKeys.length > 0 ? "warn" : "good"}>
      Saved to {path}.{!hasKey && " Purser does not hold this wallet's key, so the file has none."}
      {missingKeys.length > 0 && ` It lacks the retired keys that are not on this computer: ${missingKeys.join(", ")}.`}
    </Notice>
  );
}

/** Saves a recovery file, and first sets the passphrase if there is none. */
export function SaveRecovery({ turningOn }: { turningOn?: string }): ReactElement {
  const hasPassphrase = useSnapshot(({ state }) => state?.hasPassphrase);
  const [passphrase, setPassphrase] = useState("");
  const [again, setAgain] = useState("");
  const [saved, setSaved] = useState<SavedRecoveryFile | null>(null);
  const { submit, busy, error } = useAction();
  const save = submit(async () => {
    if (!hasPassphrase) {
      if (passphrase !== again) throw new Error("The two passphrases differ.");
      await ask("setPassphrase", { passphrase, current: "" });
    }
    setSaved(await ask("saveRecoveryFile", { passphrase, turningOn }));
  });
  if (saved) return <Saved {...saved} />;
  return (
    <form className="stack" onSubmit={save}>
      {!hasPassphrase && (
        <p className="muted">
          Choose a passphrase of a few unrelated words, and write it down where no agent can read it. Nobody can reset
          it. Purser also asks for it before money is taken out.
        </p>
      )}
      {hasPassphrase ? (
        <PassphraseField value={passphrase} onChange={setPassphrase} />
      ) : (
        <div className="row end">
          <Field label="New passphrase" kind="password" value={passphrase} onChange={setPassphrase} />
          <Field label="Type it again" kind="password" value={again} onChange={setAgain} />
        </div>
      )}
      <Failure error={error} />
      <div className="row">
        <button type="submit" className="primary" disabled={busy || passphrase === ""}>
          {busy ? "Saving…" : "Save the recovery file…"}
        </button>
      </div>
    </form>
  );
}

export function SaveRecoveryDialog({ onClose }: { onClose(): void }): ReactElement {
  return (
    <Dialog title="Save a recovery file" onClose={onClose}>
      <p>{ABOUT_RECOVERY}</p>
      <SaveRecovery />
      <Foot back={["Close", onClose]} />
    </Dialog>
  );
}
