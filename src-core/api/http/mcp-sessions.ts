import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { NodeStreamableHTTPServerTransport } from "@modelcontextprotocol/node";
import {
  isInitializeRequest,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type RequestId,
} from "@modelcontextprotocol/server";
import { LRUCache } from "lru-cache";
import { type Names, readNames } from "../../ipc/names.ts";
import { MAX_HTTP_SESSIONS } from "../../system/limits.ts";
import type { Log } from "../../system/log.ts";
import { clientNameIn } from "../mcp/client-name.ts";
import { Deliveries } from "../mcp/deliveries.ts";
import { createMcpServer } from "../mcp/server.ts";
import type { MemoryLease } from "../memory.ts";
import { type ApiFor, serveExchange, standsAlone } from "./mcp-exchange.ts";
import { reply, wasWritten } from "./reply.ts";

interface Session {
  transport: NodeStreamableHTTPServerTransport;
  deliveries: Deliveries;
  /** Those of the request that opened it. */
  names: Pick<Names, "user" | "client">;
  /** Of the requests that are not answered yet. */
  leases: Map<RequestId, MemoryLease>;
}

async function refuse(response: ServerResponse, status: number, message: string): Promise<void> {
  await reply(response, status, { jsonrpc: "2.0", id: null, error: { code: -32000, message } });
}

/** MCP over Streamable HTTP, for the holders of one token. Revisions before 2026-07-28 have sessions. */
export class McpSessions {
  readonly #apiFor: ApiFor;
  readonly #log: Log;
  /** The one that was used longest ago makes way for a new one. */
  readonly #sessions = new LRUCache<string, Session>({
    max: MAX_HTTP_SESSIONS,
    disposeAfter: ({ transport }, _, why) => why === "evict" && transport.close(),
  });

  constructor(apiFor: ApiFor, log: Log) {
    this.#apiFor = apiFor;
    this.#log = log;
  }

  async handle(request: IncomingMessage, response: ServerResponse, body: unknown, lease?: MemoryLease): Promise<void> {
    const id = request.headers["mcp-session-id"];
    if (id === undefined && (await standsAlone(request, body)))
      return serveExchange({ apiFor: this.#apiFor, log: this.#log }, request, response, body, lease);
    const names = readNames({}, request.headers);
    const session =
      typeof id === "string"
        ? this.#sessions.get(id)
        : isInitializeRequest(body)
          ? await this.#open(clientNameIn(body), names)
          : undefined;
    if (!session) {
      const message = id === undefined ? "Send initialize first." : "This session has ended. Send initialize again.";
      return refuse(response, id === undefined ? 400 : 404, message);
    }
    const isAnothers = (name: "user" | "client"): boolean =>
      names[name] !== undefined && names[name] !== session.names[name];
    if (isAnothers("user") || isAnothers("client"))
      return refuse(
        response,
        400,
        "This session is for another Purser-User or Purser-Client. Give each a session of its own.",
      );
    const { transport, deliveries, leases } = session;
    const messages = [body].flat();
    const ids = messages.filter(isJSONRPCRequest).map((message) => message.id);
    if (lease) for (const requestId of ids) leases.set(requestId, lease);
    const cancelled = messages
      .filter(isJSONRPCNotification)
      .flatMap(({ method, params }) => (method === "notifications/cancelled" ? (params?.requestId as RequestId) : []));
    for (const requestId of cancelled) deliveries.cancelled(requestId);
    const written = wasWritten(response).then((arrived) => {
      for (const requestId of ids) {
        if (leases.get(requestId) === lease) leases.delete(requestId);
        if (arrived) deliveries.received(requestId);
        else {
          // There is no stream to resume, so a client that hangs up has given the call up.
          transport.onmessage?.({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
          deliveries.cancelled(requestId);
        }
      }
    });
    await transport.handleRequest(request, response, body);
    await written;
    // A cancelled request gets no answer, so its response would stay open, and hold its memory.
    for (const requestId of cancelled) transport.closeSSEStream(requestId);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map(({ transport }) => transport.close()));
  }

  async #open(clientName: string | undefined, { user, client }: Names): Promise<Session> {
    const deliveries = new Deliveries();
    const closed = Promise.withResolvers<void>();
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void this.#sessions.set(id, session),
    });
    const session: Session = { transport, deliveries, names: { user, client }, leases: new Map() };
    transport.onclose = () => {
      this.#sessions.delete(transport.sessionId ?? "");
      deliveries.closed();
      closed.resolve();
    };
    const server = createMcpServer({
      api: this.#apiFor(clientName, { closed: closed.promise, names: session.names }),
      log: this.#log,
      clientName,
      sending: (id, delivery) => deliveries.add(id, delivery),
      leaseOf: (id) => session.leases.get(id),
    });
    await server.connect(transport);
    return session;
  }
}
