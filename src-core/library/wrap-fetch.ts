import type { FetchParams } from "../ipc/agent-methods.ts";
import { readKeyText } from "../ipc/key-text.ts";
import { isNameHeader, type Names, readNames } from "../ipc/names.ts";
import { wasNoInvoice } from "../ipc/recipient.ts";
import { PASS_HEADER, RUN_VARIABLE } from "../ipc/run-environment.ts";
import { findNetwork } from "../money/catalog.ts";
import { messageOf } from "../system/errors.ts";
import { MAX_REQUEST_BODY_BYTES, MINUTE } from "../system/limits.ts";
import { withAgent } from "./connection.ts";
import { X402FetchError, type X402FetchErrorCode } from "./errors.ts";
import type { PaidFetch, PaidRequestInit, PaymentOptions } from "./options.ts";
import { paidResponse } from "./paid-response.ts";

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

/** Gives what `read` throws the library's own shape. */
function checked<T>(code: X402FetchErrorCode, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new X402FetchError(code, messageOf(error));
  }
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
  "user",
  "client",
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
  if (privateKey !== undefined) checked("NO_SIGNING_KEY", () => readKeyText(String(privateKey), "privateKey"));
  checked("ENGINE_FAILED", () => readNames({ user: options.user, client: options.client }));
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
function knowsIntent(options: PaymentOptions, names: Names): Promise<boolean> {
  return withAgent(options, "library", (call) => call("knowsIntent", names)).catch(() => false);
}

/** A body that can be read only once has to be kept for the paid request. */
function readsOnce(input: string | URL | Request, init: RequestInit): boolean {
  return init.body == null
    ? input instanceof Request && input.body !== null
    : Symbol.asyncIterator in Object(init.body);
}

/** What the first request is made with. Under `purser run` the proxy would pay it, knowing nothing of this call's limits or names. */
function unpaidInit(init: RequestInit, given: Headers): RequestInit {
  const isUnderRun = Boolean(process.env[RUN_VARIABLE]);
  if (!isUnderRun && ![...given.keys()].some(isNameHeader)) return init;
  const headers = new Headers([...given].filter(([name]) => !isNameHeader(name)));
  if (isUnderRun) headers.set(PASS_HEADER, "1");
  return { ...init, headers };
}

/**
 * A `fetch` that pays a 402 through the Purser core, under the owner's policy. With `null` the core makes every request, which is
 * the fast way, and a denied host gets none. A given `fetch` makes the first request, and any answer but a 402 passes through untouched.
 */
export function wrapFetchWithPayment(fetch: typeof globalThis.fetch | null, given: PaymentOptions = {}): PaidFetch {
  const options = { ...given, privateKey: given.privateKey ?? (process.env.PARALLEL_PRIVATE_KEY || undefined) };
  const limits = limitsOf(options);

  async function throughCore(request: Request, said: Pick<FetchParams, keyof Names | "reason">): Promise<Response> {
    const { url, method } = request;
    const [headers, bodyBase64] = [Object.fromEntries(request.headers), await bodyOf(request)];
    const params = { ...limits, ...said, url, method, headers, bodyBase64 };
    return paidResponse(params, options, request, options.timeoutMs ?? MINUTE);
  }

  return async (
    input,
    { intentId, user = options.user, client = options.client, reason, ...init }: PaidRequestInit = {},
  ) => {
    const headers = new Headers(init.headers ?? (input instanceof Request ? input.headers : undefined));
    const names = checked("ENGINE_FAILED", () => readNames({ intentId, user, client }, Object.fromEntries(headers)));
    const kept = readsOnce(input, init) ? new Request(input, { ...init, duplex: "half" } as RequestInit) : undefined;
    // What was bought under an id is the core's to give again, even if the merchant is gone.
    const asksFirst = fetch && !(names.intentId !== undefined && (await knowsIntent(options, names)));
    const first = asksFirst
      ? await fetch(kept?.clone() ?? input, kept ? unpaidInit({}, kept.headers) : unpaidInit(init, headers))
      : null;
    if (first && first.status !== 402) {
      void kept?.body?.cancel().catch(() => {});
      return first;
    }
    try {
      const response = await throughCore(kept ?? new Request(input, init), { ...names, reason });
      void first?.body?.cancel().catch(() => {});
      return response;
    } catch (error) {
      if (first && error instanceof X402FetchError && wasNoInvoice(error.result)) return first;
      void first?.body?.cancel().catch(() => {});
      throw error;
    }
  };
}
