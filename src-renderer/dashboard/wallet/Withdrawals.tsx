import { type ReactElement, useEffect, useState } from "react";
import { explainFailure } from "../../../src-core/ipc/owner-words.ts";
import type { RetiredWalletView, WithdrawalsView } from "../../../src-core/ipc/withdrawal-methods.ts";
import { HOUR, POLL_BUSY_MS } from "../../../src-core/system/limits.ts";
import { ask } from "../../shared/bridge.ts";
import { Explanation } from "../../shared/Explanation.tsx";
import { Badge, Card, CopyButton, moment, Notice, type Tone } from "../../shared/parts.tsx";
import { RelayerPicker } from "../../shared/RelayerPicker.tsx";
import { OnNetwork } from "./parts.tsx";

const STATES: Record<RetiredWalletView["state"], { tone: Tone; name: string }> = {
  moving: { tone: "info", name: "Being emptied" },
  waiting: { tone: "warn", name: "Still holds money" },
  empty: { tone: "plain", name: "Emptied" },
};

/** Read again whenever `version` changes, and now and then too, since what holds a withdrawal up writes no record. */
export function useWithdrawals(version: string): WithdrawalsView {
  const [view, setView] = useState<WithdrawalsView>({ withdrawals: [], retired: [] });
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new version is the reason to read again
  useEffect(() => {
    const read = (): void => void ask("withdrawals").then(setView, () => {});
    read();
    const timer = setInterval(read, POLL_BUSY_MS);
    return () => clearInterval(timer);
  }, [version]);
  return view;
}

/** What needs the owner, for the top of the page. */
export function Unfinished({ withdrawals, retired }: WithdrawalsView): ReactElement {
  const open = withdrawals.filter(({ state }) => state === "reserved" || state === "sent");
  const failed = withdrawals[0]?.state === "failed" && withdrawals[0].cause === "owner" ? withdrawals[0] : undefined;
  return (
    <>
      {open.map(({ id, amount, network, to, problem, relayOn }) => (
        <Notice key={id} tone={problem ? "warn" : "info"}>
          {amount} <OnNetwork network={network} /> is on its way to <span className="mono">{to}</span>.{" "}
          {problem && <Explanation {...explainFailure(problem)} />}
          {relayOn && <RelayerPicker network={relayOn} />}
        </Notice>
      ))}
      {failed && Date.now() - failed.ts < HOUR && (
        <Notice tone="bad">
          {failed.amount} <OnNetwork network={failed.network} /> was not withdrawn.{" "}
          {failed.problem && <Explanation {...explainFailure(failed.problem)} />}
        </Notice>
      )}
      {retired
        .filter(({ waitsFor }) => waitsFor.length > 0)
        .map(({ address, waitsFor, relayOn }) => (
          <Notice key={address} tone="warn" actions={<CopyButton text={address}>Copy the old address</CopyButton>}>
            <strong>The old wallet still holds money.</strong> {waitsFor.join(" ")}
            {relayOn && <RelayerPicker network={relayOn} />}
          </Notice>
        ))}
    </>
  );
}

export function RetiredWallets(props: { retired: RetiredWalletView[]; onWithdraw(from: string): void }): ReactElement {
  return (
    <Card title="Retired wallets" hint="These never pay again. Money that reaches one later can still be withdrawn.">
      <ul className="list moves">
        {props.retired.map(({ address, ts, keyFile, state }) => (
          <li key={address}>
            <div className="grow">
              <span className="mono">{address}</span> <Badge tone={STATES[state].tone}>{STATES[state].name}</Badge>
              <div className="muted">
                Retired {moment(ts)}. Its key is in {keyFile ?? "the keychain"}.
              </div>
            </div>
            <button type="button" onClick={() => props.onWithdraw(address)}>
              Withdraw from it…
            </button>
          </li>
        ))}
      </ul>
    </Card>
  );
}
