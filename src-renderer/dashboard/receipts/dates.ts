import { DAY, MAX_CHART_DAYS } from "../../../src-core/system/limits.ts";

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

/** Whole days: from one midnight to another. */
export type Days = Required<Span>;

const USUAL_CHART_DAYS = 30;
export const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const FULL_DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });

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

/** The start of the month that is `months` after the one in which `ts` lies. */
function firstOfMonth(ts: number, months = 0): number {
  const date = new Date(ts);
  return new Date(date.getFullYear(), date.getMonth() + months).getTime();
}

export function namedSpan(period: Exclude<Period, "" | "custom">, today: number): Days {
  const lastDays = (days: number): Days => ({ sinceTs: midnight(today, 1 - days), untilTs: midnight(today, 1) });
  return {
    today: lastDays(1),
    yesterday: { sinceTs: midnight(today, -1), untilTs: today },
    week: lastDays(7),
    thirty: lastDays(30),
    month: { sinceTs: firstOfMonth(today), untilTs: firstOfMonth(today, 1) },
    lastMonth: { sinceTs: firstOfMonth(today, -1), untilTs: firstOfMonth(today) },
  }[period];
}

export function spanOf(period: Period, from: string, to: string, today: number): Span {
  if (period === "custom") return { sinceTs: typed(from, 0), untilTs: typed(to, 1) };
  return period === "" ? {} : namedSpan(period, today);
}

/**
 * What a period is compared with: the month before a calendar month, and otherwise as many days just before it.
 * Only the days up to today count, so that half a month is not set against a whole one.
 */
export function periodBefore({ sinceTs, untilTs = Infinity }: Span, today: number): Days | undefined {
  const end = Math.min(untilTs, midnight(today, 1));
  if (sinceTs === undefined || end <= sinceTs) return undefined;
  const days = Math.round((end - sinceTs) / DAY);
  if (sinceTs !== firstOfMonth(sinceTs) || untilTs !== firstOfMonth(sinceTs, 1))
    return { sinceTs: midnight(sinceTs, -days), untilTs: sinceTs };
  const first = firstOfMonth(sinceTs, -1);
  return { sinceTs: first, untilTs: end === untilTs ? sinceTs : Math.min(sinceTs, midnight(first, days)) };
}

/** Against less than a week, one busy day or a weekend makes any percentage. */
export function suitsPercent({ sinceTs, untilTs }: Days): boolean {
  return Math.round((untilTs - sinceTs) / DAY) >= 7;
}

/** As a date field holds it. */
export function dateText(ts: number): string {
  return new Date(ts).toLocaleDateString("sv");
}

export function shortDates({ sinceTs, untilTs }: Days): string {
  return DATE.formatRange(sinceTs, untilTs - 1);
}

export function datesOf({ sinceTs, untilTs }: Span): string {
  if (sinceTs === undefined) return untilTs === undefined ? "all time" : `up to ${FULL_DATE.format(untilTs - 1)}`;
  if (untilTs === undefined) return `since ${FULL_DATE.format(sinceTs)}`;
  return untilTs > sinceTs ? FULL_DATE.formatRange(sinceTs, untilTs - 1) : "the dates are the wrong way round";
}

/** The edges of the chart's days: all of a span that is short enough, or else its end. */
export function chartMidnights({ sinceTs = -Infinity, untilTs = Infinity }: Span, today: number): number[] {
  const end = Math.min(untilTs, midnight(today, 1));
  const days = sinceTs >= midnight(end, -MAX_CHART_DAYS) ? MAX_CHART_DAYS : USUAL_CHART_DAYS;
  return Array.from({ length: days + 1 }, (_, index) => midnight(end, index - days)).filter((ts) => ts >= sinceTs);
}
