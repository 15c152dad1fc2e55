import type { ReactElement } from "react";
import { ask } from "../../shared/bridge.ts";
import { MoneyBadge, moment } from "../../shared/parts.tsx";
import { useSnapshot } from "../../shared/snapshot.ts";

/** Follows every amount, so that test money is never taken for real. */
export function OnNetwork({ network }: { network: string }): ReactElement {
  const known = useSnapshot(({ state }) => state?.catalog.find(({ id }) => id === network));
  return (
    <>
      on {known?.name ?? network} {known && <MoneyBadge test={known.test} />}
    </>
  );
}

/** A transfer's time, which opens its transaction in the explorer if that is known. */
export function TransferTime(props: { ts: number; network: string; txHash: string | null }): ReactElement {
  const { ts, network, txHash } = props;
  if (!txHash) return <span className="muted">{moment(ts)}</span>;
  return (
    <button type="button" className="link" onClick={() => ask("openLink", { kind: "tx", network, value: txHash })}>
      {moment(ts)} ↗
    </button>
  );
}
