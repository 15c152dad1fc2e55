import type { HeaderMap } from "../../invoice/decode.ts";
import { paymentHeader } from "../../invoice/payment-header.ts";
import type { Claim } from "../../invoice/read-claim.ts";
import { CLAIM_HEADERS, readClaim } from "../../invoice/read-claim.ts";
import { readInvoice } from "../../invoice/read-invoice.ts";
import { readSmallBody } from "../../net/body.ts";
import type { Transport } from "../../net/transport.ts";
import type { Target } from "../../payment/payment.ts";
import type { PaidRequest } from "../../payment/request.ts";
import { readOffers } from "../../rails/rails.ts";
import type { Clock } from "../../system/clock.ts";
import { CLOCKS_AGREE_MS, MAX_INVOICE_BYTES, SECOND } from "../../system/limits.ts";
import type { Answer, Broken, Carrier, Heard, Invoiced, Trip } from "../carrier.ts";
import type { Arrived } from "./exchange.ts";
import { Exchange } from "./exchange.ts";
import { readRequest } from "./read-request.ts";
import { readRetryAfter } from "./retry-after.ts";

/** They describe the connection that Purser made, or are Purser's own to set. */
const NOT_THE_ANSWERS = /^(connection|keep-alive|transfer-encoding|purser-.*)$/;

function verdictOf(status: number, claim: Claim | null): Answer["verdict"] {
  if (status === 202 && !claim?.success) return "provisional";
  if (status >= 200 && status < 300) return "delivered";
  if (status === 402) return "rejected";
  return status >= 400 && status < 500 ? "declined" : "failed";
}

/** x402 and MPP over HTTP. */
export function createHttpCarrier(transport: Transport, clock: Clock): Carrier {
  function heard({ heads, firstRedirect }: Exchange): Heard {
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
    const said = heard(exchange);
    return { kind: "failure", ...said, ...why, considered: said.considered && why.fault !== null };
  }

  function answerOf(exchange: Exchange, { target, response, redirects }: Arrived): Answer {
    const { status } = response;
    const claimed = Object.entries(exchange.heads[0]?.headers ?? {}).filter(([name]) =>
      CLAIM_HEADERS.some((one) => one === name),
    );
    const headers = [...Object.entries(response.headers).filter(([name]) => !NOT_THE_ANSWERS.test(name)), ...claimed];
    const length = target.method === "HEAD" ? 0 : Number(response.headers["content-length"]) || null;
    const said = heard(exchange);
    return {
      kind: "answer",
      ...said,
      target,
      redirects,
      head: { url: target.url, status, headers: Object.fromEntries(headers) },
      verdict: verdictOf(status, status === 202 ? said.claim(null) : null),
      length,
      body: exchange.read(response, length),
      discard() {
        response.discard();
        exchange.end();
      },
      explain: (error) => broken(exchange, exchange.explain(error)),
    };
  }

  async function invoiceOf(
    request: PaidRequest,
    trip: Trip,
    exchange: Exchange,
    { target, response, redirects }: Arrived,
  ): Promise<Invoiced> {
    const { headers } = response;
    // An invoice in the header is whole even if the body is not.
    const body = await exchange.listen(readSmallBody(response.body, MAX_INVOICE_BYTES)).catch((error: unknown) => {
      if (headers["payment-required"] === undefined) throw error;
      return null;
    });
    exchange.end();
    const callerAuthorizes = target.keepsCredentials && request.headers.authorization !== undefined;
    const at = clock.now();
    // A cache passes the date on unchanged, and says how long it has held the answer.
    const dated = Date.parse(headers.date ?? "") + (Number(headers.age) || 0) * SECOND;
    // The merchant wrote any expiry by its own clock. If this machine's is ahead, the chain will show that.
    const asOf = dated > 0 && dated < at - CLOCKS_AGREE_MS ? dated : at;
    return {
      kind: "invoice",
      target,
      redirects,
      at,
      ...(Number.isFinite(dated) && { merchantOffsetMs: dated - at }),
      invoice: readOffers(readInvoice({ headers, body, callerAuthorizes }), trip.tokens, asOf),
    };
  }

  async function travel<T>(
    request: PaidRequest,
    trip: Trip,
    [from, payment]: [Target, HeaderMap?],
    onArrival: (exchange: Exchange, arrived: Arrived) => T | Promise<T>,
  ): Promise<T | Broken> {
    const exchange = new Exchange(transport, clock, trip);
    try {
      const arrived = await exchange.follow(request, from, payment);
      if (!("code" in arrived)) return await onArrival(exchange, arrived);
      exchange.end();
      // The merchant cannot know the owner's host lists, so a redirect that one of them stops is not its fault.
      const fault = arrived.code === "host_denied" || arrived.code === "host_not_allowlisted" ? "purser" : "merchant";
      return broken(exchange, { refusal: arrived, fault: exchange.heads.length > 0 ? fault : null });
    } catch (error) {
      return broken(exchange, exchange.explain(error));
    }
  }

  return {
    read: readRequest,

    send(request, trip) {
      const from = { url: request.url, method: request.method, keepsBody: true, keepsCredentials: true };
      return travel<Invoiced | Answer>(request, trip, [from], (exchange, arrived) =>
        arrived.response.status === 402 ? invoiceOf(request, trip, exchange, arrived) : answerOf(exchange, arrived),
      );
    },

    async pay(request, trip, { paymentId, offer, credential, target, resultAt }) {
      if (resultAt) {
        // The merchant has already said where the answer is. Only if it is not there is the payment sent again.
        const found = await travel(request, trip, [resultAt], answerOf);
        const isGone = found.status !== null && found.status >= 300 && found.status < 500 && found.status !== 429;
        const unpaid = { resultAt, considered: false };
        if (!isGone && found.kind === "failure") return { ...found, ...unpaid };
        if (!isGone && found.kind === "answer")
          return { ...found, ...unpaid, explain: (error) => ({ ...found.explain(error), ...unpaid }) };
        if (found.kind === "answer") found.discard();
      }
      return travel(request, trip, [target, paymentHeader(offer, credential, paymentId)], answerOf);
    },
  };
}
