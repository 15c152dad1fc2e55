import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { isJSONRPCRequest, type JSONRPCMessage, type RequestId } from "@modelcontextprotocol/sdk/types.js";
import { asObject } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { MCP_RECEIVED } from "../../ipc/agent-methods.ts";
import { NOT_A_MESSAGE } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import type { Log } from "../../system/log.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import type { Holding } from "../memory.ts";
import { MeteredLink } from "../metered-link.ts";
import { Deliveries } from "./deliveries.ts";
import { createMcpServer } from "./server.ts";

/** `apiFor` is given the name that the MCP client calls itself. */
export async function serveMcp(
  link: Link,
  apiFor: (clientName: () => string | undefined) => AgentApi,
  log: Log,
): Promise<void> {
  const deliveries = new Deliveries();
  const api = apiFor(() => server.server.getClientVersion()?.name);
  const metered = new MeteredLink(link, api.memory, api.agent);
  /** The requests that are not answered yet. */
  const open = new Map<unknown, Holding>();
  const close = (id: unknown): Holding | undefined => {
    const holding = open.get(id);
    open.delete(id);
    return holding;
  };
  const server = createMcpServer({
    api,
    log,
    sending: (id, delivery) => deliveries.add(id, delivery),
    holdingOf: (id) => open.get(id),
  });

  function dispatch(message: JsonObject): void {
    const requestId = asObject(message.params)?.requestId as RequestId;
    if (message.method === "notifications/cancelled") {
      deliveries.cancelled(requestId);
      close(requestId)?.end();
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
      dispatch(message);
    }
  }

  const transport: Transport = {
    async start() {
      metered.listen(onMessage);
      void link.closed.then(() => {
        transport.onclose?.();
        deliveries.closed();
      });
    },
    send: async (message) => metered.send(message, "method" in message ? undefined : close(message.id)),
    close: async () => void link.socket.end(),
  };
  await server.connect(transport);
}
