import { LRUCache } from "lru-cache";
import { KNOWN_ROUTES, MAX_REQUEST_BODY_BYTES } from "../system/limits.ts";
import { wasNoInvoice, X402FetchError } from "./errors.ts";

/** What a wrapped `fetch` has learnt of each method and path, so that one that always charges is not first asked for its price twice. */
export class Routes {
  readonly #known = new LRUCache<string, "charges" | "free">({ max: KNOWN_ROUTES });

  charges(route: string): boolean {
    return this.#known.get(route) === "charges";
  }

  /** A route that has ever been free stays so, since its free requests must go on passing through untouched. */
  learn(route: string, found: "charges" | "free"): void {
    if (this.#known.get(route) !== "free") this.#known.set(route, found);
  }

  forget(route: string): void {
    if (this.charges(route)) this.#known.delete(route);
  }
}

export function routeOf(input: string | URL | Request, { method }: RequestInit): string {
  const [url, usual] = input instanceof Request ? [input.url, input.method] : [String(input), "GET"];
  return `${method ?? usual} ${url.replace(/[?#].*/s, "")}`;
}

/** Whether the core would send this request as the global `fetch` does. It knows nothing of a dispatcher or of `redirect`. */
export function isPlain(input: string | URL | Request, init: RequestInit): boolean {
  const { method: _, headers: __, signal: ___, body, ...others } = init;
  const bytes =
    typeof body === "string" || ArrayBuffer.isView(body) ? Buffer.byteLength(body as string) : body ? Infinity : 0;
  return (
    !(input instanceof Request) &&
    bytes <= MAX_REQUEST_BODY_BYTES &&
    Object.values(others).every((value) => value === undefined)
  );
}

/** The request was not sent, or got a 402. The last is what a core that is stopping says. */
const NOT_CARRIED_OUT = ["invalid_request", "policy_config_invalid", "too_many_calls", "payment_in_progress"];

/**
 * Whether a request that went straight to the core, and failed before any invoice, is left to the caller's own `fetch` after all.
 * It may be free this time, and what is free needs no core and no policy. One that may have had an effect is not sent again.
 */
export function isLeftToCaller(error: unknown, method: string): boolean {
  if (!(error instanceof X402FetchError) || error.charged !== "no") return false;
  const { code, result } = error;
  const isSafe = method === "GET" || method === "HEAD";
  if (!result) return code === "ENGINE_NOT_FOUND" || code === "NO_SIGNING_KEY" || (isSafe && code === "ENGINE_FAILED");
  const { outcome, denyCode, quote } = result;
  if (wasNoInvoice(result)) return true;
  if (quote) return false;
  return (
    NOT_CARRIED_OUT.includes(denyCode ?? outcome) || (isSafe && ["policy_denied", "fetch_error"].includes(outcome))
  );
}
