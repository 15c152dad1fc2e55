import { type ReactElement, useState } from "react";
import type { OwnerState } from "../../src-core/ipc/owner-methods.ts";
import { ask } from "../shared/bridge.ts";
import { AddMoneyButton } from "../shared/funding/AddMoney.tsx";
import { DetourDialog } from "../shared/funding/DetourDialog.tsx";
import { useFreshBalances } from "../shared/funding/use-fresh-balances.ts";
import { NewWallet } from "../shared/NewWallet.tsx";
import { Card, Failure, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { RecoveryCard } from "./RecoveryCard.tsx";
import { Statement } from "./statement/Statement.tsx";
import { Activity, useActivity } from "./wallet/Activity.tsx";
import { Alarm } from "./wallet/Alarm.tsx";
import { Balance } from "./wallet/Balance.tsx";
import { KeyCard } from "./wallet/KeyCard.tsx";
import { ReplaceDialog } from "./wallet/ReplaceDialog.tsx";
import { ReserveCard } from "./wallet/ReserveCard.tsx";
import { TestMoney } from "./wallet/TestMoney.tsx";
import { RetiredWallets, Unfinished, useWithdrawals } from "./wallet/Withdrawals.tsx";
import { WithdrawDialog } from "./wallet/WithdrawDialog.tsx";

function LockedKeychain(): ReactElement {
  const { run, busy, error } = useAction();
  const retry = (
    <button type="button" disabled={busy} onClick={() => run(() => ask("checkWallet"))}>
      Try again
    </button>
  );
  return (
    <>
      <Notice tone="bad" actions={retry}>
        The keychain cannot be read, or does not hold the key, so nothing can be paid. If it is locked, unlock it and
        try again.
      </Notice>
      <Failure error={error} />
    </>
  );
}

export function WalletPage({ state }: { state: OwnerState }): ReactElement {
  const { status, wallet } = state;
  const { reserve } = state.reserves;
  const [dialog, setDialog] = useState<"real money" | "replace" | { from?: string } | null>(null);
  const moved = useWithdrawals(`${state.records} ${dialog === null}`);
  const activity = useActivity(state.records);
  useFreshBalances();
  const [close, replace] = [(): void => setDialog(null), (): void => setDialog("replace")];
  if (!wallet.address || !wallet.source) {
    return (
      <>
        <Card
          title={state.awaitedWallet ? "Purser is waiting for the wallet's key" : "There is no wallet yet"}
          hint="A key that you make or import here stays in this computer's keychain."
        >
          <NewWallet />
        </Card>
        <ReserveCard state={state} />
      </>
    );
  }
  return (
    <>
      {wallet.problem && <LockedKeychain />}
      <Unfinished {...moved} />
      <Alarm status={status} isAboutRetired={moved.isAlarmAboutRetired} onReplace={replace} />
      <Balance status={status} reserve={reserve} address={wallet.address}>
        <AddMoneyButton primary />
        <button type="button" onClick={() => setDialog({})}>
          Withdraw…
        </button>
      </Balance>
      {reserve && <ReserveCard state={state} />}
      {status.test && (
        <Notice tone="info" remedy={["Turn on real money…", () => setDialog("real money")]}>
          Test money is worth nothing. Real merchants take USDC on Base.
        </Notice>
      )}
      <Activity activity={activity} test={status.test} />
      {!status.test && <TestMoney status={status} entries={activity.value?.entries ?? []} />}
      <Statement records={state.records} />
      {!reserve && <ReserveCard state={state} />}
      <RecoveryCard />
      <KeyCard state={state} source={wallet.source} onReplace={replace} />
      {moved.retired.length > 0 && (
        <RetiredWallets retired={moved.retired} onWithdraw={(from) => setDialog({ from })} />
      )}
      {dialog && typeof dialog === "object" && <WithdrawDialog state={state} from={dialog.from} onClose={close} />}
      {dialog === "replace" && <ReplaceDialog state={state} onClose={close} />}
      {dialog === "real money" && <DetourDialog state={state} detour={dialog} onClose={close} />}
    </>
  );
}
