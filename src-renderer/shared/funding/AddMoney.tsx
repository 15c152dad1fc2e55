import type { ReactElement } from "react";
import { create } from "zustand";
import type { OwnerState } from "../../../src-core/ipc/owner-methods.ts";
import { Dialog, Foot } from "../parts.tsx";
import { DetourDialog } from "./DetourDialog.tsx";
import { type Detour, Flow } from "./Flow.tsx";

/** The dialog outlives its button, since a banner about too little money ends just as the deposit is to be announced. */
const useOpen = create<{ isOpen: boolean; network?: string; detour?: Detour }>(() => ({ isOpen: false }));

const close = (): void => useOpen.setState({ isOpen: false }, true);

export function openAddMoney(network?: string, detour?: Detour): void {
  useOpen.setState({ isOpen: true, network, detour }, true);
}

export function AddMoneyButton({ network, primary }: { network?: string; primary?: boolean }): ReactElement {
  return (
    <button type="button" className={primary ? "primary" : undefined} onClick={() => openAddMoney(network)}>
      Add money
    </button>
  );
}

/** A window has one, for all of its buttons. */
export function AddMoneyDialog({ state }: { state: OwnerState }): ReactElement | null {
  const { isOpen, network, detour } = useOpen();
  if (!isOpen) return null;
  if (detour) {
    const isReserve = typeof detour === "object" && "reserveOn" in detour;
    const back = (): void => openAddMoney(isReserve ? detour.reserveOn : undefined);
    return <DetourDialog state={state} detour={detour} onClose={isReserve || detour === "real money" ? back : close} />;
  }
  return (
    <Dialog title="Add money" onClose={close}>
      <Flow state={state} network={network} onDetour={(next) => useOpen.setState({ detour: next })} />
      <Foot back={["Close", close]} />
    </Dialog>
  );
}
