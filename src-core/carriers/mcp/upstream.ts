import { randomUUID } from "node:crypto";
import { asObject, listIn } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { HELLO_TIMEOUT_MS, MAX_MCP_LIST_PAGES, MAX_MCP_SCHEMA_BYTES } from "../../system/limits.ts";
import type { Broken, Invoiced, Presented, SendOptions } from "../carrier.ts";
import type { Jar } from "../cookies.ts";
import { exchange, type McpRoute, type Replied, unsent } from "./exchange.ts";
import { paramHeaders } from "./param-headers.ts";
import { SseSession, STREAM_OVER } from "./sse-session.ts";

export type Sent = Replied | Invoiced | Broken;

/** The server's error for a call that lacks a header which the tool's schema asks for. */
const HEADER_MISMATCH = -32020;

const INITIALIZED = { jsonrpc: "2.0", method: "notifications/initialized" };

/** How a server of the older transport answers a POST to its stream's URL, by the specification. */
const MAY_SPEAK_SSE = [400, 404, 405];

/** An id for a request that the client did not make, since a session may not see one id twice. */
export function ownId(): string {
  return `purser-${randomUUID()}`;
}

/** The specification says 404. Servers written after the SDK's examples say 400, and name the session. */
function isSessionGone(sent: Sent): boolean {
  if (sent.kind !== "reply") return sent === STREAM_OVER;
  return sent.http.status === 404 || (sent.http.status === 400 && /session/i.test(JSON.stringify(sent.reply.error)));
}

/** One client's session with a remote MCP server. */
export class Upstream {
  readonly route: McpRoute;
  readonly #rules: () => Pick<SendOptions, "policies" | "tokens"> | Refusal;
  /** A load balancer may keep a session on its server by a cookie. */
  readonly #jar: Jar;
  readonly #closing = new AbortController();
  readonly #paid = new Set<Promise<Sent>>();
  /** The schemas of those tools that want headers, as JSON. */
  readonly #schemas = new Map<unknown, string>();
  #schemaBytes = 0;
  #initialize: JsonObject | undefined;
  #listening: AbortController | undefined;
  /** Set if the server speaks only the older transport. */
  #sse: SseSession | undefined;
  /** Nothing may overtake a handshake. */
  #handshake: Promise<unknown> = Promise.resolve();

  constructor(route: McpRoute, rules: () => Pick<SendOptions, "policies" | "tokens"> | Refusal) {
    this.route = route;
    this.#rules = rules;
    this.#jar = route.http.jars.open(null);
  }

  /** The server can tell this client from another, and may have been told who it is. */
  get isInSession(): boolean {
    return this.route.sessionId !== undefined || this.#sse !== undefined || !this.#jar.isEmpty;
  }

  /** For a message that is never paid for. */
  pass(message: JsonObject, signal?: AbortSignal): Promise<Sent> {
    if (message.method === "initialize") this.#initialize = message;
    if (message.method === "initialize" || message.method === INITIALIZED.method)
      return this.#shake(() => this.#greet(message));
    const options = this.#options(signal ?? this.#closing.signal);
    return "code" in options ? Promise.resolve(unsent(options)) : this.send(message, options);
  }

