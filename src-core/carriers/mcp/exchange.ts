import { ReadableStream } from "node:stream/web";
import { type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { asObject, type HeaderMap, parseObject } from "../../invoice/decode.ts";
import type { McpReply } from "../../invoice/mcp-dialects.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { readWords } from "../../invoice/read-words.ts";
import type { PaidRequest } from "../../payment/request.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { MAX_MCP_REPLY_BYTES, SECOND } from "../../system/limits.ts";
import type { Answer, Broken, Carrier, Invoiced, Presented, Trip } from "../carrier.ts";

export interface Replied {
  kind: "reply";
  /** Empty for a message that is not a request. */
  reply: McpReply;
  /** The HTTP response that it came in. */
  http: Answer;
  sessionId: string | undefined;
}

export interface McpRoute {
  http: Carrier;
  url: string;
  headers: HeaderMap;
  sessionId?: string;
  protocolVersion?: string;
  /** Given whatever else the server sends on the way: progress, logs and its own requests. */
  onMessage(message: JsonObject): void;
}

const TOO_LARGE: Refusal = {
  code: "response_too_large",
  message: `The server's answer is over ${MAX_MCP_REPLY_BYTES / 1024 / 1024} MiB.`,
};

export function unsent(refusal: Refusal): Broken {
  const unheard = { status: null, retryAt: null, resultAt: undefined, considered: false, claim: () => null };
  return { kind: "failure", ...unheard, refusal, fault: null };
}

/** The server's own JSON-RPC error if it sent one, whatever its id. Its other words are kept apart from ours. */
function errorOf({ head, target }: Answer, text: string): McpReply {
  const error = asObject(parseObject(Buffer.from(text))?.error);
  if (typeof error?.code === "number" && typeof error.message === "string") return { error };
  const hint = {
    401: " It wants a credential, which the owner can put in PURSER_SERVER_HEADERS. Purser does not sign in by OAuth.",
    404: " Check that the URL is its Streamable HTTP endpoint.",
    405: " Check that the URL is its Streamable HTTP endpoint.",
  }[head.status];
  const message = `${new URL(target.url).host} answered HTTP ${head.status}.${hint ?? ""}`;
  return { error: { code: -32603, message, data: { merchantText: readWords(head.headers, Buffer.from(text)) } } };
}

/**
 * One message to a remote MCP server, and its reply. The SDK speaks Streamable HTTP, and the HTTP carrier makes each of its
 * requests, so the policy's host rules and limits hold here too. It never rejects.
 */
export function exchange(
  route: McpRoute,
  message: JsonObject,
  trip: Trip,
  payment?: Presented,
): Promise<Replied | Invoiced | Broken> {
  const { http, url, headers, sessionId, protocolVersion } = route;
  const { promise, resolve } = Promise.withResolvers<Replied | Invoiced | Broken>();
  const isRequest = message.method !== undefined && message.id !== undefined;
  let posted: Answer | undefined;
  let broken: Broken | undefined;

  /** After the paid request was taken, whatever goes wrong is about that one. */
  const failure = (refusal: Refusal, fault: Broken["fault"]): Broken =>
    posted ? { ...posted.explain(undefined), refusal, fault } : unsent(refusal);

  async function* read(answer: Answer): AsyncGenerator<Uint8Array> {
    let size = 0;
    try {
      for await (const chunk of answer.body) {
        size += chunk.length;
        if (size > MAX_MCP_REPLY_BYTES) return void resolve(failure(TOO_LARGE, "purser"));
        yield chunk;
      }
    } catch (error) {
      const { refusal, fault } = answer.explain(error);
      broken = failure(refusal, fault);
      throw error;
    } finally {
      answer.discard();
    }
  }

  async function fetch(_: unknown, init: RequestInit = {}): Promise<Response> {
    const isPost = init.method === "POST";
    const given = Object.fromEntries(new Headers(init.headers));
    const request = http.read({ url, method: init.method, headers: given, body: init.body as string | undefined });
    const leg = { ...trip, signal: AbortSignal.any([trip.signal, init.signal].filter((signal) => signal != null)) };
    const send = (ready: PaidRequest): ReturnType<Carrier["send"]> =>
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
    // A Response can have no body with some of these, and no status outside them.
    if (status < 200 || status > 599 || [204, 205, 304].includes(status)) {
      answer.discard();
      return new Response(null, { status: status === 204 ? 202 : 502 });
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
  transport.onmessage = (sent) => {
    const { id, method, result, error } = sent as JsonObject;
    if (method !== undefined) route.onMessage(sent as JsonObject);
    else if (id === message.id || id == null) replied((error ? { error } : { result }) as McpReply);
  };
  const close = (): void => void transport.close();
  const abort = (): void => {
    unanswered();
    close();
  };
  trip.signal?.addEventListener("abort", abort);

  void transport
    .start()
    .then(() => transport.send(message as JSONRPCMessage, { onRequestStreamEnd: unanswered }))
    .then(
      () => {
        if (!isRequest) replied({});
        else if (posted?.isJob || !/^text\/event-stream/i.test(posted?.head.headers["content-type"] ?? ""))
          unanswered();
      },
      (error: { data?: { text?: string } }) =>
        posted?.isError ? replied(errorOf(posted, error.data?.text ?? "")) : unanswered(),
    );
  // After `initialized` the SDK opens the stream on which the server speaks unasked. That lasts as long as the trip.
  if (message.method !== "notifications/initialized")
    void promise.then(() => {
      trip.signal?.removeEventListener("abort", abort);
      // A stream that is left to end by itself keeps its connection for the next call.
      setTimeout(close, SECOND).unref();
    });
  return promise;
}
