import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Link } from "../../ipc/link.ts";
import type { Log } from "../../system/log.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import { ClientLink } from "./client-link.ts";
import { parseMcpMessage } from "./object-body.ts";
import { createMcpServer, type McpSession } from "./server.ts";

/** `apiFor` is given the name that the MCP client calls itself. */
export function serveMcp(
  link: Link,
  apiFor: (clientName: () => string | undefined) => AgentApi,
  log: Log,
  fullByDefault: boolean,
): void {
  const client = new ClientLink(link, apiFor);
  const session: McpSession = {
    api: client.api,
    log,
    fullByDefault,
    sending: (id, delivery) => client.deliveries.add(id, delivery),
    leaseOf: (id) => client.leaseOf(id),
  };
  const transport: Transport = {
    async start() {
      // The SDK checks a message's shape as it dispatches it.
      client.listen((message) => transport.onmessage?.(message as JSONRPCMessage), parseMcpMessage);
      void link.closed.then(() => transport.onclose?.());
    },
    send: async (message) => client.send(message),
    close: async () => void link.socket.end(),
  };
  // The tools never change, so there is nothing to subscribe to.
  serveStdio(() => createMcpServer({ ...session, clientName: client.name }), { transport, maxSubscriptions: 0 });
}
