import type { HeaderMap } from "../invoice/decode.ts";
import { CLAIM_HEADERS, readClaim } from "../invoice/read-claim.ts";
import { readRetryAfter } from "../net/retry-after.ts";
import type { Progress } from "./call.ts";
import type { PurchaseDeps } from "./deps.ts";
import { Exchange, neverConnected, type Trip } from "./exchange.ts";
import type { Launch } from "./flight.ts";
import { isSuccess, type Landing } from "./landing.ts";

async function travel(
  deps: PurchaseDeps,
  { request, rules, attempt }: Launch,
  trip: Trip,
  onProgress: (progress: Progress) => void,
): Promise<Landing> {
  const exchange = new Exchange(deps, rules, request);
  const landing: Landing = {
    status: null,
    response: null,
    failure: null,
    claim: null,
    retryAt: null,
    resultAt: undefined,
    unheard: false,
  };
  // The merchant's claim comes with its answer to the payment, which may be a redirect.
  let first: HeaderMap | undefined;
  try {
    const answer = await exchange.follow({
      ...trip,
      onResponse({ status, headers }) {
        first ??= headers;
        landing.status = status;
        landing.retryAt = readRetryAfter(headers["retry-after"], deps.clock.now());
        landing.unheard = landing.retryAt !== null && (status === 429 || status === 503);
      },
      onRedirect(next) {
        landing.resultAt ??= next;
      },
    });
    if ("code" in answer) landing.failure = answer;
    else {
      const { response, target } = answer;
      const claimed = CLAIM_HEADERS.flatMap((name) => (first?.[name] ? [[name, first[name]]] : []));
      const head = {
        url: target.url,
        status: response.status,
        headers: { ...response.headers, ...Object.fromEntries(claimed) },
      };
      const sink = isSuccess(head.status) ? attempt.call.stream?.(head) : undefined;
      landing.response = {
        ...head,
        body: await exchange.download(response, attempt.receipt.id, onProgress, sink),
        ageMs: null,
      };
    }
  } catch (error) {
    landing.failure = exchange.explain(error);
    landing.unheard ||= !first && neverConnected(error);
  } finally {
    exchange.deadline.clear();
  }
  landing.claim = first
    ? readClaim(first, isSuccess(landing.status) ? null : (landing.response?.body.bytes ?? null))
    : null;
  return landing;
}

/** Sends a signed payment and reads the whole answer. It never rejects. */
export async function sendPayment(
  deps: PurchaseDeps,
  launch: Launch,
  header: HeaderMap,
  onProgress: (progress: Progress) => void,
): Promise<Landing> {
  const { target, resultAt } = launch.payment;
  if (resultAt) {
    // The merchant has already said where the content is. Only if it is not there is the payment sent again.
    const landing = await travel(deps, launch, { from: resultAt }, onProgress);
    const isGone = landing.status !== null && landing.status >= 300 && landing.status < 500 && landing.status !== 429;
    if (!isGone) return { ...landing, resultAt, unheard: true };
    if (landing.response?.body.path) deps.downloads.remove(landing.response.body.path);
  }
  return travel(deps, launch, { from: target, payment: header }, onProgress);
}
