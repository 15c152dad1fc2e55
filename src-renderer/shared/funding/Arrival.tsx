import { type ReactElement, useState } from "react";
import type { DepositTarget } from "../../../src-core/ipc/deposit.ts";
import { dollars } from "../../../src-core/ipc/display.ts";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import type { Tone } from "../parts.tsx";
import { useFreshBalances } from "./use-fresh-balances.ts";

function holds(
  { status: { balances }, reserves: { reserve } }: OwnerState,
  { network, symbol }: Pick<DepositTarget, "network" | "symbol">,
): string | null {
  const own = balances.find((one) => one.network === network && one.symbol === symbol);
  if (reserve?.network === network && reserve.balanceUsd)
    return `The reserve holds ${dollars(reserve.balanceUsd)}, and the wallet ${dollars(own?.balanceUsd ?? 0)}.`;
  if (!own || !Number(own.balance)) return null;
  return `The wallet holds ${own.balanceUsd === null ? `${own.balance} ${symbol}` : dollars(own.balanceUsd)} there.`;
}

/** Waits for a deposit, and announces it. It may come on another enabled network than the owner was told to use. */
export function Arrival({ state, target }: { state: OwnerState; target: DepositTarget }): ReactElement {
  const { status, deposits } = state;
  useFreshBalances();
  const [earlier] = useState(() => new Set(deposits.map(({ id }) => id)));
  const arrived = deposits.find(({ id }) => !earlier.has(id));

  function news(): [Tone, headline: string, detail: string | null] {
    if (arrived) {
      const { amount, symbol, networkName, test } = arrived;
      return [
        "good",
        `${amount} ${symbol}${test ? " of test money" : ""} has arrived on ${networkName}.`,
        holds(state, arrived),
      ];
    }
    if (status.networks.find(({ id }) => id === target.network)?.readable === false)
      return ["warn", `${target.networkName} cannot be read just now.`, "What you send will show once it can."];
    return [
      "plain",
      `Waiting for a deposit on ${target.networkName}…`,
      holds(state, target) ?? "You need not keep this open.",
    ];
  }

  const [tone, headline, detail] = news();
  return (
    <p className={`notice arrival ${tone}`} role="status">
      <span className="mark" aria-hidden="true">
        {arrived && "✓"}
      </span>
      <span>
        <strong>{headline}</strong> {detail}
      </span>
    </p>
  );
}
