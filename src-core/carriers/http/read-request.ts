import { visit } from "jsonc-parser";
import { isNameHeader } from "../../ipc/names.ts";
import { hashUser } from "../../payment/intent.ts";
import type { PaidRequest } from "../../payment/request.ts";
import { parseHttpUrl } from "../../policy/hosts.ts";
import type { Refusal } from "../../policy/refusal.ts";
import {
  MAX_REQUEST_BODY_BYTES,
  MAX_REQUEST_HEADER_BYTES,
  MAX_REQUEST_HEADERS,
  MAX_URL_LENGTH,
} from "../../system/limits.ts";
import type { RequestInput } from "../carrier.ts";
import { nameRequest } from "./name-request.ts";

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** With these a caller could pay outside the ledger, or send the request elsewhere than the policy saw. */
const FORBIDDEN_HEADERS = /^(host|x-payment|payment|payment-signature|payment-authorization|proxy-.*|upgrade)$/;
/** They describe one connection, which is Purser's to make. */
const CONNECTION_HEADERS =
  /^(content-length|transfer-encoding|connection|keep-alive|te|trailer|expect|accept-encoding)$/;

function invalid(message: string): Refusal {
  return { code: "invalid_request", message };
}

function readHeaders(input: Record<string, string>): Map<string, string> | Refusal {
  const entries = Object.entries(input);
  if (entries.length > MAX_REQUEST_HEADERS || entries.flat().join("").length > MAX_REQUEST_HEADER_BYTES) {
    return invalid(
      `\`headers\` may hold ${MAX_REQUEST_HEADERS} headers and ${MAX_REQUEST_HEADER_BYTES / 1024} KiB at most.`,
    );
  }
  const headers = new Map<string, string>();
  for (const [spelling, text] of entries) {
    const [name, value] = [spelling.toLowerCase(), text.trim()];
    if (!TOKEN.test(name)) return invalid("`headers` has a name that HTTP does not allow.");
    if (/[^\t\x20-\x7e\x80-\xff]/.test(value))
      return invalid(
        `\`headers\`: the value of ${name} has a line break or another character that HTTP does not allow.`,
      );
    if (FORBIDDEN_HEADERS.test(name) || (name === "authorization" && /(^|,)\s*payment\s/i.test(value))) {
      return invalid(`\`headers\` may not set ${name}: payment and routing headers are Purser's.`);
    }
    if (headers.has(name)) return invalid(`\`headers\` names ${name} twice.`);
    if (!CONNECTION_HEADERS.test(name) && !isNameHeader(name)) headers.set(name, value);
  }
  return headers;
}

function readUrl(text: string): URL | Refusal {
  if (text.length > MAX_URL_LENGTH) return invalid(`\`url\` is over ${MAX_URL_LENGTH} characters.`);
  const url = parseHttpUrl(text);
  if (!url) return invalid("`url` must be a whole http or https URL.");
  if (url.username || url.password)
    return invalid(
      "`url` may not hold a user name or password, which receipts would keep. Send an Authorization header.",
    );
  url.hash = "";
  return url;
}

function isJson(body: string): boolean {
  if (!/^\s*[[{]/.test(body)) return false;
  // It is only looked through, since parsing can take thirty times its size. Nesting that overflows the stack throws too.
  const onError = (): never => {
    throw new SyntaxError();
  };
  try {
    visit(body, { onError }, { disallowComments: true });
    return true;
  } catch {
    return false;
  }
}

export function readRequest(input: RequestInput): PaidRequest | Refusal {
  const url = readUrl(input.url);
  if ("code" in url) return url;
  const headers = readHeaders(input.headers ?? {});
  if ("code" in headers) return headers;
  const method = (input.method ?? "GET").toUpperCase();
  if (!TOKEN.test(method) || method.length > 32 || method === "CONNECT" || method === "TRACE")
    return invalid("`method` is not one that Purser sends.");
  const bytes = typeof input.body === "string" ? Buffer.from(input.body) : input.body;
  const body = bytes?.length ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : null;
  if (body && body.length > MAX_REQUEST_BODY_BYTES)
    return invalid(`\`body\` is over ${MAX_REQUEST_BODY_BYTES / 1024 / 1024} MiB.`);
  if (typeof input.body === "string" && !headers.has("content-type") && isJson(input.body))
    headers.set("content-type", "application/json");
  return {
    url: url.href,
    method,
    headers: Object.fromEntries(headers),
    body,
    ...nameRequest(method, url.href, headers, body, input.user && hashUser(input.user)),
  };
}
