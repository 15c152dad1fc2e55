import { randomBytes } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler, toWebRequest } from "@modelcontextprotocol/node";
import { createMcpHandler, isLegacyRequest } from "@modelcontextprotocol/server";
import { asObject } from "../../invoice/decode.ts";
import { readNames } from "../../ipc/names.ts";
import type { Log } from "../../system/log.ts";
import { type AgentApi, type Client, scopeSecret } from "../agent/agent-api.ts";
import { clientNameIn } from "../mcp/client-name.ts";
import type { Delivery } from "../mcp/deliveries.ts";
import { KEY_MARK } from "../mcp/read-purchase.ts";
import { createMcpServer } from "../mcp/server.ts";
import type { MemoryLease } from "../memory.ts";
import { wasWritten } from "./reply.ts";

/** MCP over HTTP since the revision 2026-07-28, which has no sessions: each request stands alone. */

export type ApiFor = (
  clientName: string | undefined,
  link: Pick<Client, "connection" | "closed" | "names">,
) => AgentApi;

/** Given to the SDK's adapter in place of a body, of which it would make two more copies. */
const NO_BODY = {};

export async function standsAlone(request: IncomingMessage, body: unknown): Promise<boolean> {
  return request.method === "POST" && !(await isLegacyRequest(await toWebRequest(request, NO_BODY), body));
}

/** The key that came after a receipt's id, in a call to `read_purchase`. */
function keyIn(body: unknown): string | undefined {
  const receiptId = asObject(asObject(asObject(body)?.params)?.arguments)?.receiptId;
  return typeof receiptId === "string" ? receiptId.split(KEY_MARK, 2)[1] : undefined;
}

/** One token may serve many people, so requests are one client's only if they show the same key. */
export async function serveExchange(
  { apiFor, log }: { apiFor: ApiFor; log: Log },
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
  lease: MemoryLease | undefined,
): Promise<void> {
  const { user, client: chosen } = readNames({}, request.headers);
  const key = chosen ?? keyIn(body) ?? randomBytes(12).toString("hex");
  const written = wasWritten(response);
  const clientName = clientNameIn(body);
  const session = {
    api: apiFor(clientName, { connection: scopeSecret(key), closed: written, names: { user, client: chosen } }),
    log,
    clientName,
    readKey: chosen === undefined ? key : undefined,
    // Here a client cancels by hanging up.
    sending: (_: unknown, delivery: Delivery) =>
      void written.then((arrived) => (arrived ? delivery.received() : delivery.lost())),
    leaseOf: () => lease,
  };
  const handler = createMcpHandler(() => createMcpServer(session), { legacy: "reject", maxSubscriptions: 0 });
  const fetch = (webRequest: Request): Promise<Response> => handler.fetch(webRequest, { parsedBody: body });
  await toNodeHandler({ fetch })(request, response, NO_BODY);
  await written;
  await handler.close();
}
