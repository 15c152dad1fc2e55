import { neutralise, toJson } from "../system/inert.ts";

export interface JsonOption {
  json?: boolean;
}

/** What a script can tell from the exit status. */
export const EXIT = { failed: 1, usage: 2, refused: 3, waiting: 4, maybeCharged: 5 } as const;

/** Each argument is one line, so whatever a merchant or agent wrote cannot begin another, or send an escape sequence. */
export function say(...lines: string[]): void {
  for (const line of lines) console.log(neutralise(line));
}

/** An error may run to several lines. All but the first are indented, so that none can pass for a message of its own. */
export function warn(text: string): void {
  console.error(text.split("\n").map(neutralise).join("\n  "));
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

/** A label and its value. */
export type Field = [label: string, value: string | false | 0 | null | undefined];

/** A table of the fields that have a value. */
export function fieldTable(fields: Field[]): string[] {
  return table(fields.flatMap(([label, value]) => (value ? [[label, value]] : [])));
}

export function time(ts: number): string {
  return new Date(ts).toLocaleString("sv-SE");
}

/** False where there is nobody to ask. */
export async function confirm(question: string): Promise<boolean> {
  const { createInterface } = await import("node:readline/promises");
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
