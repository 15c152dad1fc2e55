import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { McpSessions } from "../../src-core/api/http/mcp-sessions.ts";
import { MAX_HTTP_SESSIONS } from "../../src-core/system/limits.ts";

const ANN = { "Purser-User": "ann", "Purser-Client": "a".repeat(16) };

async function serveSessions(onClosed) {
  const sessions = new McpSessions((_, { closed }) => void closed.then(onClosed), console);
  const server = createServer(async (request, response) => sessions.handle(request, response, await json(request)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => sessions.close().then(() => void server.close()));
  const post = (headers, message) =>
    fetch(`http://127.0.0.1:${server.address().port}/mcp`, {
      method: "POST",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
    });

  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "chat", version: "1" } };
  const open = async (names) => {
    const opened = await post(names, { method: "initialize", params });
    await opened.text();
    return opened.headers.get("mcp-session-id");
  };
  return { open, ping: (id, names) => post({ "mcp-session-id": id, ...names }, { method: "ping" }) };
}

test.for([
  ["no names", {}, 200],
  ["the same names", ANN, 200],
  ["another user", { "Purser-User": "bob" }, 400],
  ["another client", { "Purser-Client": "b".repeat(16) }, 400],
])("one person's MCP session is not another's: a later request with %s", async ([, names, status]) => {
  const { open, ping } = await serveSessions();
  const later = await ping(await open(ANN), names);
  expect([later.status, await later.text()]).toEqual([
    status,
    expect.stringMatching(status === 200 ? /"result"/ : /session of its own/),
  ]);
});

test("at the limit, the session that was used longest ago is closed for a new one", async () => {
  let closed = 0;
  const { open, ping } = await serveSessions(() => closed++);
  const statusOf = async (id) => {
    const response = await ping(id);
    await response.text();
    return response.status;
  };
  const [used, unused] = [await open(), await open()];
  for (let count = 2; count < MAX_HTTP_SESSIONS; count++) await open();
  await statusOf(used);
  await open();
  expect({ used: await statusOf(used), unused: await statusOf(unused), closed }).toEqual({
    used: 200,
    unused: 404,
    closed: 1,
  });
});
