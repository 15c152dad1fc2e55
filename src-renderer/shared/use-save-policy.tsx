import { type ReactElement, useState } from "react";
import type { PolicyChangeView, PolicyEdit } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "./bridge.ts";
import { PolicyChanges } from "./PolicyChanges.tsx";
import { Dialog } from "./parts.tsx";
import { withLabels } from "./policy-words.ts";
import { useSnapshot } from "./snapshot.ts";
import { type Action, useAction } from "./use-action.ts";

export interface SavePolicy extends Action {
  /** For use inside `run`. It resolves to false if the owner, asked about a very high figure, goes back. */
  save(edits: PolicyEdit[]): Promise<boolean>;
  /** That question, while it is open. */
  question: ReactElement | undefined;
}

/** Every form saves through this, so that each questions a figure that looks like a slip. */
export function useSavePolicy(): SavePolicy {
  const action = useAction();
  const catalog = useSnapshot(({ state }) => state?.catalog);
  const [doubt, setDoubt] = useState<{ changes: PolicyChangeView[]; answer(meant: boolean): void }>();
  const isMeant = (changes: PolicyChangeView[]): Promise<boolean> =>
    new Promise<boolean>((answer) => setDoubt({ changes, answer })).finally(() => setDoubt(undefined));
  return {
    ...action,
    error: withLabels(action.error, catalog),
    async save(edits) {
      const doubtful = (await ask("previewPolicy", { edits })).filter((change) => change.doubtful);
      if (doubtful.length > 0 && !(await isMeant(doubtful))) return false;
      await ask("editPolicy", { edits });
      return true;
    },
    question: doubt && (
      <Dialog title="Did you mean that much?" onClose={() => doubt.answer(false)}>
        <p>Amounts are in dollars, so fifty cents is 0.50. A payment cannot be taken back.</p>
        <PolicyChanges changes={doubt.changes} />
        <div className="row right">
          <button type="button" className="primary" onClick={() => doubt.answer(false)}>
            Go back
          </button>
          <button type="button" onClick={() => doubt.answer(true)}>
            Yes, save it
          </button>
        </div>
      </Dialog>
    ),
  };
}