  /** A server that has forgotten the session has not looked at the message, so it gets it again in a new one. */
  send(message: JsonObject, options: SendOptions, payment?: Presented): Promise<Sent> {
    const sending = this.#handshake.then(async () => {
      const [handshake, initialize] = [this.#handshake, this.#initialize];
      const sent = await this.#exchange(message, options, payment);
      if (message.method === "tools/call" && sent.kind === "reply" && sent.reply.error?.code === HEADER_MISMATCH) {
        await this.#listTools(message, options);
        return this.#exchange({ ...message, id: ownId() }, options, payment);
      }
      if (!initialize || message.id === undefined || message.method === undefined || !isSessionGone(sent)) return sent;
      const again = async (): Promise<Sent> => {
        const greeted = await this.#greet({ ...initialize, id: ownId() });
        return greeted.kind === "reply" && greeted.reply.result ? this.#greet(INITIALIZED) : greeted;
      };
      await (handshake === this.#handshake ? this.#shake(again) : this.#handshake);
      return this.#exchange(message, options, payment);
    });
    if (payment) {
      this.#paid.add(sending);
      void sending.then(() => this.#paid.delete(sending));
    }
    return sending;
  }

  /** The session is ended only once what was paid for has arrived. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#paid);
    this.#listening?.abort();
    this.#sse?.close();
    const { http, url, headers, sessionId, protocolVersion = "" } = this.route;
    if (sessionId === undefined) return;
    const session = { "mcp-session-id": sessionId, "mcp-protocol-version": protocolVersion };
    const request = http.read({ url, method: "DELETE", headers: { ...headers, ...session } });
    const options = this.#options(AbortSignal.timeout(HELLO_TIMEOUT_MS));
    const answer = !("code" in request || "code" in options) && (await http.send(request, options));
    if (answer && answer.kind === "answer") answer.discard();
  }

  #options(signal: AbortSignal): SendOptions | Refusal {
    const rules = this.#rules();
    return "code" in rules ? rules : { ...rules, signal, jar: this.#jar, signIn: async () => undefined };
  }

  #shake(work: () => Promise<Sent>): Promise<Sent> {
    const done = this.#handshake.then(work);
    this.#handshake = done;
    return done;
  }

  async #greet(message: JsonObject): Promise<Sent> {
    this.#listening?.abort();
    this.#listening = new AbortController();
    const options = this.#options(this.#listening.signal);
    if ("code" in options) return unsent(options);
    const sent = await (message.method === "initialize"
      ? this.#open(message, options)
      : this.#carry(this.route, message, options));
    if (message.method === "initialize" && sent.kind === "reply" && sent.reply.result) {
      const { protocolVersion } = sent.reply.result;
      this.route.sessionId = sent.sessionId;
      this.route.protocolVersion = typeof protocolVersion === "string" ? protocolVersion : undefined;
    }
    if (this.#closing.signal.aborted) {
      this.#listening.abort();
      if (this.#paid.size === 0) this.#sse?.close();
    }
    return sent;
  }

  /** Tries Streamable HTTP, and then the older transport. */
  async #open(initialize: JsonObject, options: SendOptions): Promise<Sent> {
    this.#sse?.close();
    const sent = await exchange(this.route, initialize, options);
    if (sent.kind !== "reply") return sent;
    if (!sent.http.isError) this.#sse = undefined;
    const sse = MAY_SPEAK_SSE.includes(sent.http.head.status) && (await SseSession.open(this.route, options));
    if (!(sse instanceof SseSession)) return sse || sent;
    this.#sse = sse;
    return sse.exchange(initialize, options);
  }

  #carry(route: McpRoute, message: JsonObject, options: SendOptions, payment?: Presented): Promise<Sent> {
    return this.#sse ? this.#sse.exchange(message, options, payment) : exchange(route, message, options, payment);
  }

  /** The client may have listed the tools through an earlier core, and has no reason to list them again. */
  async #listTools(call: JsonObject, options: SendOptions): Promise<void> {
    const { _meta } = asObject(call.params) ?? {};
    let cursor: unknown;
    for (let page = 0; page < MAX_MCP_LIST_PAGES && (page === 0 || cursor); page++) {
      const list = { jsonrpc: "2.0", id: ownId(), method: "tools/list", params: { _meta, cursor } };
      const sent = await this.#exchange(list, options);
      cursor = sent.kind === "reply" && sent.reply.result?.nextCursor;
    }
  }

  #remember(name: string, schema: unknown): void {
    const [text, before] = [JSON.stringify(schema) ?? "", this.#schemas.get(name)];
    if (before) this.#schemaBytes -= name.length + before.length;
    this.#schemas.delete(name);
    const bytes = this.#schemaBytes + name.length + text.length;
    if (bytes > MAX_MCP_SCHEMA_BYTES || !text.includes("x-mcp-header")) return;
    this.#schemas.set(name, text);
    this.#schemaBytes = bytes;
  }

  async #exchange(message: JsonObject, options: SendOptions, payment?: Presented): Promise<Sent> {
    if (options.signal?.aborted) return unsent({ code: "cancelled", message: "The call was given up." });
    const params = asObject(message.params);
    const schema = message.method === "tools/call" && this.#schemas.get(params?.name);
    const mirrored = schema && paramHeaders(JSON.parse(schema), params?.arguments);
    const route = { ...this.route, headers: { ...this.route.headers, ...mirrored } };
    const sent = await this.#carry(route, message, { ...options, jar: this.#jar }, payment);
    // Since 2026-07-28 there is no handshake, and closing the request's stream has already said this.
    if (
      sent.kind === "failure" &&
      options.signal?.aborted &&
      this.#initialize &&
      message.method &&
      message.id !== undefined
    )
      void this.pass(
        { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: message.id } },
        AbortSignal.timeout(HELLO_TIMEOUT_MS),
      );
    const tools = message.method === "tools/list" && sent.kind === "reply" && sent.reply.result?.tools;
    for (const { name, inputSchema } of listIn(tools).map((tool) => asObject(tool) ?? {}))
      if (typeof name === "string") this.#remember(name, inputSchema);
    return sent;
  }
}
