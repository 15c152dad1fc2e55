import { ReadableStream } from "node:stream/web";
import { type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { asObject, type HeaderMap, parseObject } from "../../invoice/decode.ts";
import type { McpReply } from "../../invoice/mcp-dialects.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { readWords } from "../../invoice/read-words.ts";
import { readSmallBody } from "../../net/body.ts";
import type { PaidRequest } from "../../payment/request.ts";
import type { Refusal } from "../../policy/refusal.ts";
import {
  HOUR,
  LARGE_MCP_REPLIES,
  MAX_INVOICE_BYTES,
  MAX_MCP_CONTAINERS,
  MAX_MCP_DEPTH,
  MAX_MCP_REPLY_BYTES,
  MAX_RESPONSE_MS,
  MCP_QUESTION_MS,
  SECOND,
} from "../../system/limits.ts";
import type { Answer, Broken, HttpCarrier, Invoiced, Presented, SendOptions } from "../carrier.ts";
import { isEventStream, MessageTooLargeError, readMessages } from "./read-messages.ts";

export interface Replied {
  kind: "reply";
  /** Empty for a message that is not a request. */
  reply: McpReply;
  /** The HTTP response that it came in. */
  http: Answer;
  sessionId: string | undefined;
}

export interface McpRoute {
  http: HttpCarrier;
  /** Waits until a long answer may be read. Resolves with the function that ends its turn. */
  takeTurn(): Promise<() => void>;
  url: string;
  headers: HeaderMap;
  sessionId?: string;
  protocolVersion?: string;
  /** Given whatever else the server sends on the way: progress, logs and its own requests. */
  onMessage(message: JsonObject): void;
}

export const TOO_LARGE: Refusal = {
  code: "response_too_large",
  message: `The server's answer is over ${MAX_MCP_REPLY_BYTES / 1024 / 1024} MiB, has over ${MAX_MCP_CONTAINERS} objects and arrays, or nests over ${MAX_MCP_DEPTH} deep.`,
};

const TOO_SLOW: Refusal = {
  code: "timeout",
  message: `The server did not finish its answer within ${MAX_RESPONSE_MS / HOUR} hours.`,
};

/** The policy's limit on silence is for a server that owes an answer, and not for one that is itself waiting. */
export function allowingSilence({ policies }: SendOptions, ms: number): SendOptions["policies"] {
  return policies.map(({ timeouts, ...policy }) => ({
    ...policy,
    timeouts: { ...timeouts, responseSeconds: Math.max(timeouts.responseSeconds, ms / SECOND) },
  }));
}

/** `countMessages` is for a stream that outlives its answers: a turn then ends with the message that took it. */
export async function* inTurn(
  body: Answer["body"],
  route: McpRoute,
  countMessages = () => 0,
): AsyncGenerator<Uint8Array> {
  let [size, turn]: [number, Promise<() => void> | undefined] = [0, undefined];
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > LARGE_MCP_REPLIES.aboveBytes) turn ??= route.takeTurn();
      await turn;
      const before = countMessages();
      yield chunk;
      if (countMessages() === before) continue;
      (await turn)?.();
      [size, turn] = [0, undefined];
    }
  } finally {
    (await turn)?.();
  }
}

export function unsent(refusal: Refusal): Broken {
  const unheard = { status: null, retryAt: null, resultAt: undefined, considered: false, claim: () => null };
  return { kind: "failure", ...unheard, refusal, fault: null };
}

/** The server's own JSON-RPC error if it sent one, whatever its id. Its other words are kept apart from ours. */
export function errorOf({ head, target }: Answer, body: Uint8Array | null): McpReply {
  const error = asObject(body && parseObject(body)?.error);
  if (typeof error?.code === "number" && typeof error.message === "string") return { error };
  const hint = {
    401: " It wants a credential, which the owner can put in PURSER_SERVER_HEADERS. Purser does not sign in by OAuth.",
    404: " Check that the URL is its Streamable HTTP or SSE endpoint.",
    405: " Check that the URL is its Streamable HTTP or SSE endpoint.",
  }[head.status];
  const message = `${new URL(target.url).host} answered HTTP ${head.status}.${hint ?? ""}`;
  return { error: { code: -32603, message, data: { merchantText: readWords(head.headers, body) } } };
}

/**
 * One message to a remote MCP server, and its reply. The SDK speaks Streamable HTTP, and the HTTP carrier makes each of its
 * requests, so the policy's host rules and limits hold here too. It never rejects.
 */
