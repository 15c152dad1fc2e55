import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { WithdrawalPlan } from "../../../src-core/ipc/withdrawal-methods.ts";
import { ask } from "../../shared/bridge.ts";
import { Choice, Dialog, Field, Form } from "../../shared/parts.tsx";
import { AddressFact, MoveFact, Review, WaysOut } from "./Review.tsx";

interface Props {
  state: OwnerState;
  /** A retired wallet, whose balances the state does not have. */
  from?: string;
  /** The balance to start with. Its network need not be enabled. */
  money?: { network: string; symbol: string };
  onClose(): void;
}

export function WithdrawDialog({ state, from, money, onClose }: Props): ReactElement {
  const balances = state.status.balances.toSorted((a, b) => (b.balanceUsd ?? 0) - (a.balanceUsd ?? 0));
  const options = balances.map(({ network, networkName, symbol, balance }): [string, string] => [
    `${network} ${symbol}`,
    `${symbol} on ${networkName}${from || balance === null ? "" : ` (${balance})`}`,
  ]);
  const given = money && `${money.network} ${money.symbol}`;
  if (given && !options.some(([option]) => option === given)) {
    const name = state.catalog.find(({ id }) => id === money.network)?.name;
    options.unshift([given, `${money.symbol} on ${name}`]);
  }
  const [chosen, choose] = useState(given ?? options[0]?.[0] ?? "");
  const [to, setTo] = useState("");
  const [amount, setAmount] = useState("");
  const [plan, setPlan] = useState<WithdrawalPlan>();
  const makePlan = async (): Promise<void> => {
    const [network, token] = chosen ? chosen.split(" ") : [];
    setPlan(await ask("planWithdrawal", { to, amount, network, token, from }));
  };

  if (plan) {
    return (
      <Dialog title="Withdraw this? It cannot be taken back." onClose={onClose}>
        <Review
          planId={plan.planId}
          warnings={plan.warnings}
          waysOut={plan.obstacle && <WaysOut {...plan.obstacle} onChange={makePlan} />}
          isBlocked={plan.obstacle !== null}
          needsPassphrase={state.hasPassphrase}
          action={`Withdraw ${plan.amount}`}
          onConfirm={(passphrase) => ask("withdraw", { planId: plan.planId, passphrase }).then(onClose)}
          back={["Back", () => setPlan(undefined)]}
        >
          <AddressFact name="From" address={plan.from} />
          <AddressFact name="To" address={plan.to} />
          <MoveFact {...plan} />
        </Review>
      </Dialog>
    );
  }
  return (
    <Dialog title={from ? "Withdraw from a retired wallet" : "Withdraw"} onClose={onClose}>
      <Form className="review" action="Review" back={["Cancel", onClose]} onSubmit={makePlan}>
        {!from && state.reserves.reserve?.state === "open" && (
          <p className="muted">
            This takes the wallet's money, and today's draw if the amount needs it. For more, use the Reserve card.
          </p>
        )}
        <Choice label="Money" value={chosen} options={options} onChange={choose} />
        <Field label="To address" value={to} onChange={setTo} />
        <div className="row end">
          <Field label="Amount" value={amount} onChange={setAmount} />
          <button type="button" onClick={() => setAmount("all")}>
            All of it
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
