import type { AnswerHead } from "../../content/body.ts";
import type { HeaderMap } from "../../invoice/decode.ts";
import { credentialHeader } from "../../invoice/mpp-terms.ts";
import { isFlaw } from "../../invoice/offer.ts";
import { paymentHeader } from "../../invoice/payment-header.ts";
import { CLAIM_HEADERS, readClaim } from "../../invoice/read-claim.ts";
import { readInvoice } from "../../invoice/read-invoice.ts";
import { readRetryAfter } from "../../net/retry-after.ts";
import type { Transport } from "../../net/transport.ts";
import type { Target } from "../../payment/payment.ts";
import type { PaidRequest } from "../../payment/request.ts";
import { readOffers } from "../../rails/rails.ts";
import type { Clock } from "../../system/clock.ts";
import type { Answer, Broken, HttpCarrier, Invoiced, ResponseInfo, SendOptions } from "../carrier.ts";
import { Jars } from "../cookies.ts";
import { type Arrived, dateOf, Exchange } from "./exchange.ts";
import { type Reached, reach } from "./reach.ts";
import { readRequest } from "./read-request.ts";
import { headersFor } from "./redirect.ts";
import { verdictOf } from "./verdict.ts";

/** They describe the connection that Purser made, or are Purser's own to set. */
const NOT_THE_ANSWERS = /^(connection|keep-alive|transfer-encoding|purser-.*)$/;

/** The claim and the cookies belong to the answer even if they came with an earlier response on the way to it. */
function headOf({ heads, jar }: Exchange, { target, response }: Arrived): AnswerHead {
  const own = Object.entries(response.headers).filter(([name]) => !NOT_THE_ANSWERS.test(name));
  const claimed = Object.entries(heads[0]?.headers ?? {}).filter(([name]) => CLAIM_HEADERS.some((one) => one === name));
  const headers = Object.fromEntries([...own, ...claimed]);
  const missed = jar.missedBy(new URL(target.url), headers["set-cookie"]);
  if (missed.length > 0) headers["set-cookie"] = missed.concat(headers["set-cookie"] ?? []).join("\n");
  return { url: target.url, status: response.status, headers };
}

function offersIn(
  request: PaidRequest,
  options: SendOptions,
  { target, entries }: Pick<Reached, "target" | "entries">,
  asOf: number,
): Invoiced["invoice"] {
  const invoice = readOffers(entries, options.tokens, asOf);
  if (isFlaw(invoice) || headersFor(target, request.headers).authorization === undefined) return invoice;
  // MPP's credential takes the place of the caller's Authorization. That is often an SDK's placeholder, but may be a key.
  for (const { offer } of invoice.offers)
    if (offer.wire.format === "mpp" && credentialHeader(offer.wire.challenge) === "authorization")
      offer.doubtful = true;
  return invoice;
}

/** x402 and MPP over HTTP. */
export function createHttpCarrier(transport: Transport, clock: Clock): HttpCarrier {
  function responseInfo({ heads, firstRedirect }: Exchange): ResponseInfo {
    const [first, last] = [heads[0], heads.at(-1)];
    const retryAt = readRetryAfter(last?.headers["retry-after"], clock.now());
    return {
      status: last?.status ?? null,
      retryAt,
      resultAt: firstRedirect,
      considered: !(retryAt !== null && (last?.status === 429 || last?.status === 503)),
      // The merchant's claim comes with its answer to the payment, which may be a redirect.
      claim: (errorBody) => (first ? readClaim(first.headers, errorBody) : null),
    };
  }

  function broken(exchange: Exchange, why: Pick<Broken, "refusal" | "fault">): Broken {
    const said = responseInfo(exchange);
    return { kind: "failure", ...said, ...why, considered: said.considered && why.fault !== null };
  }

  function answerOf(request: PaidRequest, options: SendOptions, exchange: Exchange, arrived: Arrived): Answer {
    const { target, response, redirects } = arrived;
    const { status } = response;
    // These give the length of a body that they do not have.
    const length = target.method === "HEAD" || status === 304 ? 0 : Number(response.headers["content-length"]) || null;
    const said = responseInfo(exchange);
    const invoiceWith = (body: Uint8Array | null): Invoiced["invoice"] =>
      offersIn(request, options, { target, entries: readInvoice({ headers: response.headers, body }) }, clock.now());
    return {
      kind: "answer",
      ...said,
      target,
      redirects,
      head: headOf(exchange, arrived),
      verdict: verdictOf(status, headersFor(target, request.headers), () => said.claim(null)?.success === true),
      isError: status >= 400,
      isJob: status === 202,
      invoice: status === 402 ? invoiceWith : undefined,
      length,
      body: exchange.read(response, length),
      discard() {
        response.discard();
        exchange.end();
      },
      explain: (error) => broken(exchange, exchange.explain(error)),
    };
  }

  function invoiceOf(request: PaidRequest, options: SendOptions, exchange: Exchange, reached: Reached): Invoiced {
    const { target, response, redirects, body, signIn } = reached;
    const { headers } = response;
    exchange.end();
    const at = clock.now();
    const dated = dateOf(headers);
    const invoice = offersIn(request, options, reached, exchange.merchantNow(headers));
    return {
      kind: "invoice",
      target,
      redirects,
      at,
      ...(Number.isFinite(dated) && { merchantOffsetMs: dated - at }),
      invoice,
      onlySignIn: signIn?.isOnlyWay,
      ...(isFlaw(invoice) && { response: { ...headOf(exchange, reached), body } }),
    };
  }

  /** `payment` is null for a request that is not paid for. */
  async function travel<T>(
    request: PaidRequest,
    options: SendOptions,
    [from, payment]: [Target, (HeaderMap | null)?],
    onArrival: (exchange: Exchange, reached: Reached) => T,
  ): Promise<T | Broken> {
    const exchange = new Exchange(transport, clock, options, payment !== null);
    try {
      const reached = await reach(exchange, request, options, from, payment ?? undefined);
      if (!("refusal" in reached)) return onArrival(exchange, reached);
      exchange.end();
      return broken(exchange, reached);
    } catch (error) {
      return broken(exchange, exchange.explain(error));
    }
  }

  return {
    jars: new Jars(clock),
    read: readRequest,

    send(request, options) {
      const from = { url: request.url, method: request.method, keepsBody: true, keepsCredentials: true };
      return travel<Invoiced | Answer>(request, options, [from, null], (exchange, arrived) =>
        arrived.response.status === 402
          ? invoiceOf(request, options, exchange, arrived)
          : answerOf(request, options, exchange, arrived),
      );
    },

    async pay(request, options, { paymentId, offer, credential, target, resultAt }) {
      const answer = answerOf.bind(null, request, options);
      if (resultAt) {
        // The merchant has already said where the answer is. Only if it is not there is the payment sent again.
        const found = await travel(request, options, [resultAt], answer);
        const isResult = found.kind === "answer" && found.verdict === "delivered";
        const isGone =
          !isResult && found.status !== null && found.status >= 300 && found.status < 500 && found.status !== 429;
        const unpaid = { resultAt, considered: false };
        if (!isGone && found.kind === "failure") return { ...found, ...unpaid };
        if (!isGone && found.kind === "answer")
          return { ...found, ...unpaid, explain: (error) => ({ ...found.explain(error), ...unpaid }) };
        if (found.kind === "answer") found.discard();
      }
      return travel(request, options, [target, paymentHeader(offer, credential, paymentId)], answer);
    },
  };
}
