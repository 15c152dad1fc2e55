import {
  CLIENT_CAPABILITIES_META_KEY,
  InMemoryTransport,
  LATEST_PROTOCOL_VERSION,
  PROTOCOL_VERSION_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { ServerDescription } from "../../ipc/agent-methods.ts";
import { createMcpServer, type McpSession } from "./server.ts";

/** The revisions that have no `initialize`. A client of a later one waits for the core to answer. */
const REVISIONS = ["2026-07-28"];

function connect(): (method: string, params: Record<string, unknown>) => Promise<object> {
  const [near, far] = InMemoryTransport.createLinkedPair();
  // No question reaches the session.
  serveStdio(() => createMcpServer({} as McpSession), { transport: far });
  return (method, params) =>
    new Promise((resolve, reject) => {
      near.onmessage = (answer) => ("result" in answer ? resolve(answer.result) : reject(answer));
      void near.send({ jsonrpc: "2.0", id: method, method, params });
    });
}

async function describeRevision(revision: string): Promise<[string, Record<string, object>]> {
  const ask = connect();
  const params = { _meta: { [PROTOCOL_VERSION_META_KEY]: revision, [CLIENT_CAPABILITIES_META_KEY]: {} } };
  return [
    revision,
    { "server/discover": await ask("server/discover", params), "tools/list": await ask("tools/list", params) },
  ];
}

/** Asks the real server for the answers that never change. The build keeps them for the relay. */
export async function describeServer(): Promise<ServerDescription> {
  const ask = connect();
  const clientInfo = { name: "build", version: "1" };
  return {
    protocolVersions: SUPPORTED_PROTOCOL_VERSIONS,
    initialize: await ask("initialize", { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo }),
    tools: await ask("tools/list", {}),
    byRevision: Object.fromEntries(await Promise.all(REVISIONS.map(describeRevision))),
  };
}
