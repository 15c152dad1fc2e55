import type { FetchParams } from "../ipc/agent-methods.ts";
import { readKeyText } from "../ipc/key-text.ts";
import { PASS_HEADER, RUN_VARIABLE } from "../ipc/run-environment.ts";
import { findNetwork } from "../money/catalog.ts";
import { messageOf } from "../system/errors.ts";
import { MAX_REQUEST_BODY_BYTES, MINUTE } from "../system/limits.ts";
import { withAgent } from "./connection.ts";
import { wasNoInvoice, X402FetchError, type X402FetchErrorCode } from "./errors.ts";
import type { PaidFetch, PaidRequestInit, PaymentOptions } from "./options.ts";
import { paidResponse } from "./paid-response.ts";
import { isLeftToCaller, isPlain, Routes, routeOf } from "./routes.ts";

/** Node's timers take no more. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function dollars(value: string | number, name: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(String(value).trim()) || (typeof value === "number" && value >= 0 && value < Infinity))
    return Number(value);
  throw new X402FetchError("BUDGET_EXCEEDED", `${name} must be an amount like "0.50".`);
}

function check(holds: boolean, code: X402FetchErrorCode, message: string): void {
  if (!holds) throw new X402FetchError(code, message);
}

const KNOWN_OPTIONS = [
  "chain",
  "privateKey",
  "payWith",
  "maxAmount",
  "dailyBudget",
  "timeoutMs",
  "allowInsecure",
  "dataDir",
  "agent",
  "mandate",
  "testMode",
];

/** A mistake in the options is found when `fetch` is wrapped, not at the first payment. */
function limitsOf(options: PaymentOptions): Omit<FetchParams, "url"> {
  const {
    chain,
    payWith,
    maxAmount = "1",
    dailyBudget,
    timeoutMs = MINUTE,
    allowInsecure = false,
    privateKey,
  } = options;
  const unknown = Object.keys(options).find((name) => !KNOWN_OPTIONS.includes(name));
  check(
    unknown === undefined,
    "ENGINE_FAILED",
    `${unknown} is not an option. The options are ${KNOWN_OPTIONS.join(", ")}.`,
  );
  check(
    chain === undefined || findNetwork(String(chain)) !== undefined,
    "UNKNOWN_CHAIN",
    `Purser does not know the chain ${chain}.`,
  );
  check(
    typeof timeoutMs === "number" && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS,
    "ENGINE_TIMEOUT",
    "timeoutMs must be a positive number of milliseconds.",
  );
  check(typeof allowInsecure === "boolean", "INSECURE_URL", "allowInsecure must be true or false.");
  try {
    if (privateKey !== undefined) readKeyText(String(privateKey), "privateKey");
  } catch (error) {
    throw new X402FetchError("NO_SIGNING_KEY", messageOf(error));
  }
  return {
    network: chain,
    payWith,
    maxAmountUsd: dollars(maxAmount, "maxAmount"),
    dailyBudgetUsd: dailyBudget === undefined ? undefined : dollars(dailyBudget, "dailyBudget"),
    secureOnly: !allowInsecure,
  };
}

async function bodyOf(request: Request): Promise<string | undefined> {
  const bytes = Buffer.from(await request.arrayBuffer());
  check(
    bytes.length <= MAX_REQUEST_BODY_BYTES,
    "ENGINE_FAILED",
    `A paid request's body may be ${MAX_REQUEST_BODY_BYTES / 1024 / 1024} MiB at most.`,
  );
  return bytes.length > 0 ? bytes.toString("base64") : undefined;
}

/** A core that cannot be reached is reported only if the request turns out to need it. */
function knowsIntent(options: PaymentOptions, intentId: string): Promise<boolean> {
  return withAgent(options, "library", (call) => call("knowsIntent", { intentId })).catch(() => false);
}

/** A body that can be read only once has to be kept for the paid request. */
function readsOnce(input: string | URL | Request, init: RequestInit): boolean {
  return init.body == null
    ? input instanceof Request && input.body !== null
    : Symbol.asyncIterator in Object(init.body);
}

/** Under `purser run` the proxy would pay the first request, knowing nothing of this call's limits or its `intentId`. */
function unpaidByRun(fetch: typeof globalThis.fetch): typeof globalThis.fetch {
  if (!process.env[RUN_VARIABLE]) return fetch;
  return (input, init) => {
    const headers = new Headers(init?.headers ?? (input instanceof Request ? input.headers : undefined));
    headers.set(PASS_HEADER, "1");
    return fetch(input, { ...init, headers });
  };
}

/**
 * A `fetch` that pays a 402 through the Purser core, under the owner's policy. The given `fetch` makes the first request, and any
 * other answer passes through untouched. With `null` the core makes that one too, so a denied host gets no request at all.
 * So it does with the global `fetch`, for a route that has only ever charged.
 */
export function wrapFetchWithPayment(fetch: typeof globalThis.fetch | null, given: PaymentOptions = {}): PaidFetch {
  const options = { ...given, privateKey: given.privateKey ?? (process.env.PARALLEL_PRIVATE_KEY || undefined) };
  const limits = limitsOf(options);
  const unpaid = fetch && unpaidByRun(fetch);
  // Any other `fetch` may add to a request, so it has to see each one.
  const routes = fetch === globalThis.fetch ? new Routes() : undefined;

  async function throughCore(
    request: Request,
    named: Pick<FetchParams, "intentId" | "reason">,
    route: string,
  ): Promise<Response> {
    const { url, method, headers } = request;
    const params = {
      ...limits,
      ...named,
      url,
      method,
      headers: Object.fromEntries(headers),
      bodyBase64: await bodyOf(request),
    };
    return paidResponse(params, options, request, options.timeoutMs ?? MINUTE, ({ outcome, charged }) => {
      if (outcome === "free") routes?.learn(route, "free");
      else if (outcome === "paid_delivered" && charged === "yes") routes?.learn(route, "charges");
      else routes?.forget(route);
    });
  }

  return async (input, { intentId, reason, ...init }: PaidRequestInit = {}) => {
    const route = routeOf(input, init);
    if (routes?.charges(route) && isPlain(input, init)) {
      const request = new Request(input, init);
      try {
        return await throughCore(request, { intentId, reason }, route);
      } catch (error) {
        routes.forget(route);
        if (!isLeftToCaller(error, request.method)) throw error;
      }
    }
    const kept = readsOnce(input, init) ? new Request(input, { ...init, duplex: "half" } as RequestInit) : undefined;
    // What was bought under an id is the core's to give again, even if the merchant is gone.
    const isBought = fetch && intentId !== undefined && (await knowsIntent(options, intentId));
    const first = unpaid && !isBought ? await (kept ? unpaid(kept.clone()) : unpaid(input, init)) : null;
    if (first && first.status !== 402) {
      if (first.status < 400) routes?.learn(route, "free");
      void kept?.body?.cancel().catch(() => {});
      return first;
    }
    try {
      const response = await throughCore(kept ?? new Request(input, init), { intentId, reason }, route);
      void first?.body?.cancel().catch(() => {});
      return response;
    } catch (error) {
      if (first && error instanceof X402FetchError && wasNoInvoice(error.result)) return first;
      void first?.body?.cancel().catch(() => {});
      throw error;
    }
  };
}
