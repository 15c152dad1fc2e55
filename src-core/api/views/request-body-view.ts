import type { BodyView } from "../../ipc/owner-methods.ts";
import { SHOWN_JSON_DEPTH, SHOWN_REQUEST_BYTES } from "../../system/limits.ts";

/** A string, an empty object or list, or one mark of punctuation with the space after it. */
const JSON_PART = /"(?:[^"\\]|\\.)*(?:"|\\?$)|[{[]\s*[}\]]|[{[,:]\s*|[}\]]|\s+/gs;

/** Only the spacing changes. Parsing would hide a repeated key and round a long number, and cannot read a body that was cut. */
export function layOutJson(text: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(Math.max(depth, 0), SHOWN_JSON_DEPTH))}`;
  const laidOut = text.replace(JSON_PART, (part) => {
    const mark = part.trim();
    if (mark === "{" || mark === "[") depth++;
    if (mark === "}" || mark === "]") depth--;
    if (mark === "{" || mark === "[" || mark === ",") return mark + newLine();
    if (mark === "}" || mark === "]") return newLine() + mark;
    return mark === ":" ? ": " : mark || " ";
  });
  return laidOut.trim();
}

/** The start of a request's body, for the owner to read. */
export function requestBodyView({ start, bytes }: { start: Buffer; bytes: number }): BodyView {
  let text: string;
  try {
    // As a stream, so that a character that was cut in half is left out and is no error.
    text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(start.subarray(0, SHOWN_REQUEST_BYTES), {
      stream: true,
    });
  } catch {
    return { text: null, hiddenBytes: bytes };
  }
  return { text: /^\s*[{[]/.test(text) ? layOutJson(text) : text, hiddenBytes: bytes - Buffer.byteLength(text) };
}