export function exchange(
  route: McpRoute,
  message: JsonObject,
  options: SendOptions,
  payment?: Presented,
): Promise<Replied | Invoiced | Broken> {
  const { http, url, headers, sessionId, protocolVersion } = route;
  let { promise, resolve } = Promise.withResolvers<Replied | Invoiced | Broken>();
  const isRequest = message.method !== undefined && message.id !== undefined;
  const endsAt = performance.now() + MAX_RESPONSE_MS;
  let isAnswered = false;
  let policies = allowingSilence(options, message.method === "subscriptions/listen" ? MAX_RESPONSE_MS : 0);
  let posted: Answer | undefined;
  let broken: Broken | undefined;

  /** After the paid request was taken, whatever goes wrong is about that one. */
  const failure = (refusal: Refusal, fault: Broken["fault"]): Broken =>
    posted ? { ...posted.explain(undefined), refusal, fault } : unsent(refusal);

  function take(sent: JsonObject): void {
    const [result, error] = [asObject(sent.result), asObject(sent.error)];
    if (typeof sent.method === "string") {
      if (sent.id !== undefined) policies = allowingSilence({ ...options, policies }, MCP_QUESTION_MS);
      route.onMessage(sent);
    } else if ((result || error) && (sent.id === message.id || sent.id == null))
      replied(error ? { error } : { result });
  }

  async function* read(answer: Answer): AsyncGenerator<Uint8Array> {
    try {
      yield* readMessages(isRequest ? { ...answer, body: inTurn(answer.body, route) } : answer, take);
    } catch (error) {
      if (error instanceof MessageTooLargeError) return resolve(failure(TOO_LARGE, "purser"));
      const { refusal, fault } = answer.explain(error);
      broken = failure(refusal, fault);
      throw error;
    } finally {
      answer.discard();
    }
  }

  async function fetch(_: unknown, init: RequestInit = {}): Promise<Response> {
    const isPost = init.method === "POST";
    if (isRequest && performance.now() > endsAt) resolve(failure(TOO_SLOW, "purser"));
    // The SDK is not shown the reply, and would resume its stream. This status tells it that there is none.
    if (isRequest && isAnswered) return new Response(null, { status: 405 });
    if (!isRequest && !isPost) policies = allowingSilence(options, MAX_RESPONSE_MS);
    const given = Object.fromEntries(new Headers(init.headers));
    const request = http.read({ url, method: init.method, headers: given, body: init.body as string | undefined });
    const leg = {
      ...options,
      get policies() {
        return policies;
      },
      signal: AbortSignal.any([options.signal, init.signal].filter((signal) => signal != null)),
    };
    const send = (ready: PaidRequest): ReturnType<HttpCarrier["send"]> =>
      payment && isPost ? http.pay(ready, leg, payment) : http.send(ready, leg);
    const answer = "code" in request ? unsent(request) : await send(request);
    if (answer.kind !== "answer") {
      if (isPost) resolve(answer);
      throw new Error("It is the carrier's to explain.");
    }
    if (isPost) posted = answer;
    const { status, headers: all } = answer.head;
    const kept = ["content-type", "mcp-session-id"].flatMap((name): [string, string][] =>
      all[name] ? [[name, all[name]]] : [],
    );
    if (isPost && answer.isError)
      replied(errorOf(answer, await readSmallBody(answer.body, MAX_INVOICE_BYTES).catch(() => null)));
    // Only a success carries messages, and a Response can have no body with these two.
    if (status < 200 || status > 299 || status === 204 || status === 205) {
      answer.discard();
      return new Response(null, { status: status === 204 ? 202 : status === 405 ? 405 : 502 });
    }
    return new Response(ReadableStream.from(read(answer)) as BodyInit, { status, headers: kept });
  }

  const transport = new StreamableHTTPClientTransport(new URL(url), {
    fetch,
    requestInit: { headers },
    sessionId,
    protocolVersion,
  });
  const replied = (reply: McpReply): void =>
    resolve({ kind: "reply", reply, http: posted as Answer, sessionId: transport.sessionId });
  const unanswered = (): void =>
    resolve(
      broken ?? failure({ code: "network_error", message: `${new URL(url).host} sent no MCP answer.` }, "merchant"),
    );
  const close = (): void => void transport.close();
  const abort = (): void => {
    unanswered();
    close();
  };
  options.signal?.addEventListener("abort", abort);

  void transport
    .start()
    .then(() => transport.send(message as JSONRPCMessage, { onRequestStreamEnd: unanswered }))
    .then(() => {
      if (!isRequest) replied({});
      else if (!posted || posted.isJob || !isEventStream(posted)) unanswered();
    }, unanswered);
  // After `initialized` the SDK opens the stream on which the server speaks unasked. That lasts as long as the request.
  if (message.method !== "notifications/initialized")
    void promise.then(() => {
      isAnswered = true;
      // The HTTP answer outlives this exchange, and would keep the whole reply alive through this function.
      resolve = () => {};
      options.signal?.removeEventListener("abort", abort);
      // A stream that is left to end by itself keeps its connection for the next call.
      setTimeout(close, SECOND).unref();
    });
  return promise;
}
