import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/sdk/types.js";
import { asObject } from "../../invoice/decode.ts";
import { MCP_RECEIVED } from "../../ipc/agent-methods.ts";
import { parseLine } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import type { Log } from "../../system/log.ts";
import type { AgentApi } from "../agent/agent-api.ts";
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
  const server = createMcpServer({ api, log, sending: (id, delivery) => deliveries.add(id, delivery) });

  const transport: Transport = {
    async start() {
      link.listen((line) => {
        const message = asObject(parseLine(line));
        const requestId = asObject(message?.params)?.requestId as RequestId;
        if (message?.method === MCP_RECEIVED) return deliveries.received(requestId);
        if (message?.method === "notifications/cancelled") deliveries.cancelled(requestId);
        // The SDK checks the message's shape as it dispatches it.
        if (message) transport.onmessage?.(message as JSONRPCMessage);
        else link.send({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "Not a JSON-RPC message." } });
      });
      void link.closed.then(() => {
        transport.onclose?.();
        deliveries.closed();
      });
    },
    send: async (message) => void link.send(message),
    close: async () => void link.socket.end(),
  };
  await server.connect(transport);
}
