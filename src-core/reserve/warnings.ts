import type { ReserveWarning } from "../ipc/reserve-methods.ts";
import { formatToken } from "../money/usd.ts";
import { allowanceOf, brakeOf, dayOf, type Reserve } from "../payment/reserve.ts";
import { RESERVE_WARNING_DAYS, SECOND } from "../system/limits.ts";
import { stepsHome } from "./brake.ts";
import { show } from "./checks.ts";
import type { ReserveDeps } from "./deps.ts";
import { isTakenToday } from "./drawing.ts";
import type { Keeper } from "./keeper.ts";
import { isLeft } from "./leaving.ts";

/** Days that have a signed draw, today included. */
export function daysLeft({ clock }: ReserveDeps, { firstDay, days }: Reserve, { reading }: Keeper): number {
  const today = dayOf(reading?.seconds ?? clock.now() / SECOND);
  return Math.min(days, Math.max(0, firstDay + days - today));
}

/** Its draws pay a wallet that the owner has left, or whose key may have leaked. */
export function isExposed({ ledger }: ReserveDeps, reserve: Reserve): boolean {
  return isLeft(ledger, reserve) || ledger.hasUnseenOutflow();
}

/** Whether sending it home would do anything. It closes an open reserve, even one that the brake cannot empty. */
export function canGoHome(reserve: Reserve, { reading }: Keeper): boolean {
  if (reserve.home === null) return false;
  return reserve.state !== "emptied" || !reading || stepsHome(brakeOf(reserve), reading).length > 0;
}

/** What the owner should know of one reserve. None of them asks for the phrase on a machine that may be watched. */
export function warningsOf(deps: ReserveDeps, keeper: Keeper): ReserveWarning[] {
  const { reserve, reading, relayProblem, problem, isEmpty, token } = keeper;
  if (!reserve) return [];
  const warnings: ReserveWarning[] = [];
  const warn = (code: ReserveWarning["code"], message: string): void => void warnings.push({ code, message });
  const holds = reading ? formatToken(reading.balance, token) : "money";
  const elsewhere = "open its phrase in a wallet app on another device, and move the money";
  const wayOut = reserve.home && reserve.state === "open" ? "Send it home" : `To empty it, ${elsewhere}`;

  if (reserve.state === "emptied") {
    if (!reading || isEmpty) return warnings;
    const hasSteps = canGoHome(reserve, keeper);
    const isSpent = reserve.home && !hasSteps ? " The brake can move no more of it." : "";
    warn(
      "reserve_revived",
      `The past reserve ${show(token.network, reserve.address)} holds ${holds}, which its old draws can take. Delete that address wherever it is saved.${isSpent} ${hasSteps ? `Send it home, or else ${elsewhere}` : wayOut}.`,
    );
    return warnings;
  }
  if (isExposed(deps, reserve) && !isEmpty)
    warn(
      "reserve_exposed",
      `The reserve holds ${holds}, and whoever has the key of ${show(token.network, reserve.wallet)} can take ${formatToken(allowanceOf(reserve), token)} of it each day. Whoever has its phrase can take it all. ${reserve.state === "open" ? `${wayOut}.` : "It is on its way home."}`,
    );
  if (problem) warn("reserve_unreadable", `The reserve cannot be read. ${problem}`);
  else if (relayProblem)
    warn(
      "reserve_unavailable",
      `No relayer is moving the reserve's money. ${relayProblem} The wallet's own is still spent.`,
    );
  if (reserve.state !== "open") return warnings;
  if (!relayProblem && !deps.hasRelayer(token.network))
    warn("reserve_no_relayer", "No relayer has been picked, so nothing can be drawn from the reserve. Pick one.");

  const left = daysLeft(deps, reserve, keeper);
  const remedy = deps.ledger.reserves.hadAlarm(reserve) ? `${wayOut}.` : "Renew them with the phrase.";
  const movable = BigInt(left - Number(reading !== null && isTakenToday(reading) && left > 0)) * allowanceOf(reserve);
  if (left <= RESERVE_WARNING_DAYS)
    warn(
      "reserve_running_out",
      `The reserve's draws ${left > 0 ? `run out in ${left} day${left > 1 ? "s" : ""}` : "have run out"}. ${remedy}`,
    );
  if (reserve.home === null && reading && reading.balance > movable)
    warn(
      "reserve_exceeds_draws",
      `The reserve holds ${holds}, and its draws can move only ${formatToken(movable, token)}. It has no home address, so the rest is lost if the phrase is.`,
    );
  return warnings;
}
