import { MAX_CHART_DAYS } from "../../../src-core/system/limits.ts";

/** Days here are the owner's own, from midnight to midnight, and so are not all 24 hours long. */

export const PERIODS = {
  "": "All time",
  today: "Today",
  yesterday: "Yesterday",
  week: "Last 7 days",
  thirty: "Last 30 days",
  month: "This month",
  lastMonth: "Last month",
  custom: "Choose dates…",
};
export type Period = keyof typeof PERIODS;

export interface Span {
  sinceTs?: number;
  untilTs?: number;
}

const USUAL_CHART_DAYS = 30;

/** The start of the day that is `days` after the one in which `ts` lies. */
export function midnight(ts: number, days = 0): number {
  const date = new Date(ts);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days).getTime();
}

/** A year that is still being typed is no filter. */
function typed(date: string, days: number): number | undefined {
  const [year = 0, month = 1, day = 1] = date.split("-").map(Number);
  return year < 2000 ? undefined : new Date(year, month - 1, day + days).getTime();
}

export function spanOf(period: Period, from: string, to: string, today: number): Span {
  const date = new Date(today);
  const first = (months: number): number => new Date(date.getFullYear(), date.getMonth() + months).getTime();
  const tomorrow = midnight(today, 1);
  const [sinceTs, untilTs] = {
    "": [],
    today: [today, tomorrow],
    yesterday: [midnight(today, -1), today],
    week: [midnight(today, -6), tomorrow],
    thirty: [midnight(today, -29), tomorrow],
    month: [first(0), first(1)],
    lastMonth: [first(-1), first(0)],
    custom: [typed(from, 0), typed(to, 1)],
  }[period];
  return { sinceTs, untilTs };
}

/** The edges of the chart's days: all of a span that is short enough, or else its end. */
export function chartMidnights({ sinceTs = -Infinity, untilTs = Infinity }: Span, today: number): number[] {
  const end = Math.min(untilTs, midnight(today, 1));
  const days = sinceTs >= midnight(end, -MAX_CHART_DAYS) ? MAX_CHART_DAYS : USUAL_CHART_DAYS;
  return Array.from({ length: days + 1 }, (_, index) => midnight(end, index - days)).filter((ts) => ts >= sinceTs);
}
