import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import * as z from "zod";

/** An arm for the speed benchmark: the official client as an MCP tool, with no policy, no ledger and no relay. */

const scheme = new ExactEvmScheme(privateKeyToAccount(generatePrivateKey()));
const paidFetch = wrapFetchWithPayment(fetch, new x402Client().register("eip155:84532", scheme));
const server = new McpServer({ name: "official", version: "1" });
server.registerTool("paid_fetch", { inputSchema: { url: z.string() } }, async ({ url }) => ({
  content: [{ type: "text", text: await (await paidFetch(url)).text() }],
}));
await server.connect(new StdioServerTransport());
