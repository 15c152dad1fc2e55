import { MAX_SEARCHED_ERROR_LENGTH } from "../system/limits.ts";
import { type HeaderMap, merchantText } from "./decode.ts";
import { readClaim } from "./read-claim.ts";

/** Why the merchant says that it did not serve a request: the reason in its JSON, or else the start of its text. */
export function readWords(headers: HeaderMap, body: Uint8Array | null): string | null {
  const reason = readClaim(headers, body)?.reason;
  if (reason || !body) return reason ?? null;
  const text = new TextDecoder().decode(body.subarray(0, MAX_SEARCHED_ERROR_LENGTH));
  if (text.includes("\0")) return null;
  const isPage = /html/i.test(headers["content-type"] ?? "");
  const plain = isPage ? text.replace(/<(script|style)\b.*?(<\/\1>|$)|<[^<>]*>/gis, " ") : text;
  return merchantText(plain.replace(/\s+/g, " ").trim());
}
