import { isJSONRPCRequest, type RequestId } from "@modelcontextprotocol/server";
import { asObject } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { MCP_RECEIVED } from "../../ipc/agent-methods.ts";
import { NOT_A_MESSAGE } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import type { MemoryLease } from "../memory.ts";
import { MeteredLink } from "../metered-link.ts";
import { clientNameIn } from "./client-name.ts";
import { Deliveries } from "./deliveries.ts";

/** An MCP client at the other end of `purser-mcp`: its name, its open requests, and the results on their way to it. */
export class ClientLink {
  readonly api: AgentApi;
  readonly deliveries = new Deliveries();
  /** What the client calls itself. */
  name: string | undefined;
  readonly #metered: MeteredLink;
  readonly #open = new Map<unknown, MemoryLease>();

  constructor(link: Link, apiFor: (clientName: () => string | undefined) => AgentApi) {
    this.api = apiFor(() => this.name);
    this.#metered = new MeteredLink(link, this.api.memory, this.api.agent);
    void link.closed.then(() => this.deliveries.closed());
  }

  /** Undefined once the request is answered or given up. */
  leaseOf(id: RequestId): MemoryLease | undefined {
    return this.#open.get(id);
  }

  listen(dispatch: (message: JsonObject) => void, parse?: (line: string) => unknown): void {
    this.#metered.listen((message, lease) => {
      const refuse = (id: unknown, code: number, why: string): void =>
        this.#metered.send({ jsonrpc: "2.0", id, error: { code, message: why } }, lease);
      const id = message?.id !== undefined && isJSONRPCRequest(message) ? message.id : undefined;
      if (!message) return refuse(null, -32700, NOT_A_MESSAGE);
      if (this.#open.has(id)) return refuse(id, -32600, "A request with this id is still under way.");
      if (id === undefined) lease.end();
      else this.#open.set(id, lease);
      this.name ??= clientNameIn(message);
      if (!this.#endsHere(message)) dispatch(message);
    }, parse);
  }

  send(message: JsonObject): void {
    this.#metered.send(message, "method" in message ? undefined : this.#close(message.id));
  }

  #endsHere({ method, params }: JsonObject): boolean {
    const requestId = asObject(params)?.requestId as RequestId;
    if (method === MCP_RECEIVED) this.deliveries.received(requestId);
    if (method !== "notifications/cancelled") return method === MCP_RECEIVED;
    this.deliveries.cancelled(requestId);
    const lease = this.#close(requestId);
    lease?.end();
    // The SDK takes the revision from a connection's first message, and a stray notice must not be that.
    return !lease;
  }

  #close(id: unknown): MemoryLease | undefined {
    const lease = this.#open.get(id);
    this.#open.delete(id);
    return lease;
  }
}
