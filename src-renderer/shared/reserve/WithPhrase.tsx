import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { ReserveView, ReserveWithdrawalPlan } from "../../../src-core/ipc/reserve-methods.ts";
import { AddressFact, Review } from "../../dashboard/wallet/Review.tsx";
import { ask } from "../bridge.ts";
import { BASE } from "../funding/DetourDialog.tsx";
import { showUsd } from "../limits-form.tsx";
import { PassphraseField } from "../Passphrase.tsx";
import { Choice, Dialog, Fact, Field, Form, MoneyBadge } from "../parts.tsx";
import { RelayerPicker, usePickedRelayers } from "../RelayerPicker.tsx";
import { NoPhrase, PhraseField } from "./Phrase.tsx";

/** The two things that take the phrase. Neither shows a field for it after a theft alarm. */

interface Props {
  state: OwnerState;
  onClose(): void;
}

const WHO_CAN_READ = "Any program that is watching this computer can read the phrase as you type it.";

function Withdrawing({ state, onClose }: Props): ReactElement {
  const [phrase, setPhrase] = useState("");
  const [to, setTo] = useState("");
  const [amount, setAmount] = useState("");
  const [plan, setPlan] = useState<ReserveWithdrawalPlan>();
  // A new machine has only test money enabled, and must still reach a reserve on Base.
  const { reserve, networks } = state.reserves;
  const offered = state.catalog.filter(({ id }) => id === BASE || networks.includes(id));
  const [network, setNetwork] = useState(reserve?.network ?? BASE);
  const hasRelayer = usePickedRelayers().length > 0;
  if (plan)
    return (
      <Review
        planId={plan.planId}
        warnings={plan.warnings}
        waysOut={!hasRelayer && <RelayerPicker network={network} />}
        needsPassphrase={state.hasPassphrase}
        action={`Withdraw ${plan.amount}`}
        onConfirm={(passphrase) => ask("withdrawFromReserve", { planId: plan.planId, passphrase }).then(onClose)}
        back={["Back", () => setPlan(undefined)]}
      >
        <AddressFact name="Reserve" address={plan.from} />
        <AddressFact name="To" address={plan.to} />
        <Fact name="Amount">
          <strong className="figure">{plan.amount}</strong> on {plan.networkName} <MoneyBadge test={plan.test} />
        </Fact>
      </Review>
    );
  return (
    <Form
      className="review"
      action="Review"
      back={["Cancel", onClose]}
      onSubmit={() => ask("planReserveWithdrawal", { phrase, to, amount, network }).then(setPlan)}
    >
      <p className="muted">{WHO_CAN_READ} If in doubt, open it in a wallet app on another device.</p>
      {!reserve && (
        <Choice
          label="Network"
          value={network}
          options={offered.map(({ id, name }) => [id, name])}
          onChange={setNetwork}
        />
      )}
      <Field label="To address" value={to} onChange={setTo} />
      <div className="row end">
        <Field label="Amount" value={amount} onChange={setAmount} />
        <button type="button" onClick={() => setAmount("all")}>
          All
        </button>
      </div>
      <PhraseField value={phrase} onChange={setPhrase} />
    </Form>
  );
}

export function WithdrawFromReserve({ state, onClose }: Props): ReactElement {
  const { whyNoPhrase } = state.reserves;
  return (
    <Dialog title="Withdraw from a reserve" onClose={onClose}>
      {whyNoPhrase ? <NoPhrase why={whyNoPhrase} onClose={onClose} /> : <Withdrawing state={state} onClose={onClose} />}
    </Dialog>
  );
}

function Renewing({ state, reserve, onClose }: Props & { reserve: ReserveView }): ReactElement {
  const [phrase, setPhrase] = useState("");
  const [allowance, setAllowance] = useState(showUsd(reserve.allowanceUsd));
  const [passphrase, setPassphrase] = useState("");
  return (
    <Form
      className="review"
      action="Renew the draws"
      working="Signing two years of draws…"
      back={["Cancel", onClose]}
      onSubmit={() => ask("renewReserve", { phrase, allowance, passphrase }).then(onClose)}
    >
      <p className="muted">Purser signs a draw for each day of the next two years. {WHO_CAN_READ}</p>
      <div className="explained">
        <Field kind="usd" label="Allowance for each day" value={allowance} onChange={setAllowance} />
        <small className="muted">You can raise it. Lowering it takes a new reserve.</small>
      </div>
      <PhraseField value={phrase} onChange={setPhrase} />
      {state.hasPassphrase && <PassphraseField value={passphrase} onChange={setPassphrase} />}
    </Form>
  );
}

export function RenewReserve(props: Props & { reserve: ReserveView }): ReactElement {
  const { whyNoPhrase } = props.state.reserves;
  return (
    <Dialog title="Renew the reserve" onClose={props.onClose}>
      {whyNoPhrase ? <NoPhrase why={whyNoPhrase} onClose={props.onClose} /> : <Renewing {...props} />}
    </Dialog>
  );
}
