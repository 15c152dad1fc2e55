import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { ImportKey } from "../shared/NewWallet.tsx";
import { Card, Notice } from "../shared/parts.tsx";
import { RestoreForm, RestoreReview } from "../shared/Restore.tsx";
import { SaveRecoveryDialog } from "./SaveRecovery.tsx";

/** What stands between the owner and getting the money back: a stale file, a restore to look over, a lost ledger or key. */
export function RecoveryBanners({ state, ledgerIsDown }: { state: OwnerState; ledgerIsDown: boolean }): ReactElement {
  const [isSaving, setSaving] = useState(false);
  const { stale, warning, restored } = state.recovery;
  return (
    <>
      {stale && (
        <Notice tone="warn" remedy={["Save another…", () => setSaving(true)]}>
          {warning}
        </Notice>
      )}
      {isSaving && <SaveRecoveryDialog onClose={() => setSaving(false)} />}
      {restored && (
        <Card title="Restored from a file">
          <RestoreReview restored={restored} />
        </Card>
      )}
      {ledgerIsDown && (
        <Card title="Restore the ledger" hint="The ledger that is here is moved aside, and not deleted.">
          <RestoreForm />
        </Card>
      )}
      {!ledgerIsDown && state.wallet.problem && (
        <ImportKey summary="Keychain not locked? Then the key is not on this computer: import it" />
      )}
    </>
  );
}
