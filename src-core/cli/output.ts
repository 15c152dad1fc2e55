import { createInterface } from "node:readline/promises";
import { neutralise } from "../ipc/display.ts";

export interface JsonOption {
  json?: boolean;
}

/** What a script can tell from the exit status. */
export const EXIT = { failed: 1, usage: 2, refused: 3, waiting: 4, maybeCharged: 5 } as const;

/** Whatever a merchant or agent wrote, it cannot send the terminal an escape sequence. */
export function say(...lines: string[]): void {
  for (const line of lines.flatMap((text) => text.split("\n"))) console.log(neutralise(line));
}

export function warn(text: string): void {
  for (const line of text.split("\n")) console.error(neutralise(line));
}

export function toJson(value: unknown, indent?: number): string {
  // JSON leaves these as they are, and a terminal would act on them.
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u200e\u200f\u202a-\u202e\u2066-\u2069]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function print<T>(value: T, { json }: JsonOption, forPeople: (value: T) => string[]): void {
  if (json) console.log(toJson(value, 2));
  else say(...forPeople(value));
}

/** Columns of amounts are aligned right. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(neutralise));
  const columns = (cells[0] ?? []).map((_, index) => ({
    width: Math.max(...cells.map((row) => row[index]?.length ?? 0)),
    amounts: cells.length > 1 && cells.slice(1).every((row) => /^(\$[\d,.]+|\d+|)$/.test(row[index] ?? "")),
  }));
  return cells.map((row) =>
    columns
      .map(({ width, amounts }, index) => (row[index] ?? "")[amounts ? "padStart" : "padEnd"](width))
      .join("  ")
      .trimEnd(),
  );
}

export function time(ts: number): string {
  return new Date(ts).toLocaleString("sv-SE");
}

/** False where there is nobody to ask. */
export async function confirm(question: string): Promise<boolean> {
  const lines = createInterface({ input: process.stdin });
  process.stderr.write(`${question} [y/N] `);
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value?.trim() ?? "");
}

/** One line on a terminal that is written over as work goes on. A pipe or a file gets nothing. */
export function progressLine(): { show(text: string): void; clear(): void } {
  let shownAt = -Infinity;
  const draw = (text: string): void => void (process.stderr.isTTY && process.stderr.write(`\r\x1b[K${text}`));
  return {
    show(text) {
      if (performance.now() - shownAt < 80) return;
      shownAt = performance.now();
      draw(text);
    },
    clear: () => draw(""),
  };
}
