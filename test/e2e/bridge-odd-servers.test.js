import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { listen } from "../rig/listen.js";
import { RELAY } from "../rig/owner.js";
import { randomAddress } from "../rig/shop.js";
import { test as base, until } from "./fixtures.js";

const SSE = { "content-type": "text/event-stream" };
const base64 = (value) => Buffer.from(JSON.stringify(value)).toString("base64");
const decode = (text) => JSON.parse(Buffer.from(text, "base64"));

/** A server and a client that write their own JSON, which no SDK would let them. */
const test = base.extend({
  async newBridge({ newOwner }, use) {
    await use(async (serve, policy) => {
      const owner = await newOwner({ policy });
      const server = createServer(async (request, response) => {
        let text = "";
        request.on("data", (chunk) => (text += chunk));
        const message = await json(request).catch(() => ({}));
        const line = (result) => `{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":${result}}`;
        const reply = (result, headers) =>
          response.writeHead(200, { "content-type": "application/json", ...headers }).end(line(result));
        if (request.method === "POST" && !(message.method && message.id)) response.writeHead(202).end();
        else await serve({ ...message, text, request, response, line, reply });
      });
      const shop = await listen(server);
      owner.onClose(shop.stop);
      const relay = spawn(process.execPath, [RELAY, "--server", shop.url], { env: owner.env });
      owner.onClose(() => relay.kill());
      const lines = [];
      createInterface(relay.stdout).on("line", (line) => lines.push(line));
      const write = (rest) => relay.stdin.write(`{"jsonrpc":"2.0",${rest}}\n`);
      let count = 0;
      async function ask(method, params = "{}") {
        const id = ++count;
        write(`"id":${id},"method":"${method}","params":${params}`);
        const find = () => lines.find((line) => JSON.parse(line).id === id);
        await until(find);
        return find();
      }
      return { owner, shop, ask, write };
    });
  },
  async terms({ rig: { chain } }, use) {
    const { address: asset, name, version } = chain.tokens.USDC;
    await use({ scheme: "exact", asset, payTo: randomAddress(), maxTimeoutSeconds: 300, extra: { name, version } });
  },
});

describe.concurrent("an unusual MCP server behind purser-mcp --server", () => {
  test("is paid by an HTTP 402 or as x402-mcp asks, and no number changes", async ({
    newBridge,
    terms,
    rig,
    expect,
  }) => {
    const { network, chainId } = rig.chain;
    const nonces = [];
    const { ask } = await newBridge(({ params, text, request, response, reply }) => {
      const [header, inMeta] = [request.headers["payment-signature"], params._meta?.["x402.payment"]];
      if (header || inMeta) {
        nonces.push(decode(header ?? inMeta).payload.authorization.nonce);
        if (params.task) return reply('{"task":{"taskId":"t"}}');
        const claim = { success: true };
        const [echo] = /"arguments":\{.*?\}/.exec(text);
        return header
          ? reply(`{${echo}}`, { "payment-response": base64(claim) })
          : reply(JSON.stringify({ isError: true, content: [], _meta: { "x402.payment-response": claim } }));
      }
      if (params.name === "old") {
        const accepts = [{ ...terms, network: chainId === 8453 ? "base" : "base-sepolia", maxAmountRequired: "10000" }];
        const invoice = { x402Version: 1, error: "_meta.x402.payment is required", accepts };
        return reply(JSON.stringify({ isError: true, structuredContent: invoice }));
      }
      const accepts = [{ ...terms, network, amount: "10000" }];
      response
        .writeHead(402, { "payment-required": base64({ x402Version: 2, resource: { url: "/" }, accepts }) })
        .end();
    });
    const exact = '"arguments":{"n":9007199254740993,"x":0.12345678901234567890123,"y":1e999}';
    const bought = await ask("tools/call", `{"name":"http",${exact}}`);
    expect.soft(bought).toContain(exact);
    expect.soft(bought).toContain('"charged":"yes"');
    expect.soft(await ask("tools/call", '{"name":"old","arguments":{}}')).toContain("paid_not_delivered");

    // A task that is only taken on is like a 202: until the money is taken, a repeat sends the same payment.
    nonces.length = 0;
    for (const more of [',"task":{}', ',"task":{}', ""])
      await ask("tools/call", `{"name":"job","arguments":{}${more}}`);
    expect(nonces.map((nonce) => nonces.indexOf(nonce))).toEqual([0, 0, 2]);
  });

  test("cannot stop the core", async ({ newBridge, expect }) => {
    const { ask, write } = await newBridge(({ method, reply }) => {
      if (method === "initialize") return reply('{"protocolVersion":{"toString":1}}');
      if (method === "tools/list") return reply(`{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`);
      if (method === "tools/call") return reply(`{"a":[${"0.12345,".repeat(400_000)}0],"well":true}`);
      reply(method === "prompts/list" ? `{"a":[${"[],".repeat(1_000_000)}0]}` : '{"well":true}');
    });
    expect.soft(await ask("tools/list")).toContain("response_too_large");
    expect.soft((await ask("prompts/list")).slice(0, 1000)).toContain("response_too_large");
    expect.soft((await ask("tools/call")).slice(-100)).toContain("well");
    await ask("initialize");
    write('"method":"notifications/initialized"');
    expect(await ask("ping")).toContain("well");
  });

  test("may be silent while it waits for the client, and may resume a stream", async ({ newBridge, expect }) => {
    let resumed;
    const { ask } = await newBridge(
      async ({ method, request, response, line }) => {
        response.writeHead(200, SSE).write("\n");
        if (request.headers["last-event-id"] === "7") return response.end(resumed);
        const answer = `data: ${line('{"well":true}')}\n\n`;
        if (method === "resources/read") {
          resumed = answer;
          return response.end("id: 7\nretry: 1\ndata: \n\n");
        }
        if (method === "tools/call") response.write('data: {"jsonrpc":"2.0","id":"q","method":"roots/list"}\n\n');
        await sleep(1500);
        response.end(answer);
      },
      { timeouts: { responseSeconds: 1 } },
    );
    const asked = ["tools/call", "subscriptions/listen", "resources/read", "prompts/get"].map((method) => ask(method));
    expect((await Promise.all(asked)).map((line) => line.includes('"well"'))).toEqual([true, true, true, false]);
  });
});
