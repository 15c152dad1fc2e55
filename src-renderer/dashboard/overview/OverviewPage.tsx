import type { ReactElement } from "react";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { Failure } from "../../shared/parts.tsx";
import { Banners, UsedUpLimit } from "../Banners.tsx";
import { useToday } from "../receipts/filters.tsx";
import { Waiting, WentWrong } from "./Attention.tsx";
import { Balance } from "./Balance.tsx";
import { ByDay } from "./ByDay.tsx";
import { Month, Today } from "./Spent.tsx";
import { useSpending } from "./use-spending.ts";
import "./overview.css";

/** It shows the kind of money that is in use. Test and real money are never added together. */
export function OverviewPage({ state }: { state: OwnerState }): ReactElement {
  const today = useToday();
  const { value: spending, error } = useSpending(state, today);
  return (
    <>
      <div className="headline">
        <Balance state={state} />
        <Today spending={spending} />
        <Month spending={spending} />
      </div>
      <Failure error={error} />
      <UsedUpLimit state={state} />
      <Banners state={state} />
      <div className="overview">
        <ByDay spending={spending} />
        <div className="attention">
          <Waiting />
          <WentWrong state={state} today={today} isDue={spending !== undefined} />
        </div>
      </div>
    </>
  );
}
