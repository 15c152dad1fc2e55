import { clockTime } from "./owner-words.ts";
import type { ReceiptStatus, Setback } from "./receipt-methods.ts";
import type { ReserveView } from "./reserve-methods.ts";
import type { StatusView } from "./views.ts";

/** Turning values into text for people, the same in the tray and on the command line. */

/** It takes milliseconds to make, which a command that shows no amount should not pay. */
let dollarFormat: Intl.NumberFormat | undefined;

export function dollars(usd: number): string {
  dollarFormat ??= new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });
  return dollarFormat.format(usd);
}

/** What counts against a budget, for showing only. */
export function usedUsd({ spentUsd, heldUsd }: { spentUsd: number; heldUsd: number }): number {
  return spentUsd + heldUsd;
}

type Holdings = Pick<StatusView, "balances" | "test">;
type InReserve = Pick<ReserveView, "test" | "balanceUsd"> | null;

/**
 * What the wallet holds of the kind of money in use, with its reserve if that is given. `usd` is null if nothing could
 * be read, and `isWhole` says that all could.
 */
export function balanceOf({ balances, test }: Holdings, reserve?: InReserve): { usd: number | null; isWhole: boolean } {
  const own = balances
    .filter((one) => one.test === test)
    .map(({ balance, balanceUsd }) => balanceUsd ?? (balance === "0" ? 0 : null));
  if (reserve?.test === test) own.push(reserve.balanceUsd);
  const known = own.filter((usd) => usd !== null);
  return { usd: known.length > 0 ? known.reduce((sum, usd) => sum + usd) : null, isWhole: known.length === own.length };
}

/** What the wallet holds, and can still draw today. Undefined with no reserve, or while a balance is unknown. */
export function todaysMoney(status: Holdings): number | undefined {
  const draws = status.balances.flatMap(({ test, drawableUsd }) => (test === status.test ? (drawableUsd ?? []) : []));
  const { usd, isWhole } = balanceOf(status);
  if (draws.length === 0 || usd === null || !isWhole) return undefined;
  return Math.round(draws.reduce((sum, draw) => sum + draw, usd) * 1e6) / 1e6;
}

export function balanceText(status: Holdings, reserve?: InReserve): string {
  const { usd, isWhole } = balanceOf(status, reserve);
  if (usd === null) return "not known yet";
  return `${isWhole ? "" : "at least "}${dollars(usd)}${status.test ? " (test money)" : ""}`;
}

/** For whoever approves: the whole balance, and how much of it could be paid today on these networks, if that is less. */
export function spendableText(status: Holdings, reserve?: InReserve, networkNames?: string[]): string {
  const balances = status.balances.filter(({ networkName }) => networkNames?.includes(networkName) ?? true);
  const there = { balances, test: status.test };
  const available = todaysMoney(there) ?? balanceOf(there).usd;
  const isPart = available !== null && dollars(available) !== dollars(balanceOf(status, reserve).usd ?? 0);
  return `${balanceText(status, reserve)}${isPart ? `, ${dollars(available)} of it available for this` : ""}`;
}

/** The words after today's spending. A policy that cannot be read has no cap to name. */
export function ofCapToday({ day, problems }: Pick<StatusView, "day" | "problems">): string {
  return problems.some(({ code }) => code === "policy_config_invalid") ? "today" : `of ${dollars(day.capUsd)} today`;
}

/** Budgets count by the UTC day. This is when that ends, on the reader's own clock. */
export function budgetDayEnds({ date }: Pick<StatusView, "date">): string {
  return clockTime(new Date(date).setUTCHours(24));
}

/** What a figure for the budget's day leaves unsaid, a line each. */
export function budgetDayNotes(status: Pick<StatusView, "date" | "grantedToday">): string[] {
  const granted = usedUsd(status.grantedToday);
  return [
    ...(granted > 0 ? [`Plus ${dollars(granted)} under grants`] : []),
    `Budget resets at ${budgetDayEnds(status)}`,
  ];
}

/** The words that follow the agent's name. */
export function setbackHeadline(setback: Setback): string {
  return setback.kind === "cap" ? "reached a spending cap" : `paid ${dollars(setback.usd)} and got nothing`;
}

export const STATUS_LABELS: Readonly<Record<ReceiptStatus, string>> = {
  paid: "Paid",
  empty: "Paid, but empty",
  not_delivered: "Not delivered",
  confirming: "Confirming",
  in_doubt: "In doubt",
  not_charged: "Not charged",
  repeat: "Repeat, no charge",
  in_progress: "In progress",
  waiting: "Waiting for you",
  approved: "You approved",
  denied: "You denied",
  expired: "Request ended",
  stopped: "Stopped by policy",
  guarded: "Stopped as risky",
  failed: "Failed",
  quote: "Price check",
  free: "Free",
};

/** How one call ended, for a payment's timeline. */
export const OUTCOME_LABELS: Readonly<Record<string, string>> = {
  paid_delivered: "Delivered",
  paid_not_delivered: "Not delivered",
  payment_rejected: "Payment rejected",
  unknown_settlement: "No answer",
  payment_in_progress: "Told to come back",
  approval_pending: "Asked you",
  approval_queued: "Queued for you",
  approval_denied: "The agent was told of your denial",
  approval_timeout: "Not answered",
  policy_denied: "Stopped by policy",
  guard_blocked: "Stopped by a safety check",
  fetch_error: "Failed",
  dry_run: "Price check",
  free: "Free",
};

/** It is the end of a host name that says whose it is, so a long one loses its beginning. */
export function shortHost(host: string, maxLength: number): string {
  return host.length > maxLength ? `…${host.slice(1 - maxLength)}` : host;
}

/** The wallet's accounts besides its first, each with the networks that it is for. */
export function otherAccounts({ wallet, networks }: StatusView): [address: string, networks: string][] {
  const others = networks.filter(({ address }) => address !== null && address !== wallet?.address);
  return [...Map.groupBy(others, ({ address }) => address as string)].map(([address, on]) => [
    address,
    on.map(({ name }) => name).join(" and "),
  ]);
}
