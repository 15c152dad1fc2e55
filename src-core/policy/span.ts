import { DAY, HOUR, MINUTE, SECOND } from "../system/limits.ts";

const UNITS = [
  ["w", "week", 7 * DAY],
  ["d", "day", DAY],
  ["h", "hour", HOUR],
  ["m", "minute", MINUTE],
  ["s", "second", SECOND],
] as const;

/** "90s", "5 min", "24h", "7 days". A bare number has no one reading, so it is not a span. */
export function parseSpan(text: string): number | undefined {
  const [, count, word] = /^(\d{1,9})\s*([a-z]+)$/i.exec(text.trim()) ?? [];
  const name = word?.toLowerCase().replace(/(?<=...)s$/, "");
  const unit = UNITS.find(([letter, long]) => name === letter || name === long || name === long.slice(0, 3));
  // "1M" may mean a month.
  return unit && word !== "M" && Number(count) > 0 ? Number(count) * unit[2] : undefined;
}

export function formatSpan(ms: number): string {
  const [letter, , size] = UNITS.slice(1).find(([, , unit]) => ms % unit === 0) ?? UNITS[4];
  return `${Math.ceil(ms / size)}${letter}`;
}
