import { isJSONRPCRequest, type JSONRPCMessage, type RequestId, type Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { asObject } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { MCP_RECEIVED } from "../../ipc/agent-methods.ts";
import { NOT_A_MESSAGE } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import type { Log } from "../../system/log.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import type { Holding } from "../memory.ts";
import { MeteredLink } from "../metered-link.ts";
import { clientNameIn } from "./client-name.ts";
import { Deliveries } from "./deliveries.ts";
import { parseMcpMessage } from "./object-body.ts";
import { createMcpServer, type McpSession } from "./server.ts";

/** `apiFor` is given the name that the MCP client calls itself. */
export function serveMcp(link: Link, apiFor: (clientName: () => string | undefined) => AgentApi, log: Log): void {
  const deliveries = new Deliveries();
  let clientName: string | undefined;
  const api = apiFor(() => clientName);
  const metered = new MeteredLink(link, api.memory, api.agent);
  /** The requests that are not answered yet. */
  const open = new Map<unknown, Holding>();
  const close = (id: unknown): Holding | undefined => {
    const holding = open.get(id);
    open.delete(id);
    return holding;
  };
  const session: McpSession = {
    api,
    log,
    sending: (id, delivery) => deliveries.add(id, delivery),
    holdingOf: (id) => open.get(id),
  };

  function dispatch(message: JsonObject): void {
    const requestId = asObject(message.params)?.requestId as RequestId;
    if (message.method === "notifications/cancelled") {
      deliveries.cancelled(requestId);
      const holding = close(requestId);
      // The SDK takes the revision from a connection's first message, and a stray notice must not be that.
      if (!holding) return;
      holding.end();
    }
    if (message.method === MCP_RECEIVED) deliveries.received(requestId);
    // The SDK checks the message's shape as it dispatches it.
    else transport.onmessage?.(message as JSONRPCMessage);
  }

  function onMessage(message: JsonObject | undefined, holding: Holding): void {
    const refuse = (id: unknown, code: number, why: string): void =>
      metered.send({ jsonrpc: "2.0", id, error: { code, message: why } }, holding);
    const id = message?.id !== undefined && isJSONRPCRequest(message) ? message.id : undefined;
    if (!message) refuse(null, -32700, NOT_A_MESSAGE);
    else if (open.has(id)) refuse(id, -32600, "A request with this id is still under way.");
    else {
      if (id === undefined) holding.end();
      else open.set(id, holding);
      clientName ??= clientNameIn(message);
      dispatch(message);
    }
  }

  const transport: Transport = {
    async start() {
      metered.listen(onMessage, parseMcpMessage);
      void link.closed.then(() => {
        transport.onclose?.();
        deliveries.closed();
      });
    },
    send: async (message) => metered.send(message, "method" in message ? undefined : close(message.id)),
    close: async () => void link.socket.end(),
  };
  // The tools never change, so there is nothing to subscribe to.
  serveStdio(() => createMcpServer({ ...session, clientName }), { transport, maxSubscriptions: 0 });
}
