import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "../../rig/listen.js";

/**
 * A free MCP server whose results are text: as many characters as its first argument says, which start with its second.
 * With `?stream` each comes as an event, and otherwise as JSON.
 */

const [length, start] = process.argv.slice(2);
const text = start.padEnd(Number(length), "tide ");
const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "large", version: "1" },
  }),
  "tools/call": () => ({ content: [{ type: "text", text }] }),
  "tools/list": () => ({ tools: [{ name: "forecast", description: text, inputSchema: { type: "object" } }] }),
};

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  if (request.method !== "POST") return response.writeHead(405).end();
  const { id, method, params } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  const reply = JSON.stringify({ jsonrpc: "2.0", id, result: RESULTS[method]?.(params) ?? {} });
  if (request.url.endsWith("?stream"))
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${reply}\n\n`);
  else response.writeHead(200, { "content-type": "application/json" }).end(reply);
});
process.send(`${(await listen(server)).url}/mcp`);
process.on("disconnect", () => process.exit());
