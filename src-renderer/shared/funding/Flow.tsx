import { type ReactElement, useEffect, useState } from "react";
import { depositTargets, KEY_MAY_HAVE_LEAKED } from "../../../src-core/ipc/deposit.ts";
import type { FoundMoney } from "../../../src-core/ipc/funding-methods.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { ask } from "../bridge.ts";
import { Choice, Notice } from "../parts.tsx";
import { Offer } from "../reserve/Offer.tsx";
import { Arrival } from "./Arrival.tsx";
import { Destination } from "./Destination.tsx";
import { Missing } from "./Missing.tsx";
import { Steps } from "./Steps.tsx";
import "./funding.css";

/** Another dialog that the flow leads to. */
export type Detour = "real money" | { reserveOn: string } | FoundMoney;

const COMPARE = (
  <>
    <strong>Compare the two:</strong> this address, and the one beside your phrase. If they differ, send nothing.
  </>
);
const UNGUARDED = "Money in the wallet can all be spent today, and a thief with its key can take all of it.";

interface Props {
  state: OwnerState;
  /** The network to start on, in place of the first with real money. */
  network?: string;
  onDetour(detour: Detour): void;
}

/** The theft alarm rings, and not only for a retired wallet. */
function useKeyAtRisk({ status, records }: OwnerState): boolean {
  const isRinging = status.problems.some(({ code }) => code === "unexplained_outflow");
  const [isAboutRetired, setAboutRetired] = useState<boolean>();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new record may be a loss from the present wallet
  useEffect(() => {
    if (!isRinging) return setAboutRetired(undefined);
    ask("withdrawals").then(
      (view) => setAboutRetired(view.isAlarmAboutRetired),
      () => {},
    );
  }, [isRinging, records]);
  return isRinging && !isAboutRetired;
}

export function Flow({ state, network, onDetour }: Props): ReactElement {
  const targets = depositTargets(state);
  const [chosen, choose] = useState(network);
  const target = targets.find((one) => one.network === chosen) ?? targets[0];
  const alike = targets.filter(({ test }) => test === target?.test);
  const isAtRisk = useKeyAtRisk(state);
  const { reserve, address: reserveAddress, networks } = state.reserves;
  const [prefersWallet, preferWallet] = useState(false);
  const hasReserve = reserveAddress !== null && reserve?.network === target?.network;
  const toReserve = hasReserve && !prefersWallet;
  return (
    <div className="stack add-money">
      {isAtRisk ? (
        <Notice tone="bad">{KEY_MAY_HAVE_LEAKED} Under Wallet, see what to do or say that it was you.</Notice>
      ) : target ? (
        <>
          {state.status.test && (
            <Notice tone="info" remedy={["Use real money…", () => onDetour("real money")]}>
              Have real USDC, at an exchange or in a wallet app?
            </Notice>
          )}
          {alike.length > 1 && (
            <Choice
              label="Network"
              value={target.network}
              options={alike.map((one) => [one.network, one.networkName])}
              onChange={choose}
            />
          )}
          {hasReserve && (
            <div className="sources">
              <button type="button" aria-pressed={toReserve} onClick={() => preferWallet(false)}>
                To the reserve
              </button>
              <button type="button" aria-pressed={!toReserve} onClick={() => preferWallet(true)}>
                Straight to the wallet
              </button>
            </div>
          )}
          <Destination target={toReserve ? { ...target, address: reserveAddress } : target} />
          {hasReserve && <p>{toReserve ? COMPARE : UNGUARDED}</p>}
          <Arrival state={state} target={target} />
        </>
      ) : (
        <Notice tone="warn">The policy enables no network that this wallet can use. Add one under Policy.</Notice>
      )}
      <Missing onWithdraw={onDetour} />
      {!isAtRisk && target && (
        <>
          <Steps target={target} />
          {!reserve && networks.includes(target.network) && (
            <Offer onMake={() => onDetour({ reserveOn: target.network })} />
          )}
        </>
      )}
    </div>
  );
}
