import { type ReactElement, useEffect, useState } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReplacementPlan } from "../../../src-core/ipc/withdrawal-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Dialog, Fact, Failure, Foot } from "../../shared/parts.tsx";
import { AddressFact, MoveFact, Review, WaysOut } from "./Review.tsx";

const LEFT_BEHIND = "Until the money has moved, whoever has the old key can take it.";

export function ReplaceDialog({ state, onClose }: { state: OwnerState; onClose(): void }): ReactElement {
  const [plan, setPlan] = useState<ReplacementPlan>();
  const [error, setError] = useState<string | null>(null);
  useEffect(() => void ask("planReplacement", {}).then(setPlan, ({ message }: Error) => setError(message)), []);
  return (
    <Dialog title="Replace the wallet?" onClose={onClose}>
      {plan ? (
        <>
          <p>
            Purser moves the money to a new key in the keychain. Receipts and budgets stay. The old key is kept, and
            never pays again.
          </p>
          <Review
            planId={plan.planId}
            warnings={plan.obstacle ? [...plan.warnings, LEFT_BEHIND] : plan.warnings}
            waysOut={
              plan.obstacle && <WaysOut {...plan.obstacle} onChange={() => ask("planReplacement", {}).then(setPlan)} />
            }
            needsPassphrase={state.hasPassphrase}
            action="Replace the wallet"
            onConfirm={(passphrase) => ask("replaceWallet", { planId: plan.planId, passphrase }).then(onClose)}
            back={["Cancel", onClose]}
          >
            <AddressFact name="Old" address={plan.from} />
            <AddressFact name="New" address={plan.to} />
            {plan.moves.map((move) => (
              <MoveFact key={move.networkName + move.amount} {...move} />
            ))}
            {plan.moves.length === 0 && <Fact name="Amount">No money was found to move.</Fact>}
          </Review>
        </>
      ) : (
        <>
          {error ? <Failure error={error} /> : <p className="muted">Reading the balances…</p>}
          <Foot back={["Cancel", onClose]} />
        </>
      )}
    </Dialog>
  );
}
