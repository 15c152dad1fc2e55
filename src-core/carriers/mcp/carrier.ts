import { asObject, parseObject } from "../../invoice/decode.ts";
import {
  findMcpInvoice,
  type McpInvoice,
  type McpReply,
  PAYMENT_KEYS,
  paymentMeta,
  readMcpClaim,
} from "../../invoice/mcp-dialects.ts";
import { isFlaw, type JsonObject } from "../../invoice/offer.ts";
import { readOffers } from "../../rails/rails.ts";
import type { Clock } from "../../system/clock.ts";
import { collectIfGrown } from "../../system/collect-garbage.ts";
import type { Answer, Broken, Carrier, Invoiced, RequestInput, SendOptions } from "../carrier.ts";
import { offerToSignIn } from "../sign-in-offer.ts";
import { type Replied, unsent } from "./exchange.ts";
import { ownId, type Upstream } from "./upstream.ts";

/** The type of a kept answer: a JSON-RPC response without its id. */
const REPLY_HEADERS = { "content-type": "application/json" };

/** More would only crowd the receipts. */
const MAX_NAME_LENGTH = 128;

/**
 * What makes two calls the same request, and what the owner is shown. The JSON-RPC id and `_meta` change with each try.
 * So do the answers to a server's questions, and a call that comes back with them is not to be paid for again.
 */
export function requestOf({ route: { url, headers } }: Upstream, { method, params }: JsonObject): RequestInput {
  const { name, uri, task, arguments: args = {} } = asObject(params) ?? {};
  const asked =
    method === "resources/read"
      ? { resource: uri }
      : { [method === "tools/call" ? "tool" : "prompt"]: name, arguments: args };
  // A task's handle is no answer to a call that waits for the result.
  return { url, method: "MCP", headers, body: JSON.stringify({ ...asked, ...(asObject(task) && { task: true }) }) };
}

function verdictOf(reply: McpReply, http: Answer, isClaimed: boolean): Pick<Answer, "verdict" | "summary"> {
  if (findMcpInvoice(reply)) return { verdict: "rejected", summary: "another invoice" };
  if (http.isError) return { verdict: http.verdict };
  if (reply.error) return { verdict: reply.error.code === -32603 ? "failed" : "declined", summary: "an MCP error" };
  if (reply.result?.isError === true) return { verdict: "declined", summary: "a tool error" };
  const { resultType, task, content } = reply.result ?? {};
  const isUnfinished = resultType === "input_required" || resultType === "task" || (asObject(task) && !content);
  return { verdict: isUnfinished && !isClaimed ? "provisional" : "delivered" };
}

/** Lets go of the bytes once they are read. A closure would keep them for as long as any other part of the answer is kept. */
async function* once(bytes: Uint8Array): AsyncGenerator<Uint8Array> {
  yield bytes;
}

function answerOf({ reply, http }: Replied): Answer {
  collectIfGrown();
  const bytes = Buffer.from(JSON.stringify(reply));
  const claim = readMcpClaim(reply) ?? http.claim(null);
  return {
    ...http,
    ...verdictOf(reply, http, claim?.success === true),
    claim: () => claim,
    head: { ...http.head, headers: REPLY_HEADERS },
    // Where a redirect led is no place to ask for an MCP answer again.
    resultAt: undefined,
    isJob: false,
    length: bytes.length,
    body: once(bytes),
    discard() {},
  };
}

/** x402, Cloudflare's form of it and MPP, inside MCP. It carries one request of one client's, in that client's session. */
export function createMcpCarrier(upstream: Upstream, message: JsonObject, clock: Clock): Carrier {
  const { http } = upstream.route;
  const params = asObject(message.params) ?? {};
  const meta = asObject(params._meta) ?? {};

  function invoiceOf(found: McpInvoice, { target, redirects }: Answer | Invoiced, options: SendOptions): Invoiced {
    const at = clock.now();
    const invoice = readOffers(found.entries, options.tokens, at);
    for (const { index, offer } of isFlaw(invoice) ? [] : invoice.offers)
      offer.wire = { ...offer.wire, inMessage: found.inMessage(index) };
    return { kind: "invoice", target, redirects, at, invoice };
  }

  const withMeta = (more: JsonObject | undefined): JsonObject => ({
    ...message,
    id: ownId(),
    params: { ...params, ...(more && { _meta: { ...meta, ...more } }) },
  });

  async function send(asked: JsonObject, options: SendOptions): Promise<Invoiced | Answer | Broken> {
    const sent = await upstream.send(asked, options);
    if (sent.kind === "failure") return sent;
    // The server may charge at the HTTP level, or have only given its JSON-RPC error that status.
    const reply = sent.kind === "reply" ? sent.reply : (sent.response?.body && parseObject(sent.response.body)) || {};
    const found = findMcpInvoice(reply);
    if (!found) return sent.kind === "reply" ? answerOf(sent) : { ...sent, response: undefined };
    const invoiced = invoiceOf(found, sent.kind === "reply" ? sent.http : sent, options);
    const offer = offerToSignIn(undefined, found.entries, { ...found, tokens: options.tokens, now: invoiced.at });
    const signed = offer && asked === message ? await options.signIn(offer, invoiced.target, false) : undefined;
    if (!signed) return { ...invoiced, onlySignIn: offer?.isOnlyWay };
    return "code" in signed ? unsent(signed) : send(withMeta(signed.meta), options);
  }

  return {
    read(input) {
      if (PAYMENT_KEYS.some((key) => key in meta))
        return { code: "invalid_request", message: "`_meta` may not hold a payment: paying is Purser's." };
      const request = http.read(input);
      if ("code" in request || typeof params.name !== "string") return request;
      return {
        ...request,
        url: `${request.url}#${encodeURIComponent(params.name.slice(0, MAX_NAME_LENGTH).toWellFormed())}`,
      };
    },

    send: (_, options) => send(message, options),

    async pay(_, options, payment) {
      const { offer, credential, paymentId } = payment;
      const { inMessage } = offer.wire;
      const paid = withMeta(inMessage && paymentMeta(offer, inMessage, credential, paymentId));
      const sent = await upstream.send(paid, options, payment);
      if (sent.kind !== "reply") return { ...(sent as Broken), resultAt: undefined };
      const found = findMcpInvoice(sent.reply);
      return { ...answerOf(sent), ...(found && { invoice: () => invoiceOf(found, sent.http, options).invoice }) };
    },
  };
}
