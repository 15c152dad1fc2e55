import { nestsWithin } from "../../invoice/decode.ts";
import { parseLine } from "../../ipc/lines.ts";
import { MAX_MCP_DEPTH } from "../../system/limits.ts";

/** TypeScript's library does not have these yet. */
const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): value is { rawJSON: string };
};

/** Too many digits for a double, or too great an exponent. */
const MAY_ROUND = /[\d.]{16}|\d[eE][+-]?\d{3}/;

function keepDigits(_: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  return typeof value === "number" && MAY_ROUND.test(source) && String(value) !== source ? rawJSON(source) : value;
}

/** Parses a message so that `JSON.stringify` gives the same numbers back. Rounded, an id would name something else. */
export function parseExact(text: string, parse = parseLine): unknown {
  const value = parse(text);
  const mayDiffer = value !== undefined && MAY_ROUND.test(text) && nestsWithin(value, MAX_MCP_DEPTH);
  return mayDiffer ? JSON.parse(text, keepDigits) : value;
}

/** The digits of a number that `parseExact` kept as written. Any other value is returned as it is. */
export function digitsOr(value: unknown): unknown {
  return isRawJSON(value) ? value.rawJSON : value;
}
