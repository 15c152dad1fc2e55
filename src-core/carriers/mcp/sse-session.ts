import { asObject } from "../../invoice/decode.ts";
import type { McpReply } from "../../invoice/mcp-dialects.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { readSmallBody } from "../../net/body.ts";
import type { Target } from "../../payment/payment.ts";
import {
  MAX_INVOICE_BYTES,
  MAX_RESPONSE_MS,
  MCP_ENDPOINT_WAIT_MS,
  MCP_QUESTION_MS,
  SECOND,
} from "../../system/limits.ts";
import type { Answer, Broken, Invoiced, Presented, SendOptions } from "../carrier.ts";
import { allowingSilence, errorOf, inTurn, type McpRoute, type Replied, TOO_LARGE, unsent } from "./exchange.ts";
import { isEventStream, MessageTooLargeError, readMessages } from "./read-messages.ts";

type Failed = Pick<Broken, "refusal" | "fault">;

/** The message was not sent, so it can go again in a new session. */
export const STREAM_OVER = unsent({ code: "network_error", message: "The server's event stream has ended." });

const FOREIGN_ENDPOINT = unsent({
  code: "insecure_redirect",
  message: "The server's event stream asks for messages at another origin, where Purser sends none.",
});

const STREAM_CUT: Failed = {
  refusal: { code: "network_error", message: "The server's event stream ended before its answer." },
  fault: "merchant",
};

/** A request whose reply is yet to come on the stream. */
interface Waiter {
  end(outcome: { reply: McpReply } | Failed): void;
  /** Starts the limit on silence anew. */
  heard(isQuestion: boolean): void;
}

/**
 * A session in MCP's transport of 2024-11-05, "HTTP with SSE". One GET stays open and brings all that the server says. Its
 * first event names an endpoint, to which each message is posted. The HTTP carrier makes each request, under the policy.
 */
export class SseSession {
  readonly #route: McpRoute;
  readonly #stream = new AbortController();
  readonly #waiters = new Map<string, Waiter>();
  #endpoint = "";

  private constructor(route: McpRoute) {
    this.#route = route;
  }

