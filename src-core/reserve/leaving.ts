import type { Ledger } from "../ledger/ledger.ts";
import { unseenOutflows } from "../ledger/outflows.ts";
import type { Reserve } from "../payment/reserve.ts";
import { ownWallet } from "../wallet/own-wallet.ts";
import { show } from "./checks.ts";

/** A reserve's draws pay one wallet for good, so it cannot follow the owner to another. */

/** It goes by the ledger, so it holds however the wallet was changed, and after a crash. */
export function isLeft(ledger: Ledger, { wallet }: Reserve): boolean {
  return (ownWallet(ledger) ?? wallet) !== wallet;
}

/** For the owner, before they replace or switch the wallet. */
export function leavingWarnings({ reserves }: Ledger): string[] {
  const reserve = reserves.open();
  if (!reserve) return [];
  return [
    reserve.home === null
      ? "The reserve has no home address, so it goes on paying the old wallet, and whoever has that key can take an allowance a day. Open its phrase in a wallet app on another device, and move the money."
      : `The reserve pays only this wallet, so it is sent home, to ${show(reserve.token.network, reserve.home)}. The new wallet needs a new reserve.`,
  ];
}

/** Replacing a wallet leaves the alarm ringing while its reserve can still be robbed. Call it once that reserve is empty. */
export function endAlarm(ledger: Ledger, { wallet }: Reserve): void {
  const replacedAt = ledger.withdrawals.replacementOf(wallet)?.at ?? -Infinity;
  // A negative limit is none. What left after the replacement is news to the owner.
  if (unseenOutflows(ledger).every(({ ts }) => ts <= replacedAt)) ledger.markOutflowsSeen();
}
