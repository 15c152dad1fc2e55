import type { RetiredWalletView, WithdrawalsView, WithdrawalView } from "../../ipc/withdrawal-methods.ts";
import { unseenOutflows } from "../../ledger/outflows.ts";
import type { ReplacementRecord, WithdrawalRecord } from "../../ledger/record.ts";
import { networkOf } from "../../money/catalog.ts";
import { formatToken } from "../../money/usd.ts";
import type { Replacement, Withdrawal } from "../../payment/withdrawal.ts";
import { obstacleOf } from "../../rails/obstacle.ts";
import { railOf } from "../../rails/rails.ts";
import { inert } from "../../system/inert.ts";
import { MAX_LISTED_WITHDRAWALS } from "../../system/limits.ts";
import type { Core } from "../core.ts";

export function withdrawalView({ moving }: Core, withdrawal: Withdrawal): WithdrawalView {
  const { id, createdAt, state, cause, network, from, to, amountAtomic, finding, failure } = withdrawal;
  const { showAddress } = railOf(network);
  return {
    id,
    ts: createdAt,
    state,
    cause,
    network,
    networkName: networkOf(network).name,
    amount: formatToken(BigInt(amountAtomic), withdrawal),
    from: showAddress(from),
    to: showAddress(to),
    txHash: finding?.txHash ?? null,
    problem: inert(failure ?? moving.withdrawing.blockerOf(id)),
    relayOn: moving.withdrawing.relayOn(id),
  };
}

function retiredView({ moving, wallet }: Core, replacement: Replacement): RetiredWalletView {
  const standings = replacement.emptiedAt === null ? moving.emptying.standings(replacement.retired) : [];
  const { problem, relayOn } = obstacleOf(standings.flatMap((standing) => (Array.isArray(standing) ? standing : [])));
  const waitsFor = problem ? [problem] : [];
  const isWaiting = waitsFor.length > 0 && !standings.includes("moving");
  return {
    ...wallet.describeRetired(replacement),
    ts: replacement.at,
    state: replacement.emptiedAt !== null ? "empty" : isWaiting ? "waiting" : "moving",
    waitsFor: inert(waitsFor),
    relayOn,
  };
}

export function isAlarmAboutRetired({ ledger, wallet }: Core): boolean {
  const unseen = unseenOutflows(ledger, MAX_LISTED_WITHDRAWALS);
  return unseen.length > 0 && unseen.every(({ from }) => ledger.withdrawals.replacementOf(wallet.walletOf(from)));
}

export function withdrawalsView(core: Core): WithdrawalsView {
  const { withdrawals } = core.ledger;
  return {
    isAlarmAboutRetired: isAlarmAboutRetired(core),
    withdrawals: withdrawals
      .all()
      .slice(-MAX_LISTED_WITHDRAWALS)
      .map((withdrawal) => withdrawalView(core, withdrawal))
      .reverse(),
    retired: withdrawals
      .replacements()
      .map((replacement) => retiredView(core, replacement))
      .reverse(),
  };
}

/** These records as the audit stream shows them: as acts of the owner's. */
export function ownerActionOf(record: WithdrawalRecord | ReplacementRecord): { action: string; detail: string } {
  if (record.kind === "replacement") {
    const { retired, successor, emptiedAt } = record.replacement;
    return { action: emptiedAt === null ? "replace_wallet" : "wallet_emptied", detail: `${retired} to ${successor}` };
  }
  const { state, amountAtomic, network, to } = record.withdrawal;
  const amount = formatToken(BigInt(amountAtomic), record.withdrawal);
  return { action: `withdrawal_${state}`, detail: `${amount} on ${networkOf(network).name} to ${to}` };
}
