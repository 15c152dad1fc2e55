import type { StatusView } from "./views.ts";

/** Turning values into text for people, the same in the tray and on the command line. */

const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits: 6 });

export function dollars(usd: number): string {
  return DOLLARS.format(usd);
}

/** The words after today's spending. A policy that cannot be read has no cap to name. */
export function ofCapToday({ day, problems }: StatusView): string {
  return problems.some(({ code }) => code === "policy_config_invalid") ? "today" : `of ${dollars(day.capUsd)} today`;
}

export const OUTCOME_LABELS: Readonly<Record<string, string>> = {
  paid_delivered: "Delivered",
  paid_not_delivered: "Not delivered",
  payment_rejected: "Payment rejected",
  unknown_settlement: "No answer",
  payment_in_progress: "Told to come back",
  approval_pending: "Asked you",
  approval_queued: "Queued for you",
  approval_denied: "Denied",
  approval_timeout: "Not answered",
  policy_denied: "Refused",
  guard_blocked: "Blocked by guard",
  fetch_error: "Failed",
  dry_run: "Quote",
  free: "Free",
};

/** It is the end of a host name that says whose it is, so a long one loses its beginning. */
export function shortHost(host: string, maxLength: number): string {
  return host.length > maxLength ? `…${host.slice(1 - maxLength)}` : host;
}