  /** Undefined if the server does not speak this transport. */
  static async open(route: McpRoute, options: SendOptions): Promise<SseSession | Broken | undefined> {
    const request = route.http.read({ url: route.url, headers: { ...route.headers, accept: "text/event-stream" } });
    if ("code" in request) return undefined;
    const session = new SseSession(route);
    const giveUp = setTimeout(() => session.close(), MCP_ENDPOINT_WAIT_MS);
    const lasting = { ...options, policies: allowingSilence(options, MAX_RESPONSE_MS), signal: session.#stream.signal };
    const answer = await route.http.send(request, lasting);
    const named = Promise.withResolvers<string | undefined>();
    if (answer.kind === "answer" && !answer.isError && isEventStream(answer))
      void session.#listen(answer, named.resolve).then(() => named.resolve(undefined));
    else named.resolve(undefined);
    const path = await named.promise;
    clearTimeout(giveUp);

    const endpoint = path === undefined ? null : URL.parse(path, (answer as Answer).target.url);
    // Each message goes there with the owner's headers, and is judged under the host of the server's URL.
    if (endpoint?.origin !== new URL(route.url).origin) {
      session.close();
      return endpoint ? FOREIGN_ENDPOINT : undefined;
    }
    session.#endpoint = endpoint.href;
    return session;
  }

  close(): void {
    this.#stream.abort();
  }

  /** One message, and its reply. It never rejects. */
  async exchange(message: JsonObject, options: SendOptions, payment?: Presented): Promise<Replied | Invoiced | Broken> {
    if (this.#stream.signal.aborted) return STREAM_OVER;
    const isRequest = message.method !== undefined && message.id !== undefined;
    // The reply may overtake the answer to the POST.
    const waiting = isRequest ? this.#await(message.id, options) : undefined;
    try {
      const posted = await this.#post(message, options, payment);
      if (posted.kind !== "answer") return posted;
      const body = await readSmallBody(posted.body, MAX_INVOICE_BYTES).catch(() => null);
      posted.discard();
      if (posted.isError) return { kind: "reply", reply: errorOf(posted, body), http: posted, sessionId: undefined };
      const outcome = (await waiting?.outcome) ?? { reply: {} };
      if (!("reply" in outcome)) return { ...posted.explain(undefined), ...outcome };
      // Its 202 said only that the message had arrived, and is no job to be polled.
      const http = { ...posted, status: 200, head: { ...posted.head, status: 200 } };
      return { kind: "reply", reply: outcome.reply, http, sessionId: undefined };
    } finally {
      waiting?.stop();
    }
  }

  /** The endpoint names the session. So the ledger gets the server's own URL, and a resend goes to the session of its day. */
  async #post(message: JsonObject, options: SendOptions, payment?: Presented): Promise<Invoiced | Answer | Broken> {
    const { http, headers, protocolVersion } = this.#route;
    const own = new URL(this.#route.url).href;
    const request = http.read({
      url: this.#endpoint,
      method: "POST",
      headers: { ...headers, ...(protocolVersion && { "mcp-protocol-version": protocolVersion }) },
      body: JSON.stringify(message),
    });
    if ("code" in request) return unsent(request);
    const moved = (target: Target, from: string, url: string): Target =>
      target.url === from ? { ...target, url } : target;
    const sent = payment
      ? await http.pay(request, options, { ...payment, target: moved(payment.target, own, request.url) })
      : await http.send(request, options);
    if (sent.kind === "failure") return sent;
    const target = moved(sent.target, request.url, own);
    return sent.kind === "answer" ? { ...sent, target, head: { ...sent.head, url: target.url } } : { ...sent, target };
  }

  #await(id: unknown, options: SendOptions): { outcome: Promise<{ reply: McpReply } | Failed>; stop(): void } {
    const { promise: outcome, resolve: end } = Promise.withResolvers<{ reply: McpReply } | Failed>();
    let seconds = Math.min(...options.policies.map(({ timeouts }) => timeouts.responseSeconds));
    let timer: NodeJS.Timeout | undefined;
    const expire = (): void => {
      const message = `The server sent nothing for ${seconds} s.`;
      end({ refusal: { code: "timeout", rule: "timeouts.responseSeconds", message }, fault: "purser" });
    };
    function heard(isQuestion: boolean): void {
      if (isQuestion) seconds = Math.max(seconds, MCP_QUESTION_MS / SECOND);
      clearTimeout(timer);
      timer = setTimeout(expire, seconds * SECOND);
    }
    const abort = (): void =>
      end({ refusal: { code: "cancelled", message: "The call was given up." }, fault: "purser" });
    const key = JSON.stringify(id);
    this.#waiters.set(key, { end, heard });
    options.signal?.addEventListener("abort", abort);
    heard(false);
    return {
      outcome,
      stop: () => {
        clearTimeout(timer);
        options.signal?.removeEventListener("abort", abort);
        this.#waiters.delete(key);
      },
    };
  }

  #take(message: JsonObject): void {
    const [result, error] = [asObject(message.result), asObject(message.error)];
    if (typeof message.method === "string") {
      for (const waiter of this.#waiters.values()) waiter.heard(message.id !== undefined);
      this.#route.onMessage(message);
    } else if (result || error)
      this.#waiters.get(JSON.stringify(message.id))?.end({ reply: error ? { error } : { result } });
  }

  async #listen(answer: Answer, onEndpoint: (path: string) => void): Promise<void> {
    let [messages, failed] = [0, STREAM_CUT];
    const take = (message: JsonObject): void => {
      messages++;
      this.#take(message);
    };
    try {
      const body = inTurn(answer.body, this.#route, () => messages);
      // What it yields is for resuming a stream, which this transport cannot.
      for await (const _ of readMessages({ ...answer, body }, take, onEndpoint));
    } catch (error) {
      const { refusal, fault } = answer.explain(error);
      failed = error instanceof MessageTooLargeError ? { refusal: TOO_LARGE, fault: "purser" } : { refusal, fault };
    }
    answer.discard();
    this.close();
    for (const waiter of this.#waiters.values()) waiter.end(failed);
  }
}
