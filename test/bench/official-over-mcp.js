import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import * as z from "zod";
import { createOfficialFetch } from "./official-fetch.js";

/** An arm for the speed benchmark: the official client as an MCP tool, with no policy, no ledger and no relay. */

const paidFetch = createOfficialFetch();
const server = new McpServer({ name: "official", version: "1" });
server.registerTool("paid_fetch", { inputSchema: { url: z.string() } }, async ({ url }) => ({
  content: [{ type: "text", text: await (await paidFetch(url)).text() }],
}));
await server.connect(new StdioServerTransport());
