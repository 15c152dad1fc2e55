import { asObject } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { parseRequest } from "../../ipc/lines.ts";
import { UserError } from "../../system/errors.ts";

/** A model may give `body` as an object. By then its numbers have been parsed, by its client and by Purser, and may be rounded. */

/** Every decimal of this many digits comes back from a double as it was written. */
const SURE_DIGITS = 15;

function isSure(written: string): boolean {
  const value = Math.abs(Number(written));
  const digits = written.replace(/e.*|[-.]/gi, "").replace(/^0+/, "");
  if (value > Number.MAX_SAFE_INTEGER || (digits !== "" && value < 1e-300)) return false;
  return /^-?\d+$/.test(written) || digits.slice(SURE_DIGITS).replaceAll("0", "") === "";
}

function argumentsOf(messages: unknown): (JsonObject | undefined)[] {
  return [messages].flat().map((message) => asObject(asObject(asObject(message)?.params)?.arguments));
}

function isStructured(body: unknown): body is object {
  return typeof body === "object" && body !== null;
}

/** Parses an MCP message. In an object `body`, a number that has lost digits becomes NaN, which `bodyText` refuses. */
export function parseMcpMessage(text: string): unknown {
  const message = parseRequest(text);
  const calls = argumentsOf(message);
  if (!calls.some((call) => isStructured(call?.body))) return message;
  let marked: ReturnType<typeof argumentsOf> = [];
  try {
    marked = argumentsOf(
      JSON.parse(text, (_, value: unknown, context?: { source?: string }) =>
        typeof value === "number" && !isSure(context?.source ?? String(value)) ? Number.NaN : value,
      ),
    );
  } catch {
    // It is nested too deeply to look through, and is refused in the same way.
  }
  for (const [index, call] of calls.entries())
    if (isStructured(call?.body)) call.body = marked[index]?.body ?? [Number.NaN];
  return message;
}

/** What is sent for a `body`. Text is sent as it is. */
export function bodyText(
  body: string | object | undefined,
  method = "GET",
  headers: Record<string, string> = {},
): string | undefined {
  if (!isStructured(body)) return body;
  // It is how some models say "none".
  if (/^(GET|HEAD)$/i.test(method) && Object.keys(body).length === 0) return undefined;
  const type = Object.entries(headers).find(([name]) => name.toLowerCase() === "content-type")?.[1];
  if (type !== undefined && !/^[^;]*[/+]json\s*(;|$)/i.test(type))
    throw new UserError("`body` is an object, and the Content-Type is not JSON. Give `body` as the text to send.");
  return JSON.stringify(body, (_, value: unknown) => {
    if (Number.isNaN(value))
      throw new UserError("`body` has a number too long to keep all its digits. Give `body` as a string of JSON.");
    return value;
  });
}
