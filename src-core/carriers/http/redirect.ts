import type { HeaderMap } from "../../invoice/decode.ts";
import type { HttpResponse } from "../../net/transport.ts";
import type { Target } from "../../payment/payment.ts";
import { isLoopback, siteOf } from "../../policy/hosts.ts";

/** Any other header may be a credential, whatever it is called. */
export const HARMLESS_HEADERS = new Set(["accept", "accept-language", "content-type", "range", "user-agent"]);

export function headersFor(target: Target, headers: HeaderMap): HeaderMap {
  const kept = ([name]: [string, string]): boolean =>
    (target.keepsCredentials || HARMLESS_HEADERS.has(name)) && (target.keepsBody || !name.startsWith("content-"));
  return Object.fromEntries(Object.entries(headers).filter(kept));
}

/** Where a response sends the request next, as browsers read it, or undefined if it is no redirect to follow. */
export function redirectOf(from: Target, { status, headers: { location } }: HttpResponse): Target | undefined {
  if (![301, 302, 303, 307, 308].includes(status) || location === undefined) return undefined;
  const url = URL.parse(Buffer.from(location, "latin1").toString(), from.url);
  if (!url) return undefined;
  url.hash = url.username = url.password = "";
  const origin = new URL(from.url);
  const source = siteOf(origin);
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  return {
    url: url.href,
    method: becomesGet ? "GET" : from.method,
    steeredBy:
      from.steeredBy ??
      (!source.secure && !isLoopback(source.host) && url.hostname !== origin.hostname ? origin.origin : undefined),
    keepsBody: from.keepsBody && !becomesGet,
    keepsCredentials: from.keepsCredentials && url.origin === origin.origin,
  };
}
