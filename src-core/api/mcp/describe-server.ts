import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { LATEST_PROTOCOL_VERSION, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/sdk/types.js";
import type { ServerDescription } from "../../ipc/agent-methods.ts";
import { createMcpServer, type McpSession } from "./server.ts";

/** Asks the real server for the answers that never change. The build keeps them for the relay. */
export async function describeServer(): Promise<ServerDescription> {
  const [near, far] = InMemoryTransport.createLinkedPair();
  // Neither question reaches the session.
  await createMcpServer({} as McpSession).connect(far);
  const ask = (method: string, params: Record<string, unknown>): Promise<object> =>
    new Promise((resolve, reject) => {
      near.onmessage = (answer) => ("result" in answer ? resolve(answer.result) : reject(answer));
      void near.send({ jsonrpc: "2.0", id: method, method, params });
    });
  const clientInfo = { name: "build", version: "1" };
  return {
    protocolVersions: SUPPORTED_PROTOCOL_VERSIONS,
    initialize: await ask("initialize", { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo }),
    tools: await ask("tools/list", {}),
  };
}
