import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ListRootsResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe } from "vitest";
import { listen } from "../rig/listen.js";
import { RELAY } from "../rig/owner.js";
import { buyThroughProxy, startRun } from "../rig/run.js";
import { test } from "./fixtures.js";

/** A free MCP server with sessions, which notes each POST. */
async function startMcpServer(owner) {
  const [sessions, posts] = [new Map(), []];
  async function newSession() {
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => sessions.set(id, transport),
    });
    const server = new McpServer({ name: "tides", version: "1" });
    server.registerTool("tides", {}, () => ({ content: [{ type: "text", text: "06:42" }] }));
    server.registerTool("ask", {}, async ({ sendRequest }) => {
      const { roots } = await sendRequest({ method: "roots/list" }, ListRootsResultSchema);
      return { content: [{ type: "text", text: roots[0].uri }] };
    });
    await server.connect(transport);
    return transport;
  }
  const { url, stop } = await listen(
    createServer(async (request, response) => {
      if (request.method === "POST") posts.push(request.url);
      const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newSession());
      await transport.handleRequest(request, response);
    }),
  );
  owner.onClose(stop);
  return { url, posts };
}

describe.concurrent("while paused", () => {
  test("a search asks no site for its list", async ({ newOwner, newMerchant, expect }) => {
    const [owner, site] = [await newOwner({ policy: { agents: { idle: { paused: true } } } }), await newMerchant()];
    const [agent, idle] = [await owner.agent(), await owner.agent({ name: "idle" })];
    const query = { query: "tides", origin: site.url };
    expect((await idle.call("find_services", query)).denyCode).toBe("paused");
    await owner.cli(["pause"]);
    expect((await agent.call("find_services", query)).denyCode).toBe("paused");
    expect(site.requests).toEqual([]);
    expect(await agent.call("find_services", { query: "tides" })).not.toHaveProperty("denyCode");
  });

  test("a remote MCP server hears nothing, and its session goes on afterwards", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { url, posts } = await startMcpServer(owner);
    const connect = () => owner.agent({ args: [RELAY, "--server", url] });
    const { client } = await connect();
    await owner.cli(["pause"]);
    const heard = posts.length;
    await expect(connect()).rejects.toThrow("paused");
    // A new core owes the server a handshake, which has to wait as well.
    await owner.killCore();
    await expect(client.listTools()).rejects.toThrow("paused");
    await client.notification({ method: "notifications/note", params: { text: "anything" } });
    expect([await client.ping(), posts.length]).toEqual([{}, heard]);

    await owner.unlocked(["resume"]);
    expect((await client.callTool({ name: "tides" })).content).toEqual([{ type: "text", text: "06:42" }]);
  });

  test("a call that is under way gets the client's answer to the server's question", async ({ newOwner, expect }) => {
    const owner = await newOwner();
    const { client } = await owner.agent({ args: [RELAY, "--server", (await startMcpServer(owner)).url] });
    client.fallbackRequestHandler = async () => {
      await owner.cli(["pause"]);
      return { roots: [{ uri: "file:///tides" }] };
    };
    expect((await client.callTool({ name: "ask" })).content).toEqual([{ type: "text", text: "file:///tides" }]);
  });

  test.for([
    ["another wallet's key", { PURSER_PRIVATE_KEY: `0x${"11".repeat(32)}` }],
    ["a key file that is gone", { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: "gone.key" }],
  ])("nothing is paid, even if the shell that paused names %s", async ([, env], { rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    expect(await owner.cli(["pause"], { env })).toMatchObject({ code: 0, stderr: "" });
    expect((await agent.fetch(`${rig.shop.url}/tides`)).denyCode).toBe("paused");
    expect(await owner.paid()).toBe(0n);
  });

  test("a run's command makes its own free requests, and is paid for nothing", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    await owner.cli(["pause"]);
    const { proxy } = await startRun(owner);
    expect((await buyThroughProxy(proxy, `${rig.shop.url}/free`)).status).toBe(200);
    expect((await buyThroughProxy(proxy, `${rig.shop.url}/tides`)).denyCode).toBe("paused");
    expect(await owner.paid()).toBe(0n);
  });
});
