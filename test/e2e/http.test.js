import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe } from "vitest";
import { wrapFetchWithPayment } from "../../dist/index.js";
import { listen } from "../rig/listen.js";
import { needs } from "../rig/needs.js";
import { connectAgent, ROOT } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { test, until, usdc } from "./fixtures.js";

const TOKEN = "a-token-for-the-tests";

async function serve(owner, { args = [], env = { PURSER_HTTP_TOKEN: TOKEN } } = {}) {
  const { child, line } = await owner.serve(["--http", "127.0.0.1:0", ...args], { env }, /HTTP is at/);
  const url = line.split(" ").at(-1);
  const send = async (path, { method = "POST", headers, body } = {}) => {
    const outgoing = request(url + path, {
      method,
      agent: false,
      headers: { authorization: `Bearer ${TOKEN}`, ...headers },
    });
    const [response] = await once(outgoing.end(body), "response");
    return { http: response.statusCode, ...(await json(response)) };
  };
  return {
    child,
    url,
    send,
    buy: (input, headers) => send("/paid-fetch", { body: JSON.stringify(input), headers }),
    health: () => send("/healthz", { method: "GET", headers: { authorization: "" } }),
  };
}

const mcpOver = ({ url }) =>
  connectAgent({
    name: "http-agent",
    transport: new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${TOKEN}` } },
    }),
  });

describe.concurrent("purser serve --http", () => {
  test("has agentpay-proxy's fields, statuses and block codes", async ({ rig, newOwner, newMerchant, expect }) => {
    const owner = await newOwner({
      policy: { deny: ["localhost"], caps: { perCallUsd: 0.05, windows: [{ usd: 0.05, span: "5m" }] } },
    });
    const { buy, send, health } = await serve(owner);
    expect(await health()).toMatchObject({
      http: 200,
      ready: true,
      store: "ready",
      payer: owner.address,
      profile: "budget-only",
    });
    const tides = { url: `${rig.shop.url}/tides`, intentId: "one" };
    const paid = await buy(tides);
    expect([paid, JSON.parse(Buffer.from(paid.settlement, "base64")).success]).toMatchObject([
      { http: 200, status: 200, intentId: "one", body: expect.stringContaining("06:42") },
      true,
    ]);
    const posted = await buy({
      url: `${rig.shop.url}/item`,
      method: "POST",
      headers: { "content-type": "text/plain" },
      body: "hello",
    });
    expect([JSON.parse(posted.body), posted.intentId]).toMatchObject([
      { method: "POST", body: "hello" },
      expect.stringMatching(/^[0-9a-f-]{36}$/),
    ]);
    const binary = await newMerchant({ onPaid: ({ deliver }) => deliver(undefined, Buffer.from([0xff, 0]), {}, 500) });
    expect(await buy({ url: binary.url })).toMatchObject({
      http: 200,
      status: 500,
      bodyBase64: "/wA=",
      charged: "maybe",
    });

    const blocks = [
      [tides, "duplicate_authorization"],
      [{ url: `${rig.shop.url}/forecast` }, "payment_amount_exceeds"],
      [{ url: `${rig.shop.url}/item?usd=0.03` }, "aggregate_cap_exceeded"],
    ];
    for (const [input, code] of blocks) {
      expect(await buy(input)).toMatchObject({
        http: 502,
        code,
        error: expect.stringContaining(`Failed to create payment payload: Payment creation aborted: ${code}: `),
      });
    }
    for (const input of [
      {},
      { url: "file:///x" },
      { url: "http://localhost/" },
      { ...tides, intentId: "x".repeat(257) },
      { ...tides, dryRun: "true" },
    ]) {
      expect(await buy(input)).toMatchObject({ http: 400, error: expect.any(String), code: expect.any(String) });
    }
    expect((await send("/paid-fetch", { body: "{" })).http).toBe(400);
    await owner.cli(["pause"]);
    expect(await health()).toMatchObject({ http: 503, ready: false, problems: ["paused"] });
  });

  test("a web page or another user cannot spend", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const { buy, send } = await serve(owner);
    const tides = { url: `${rig.shop.url}/tides` };
    for (const authorization of ["", "Bearer wrong", TOKEN])
      expect([
        (await buy(tides, { authorization })).http,
        (await send("/mcp", { headers: { authorization } })).http,
      ]).toEqual([401, 401]);
    for (const headers of [{ origin: "https://page.example" }, { origin: "null" }, { host: "rebound.example" }])
      expect((await buy(tides, headers)).http).toBe(403);
    expect(await owner.paid()).toBe(0n);
    expect((await owner.cli(["serve", "--http", "0.0.0.0:0"])).stderr).toContain("loopback only");
    expect((await owner.cli(["serve", "--http", "0"], { env: { PURSER_HTTP_TOKEN: "short" } })).stderr).toContain(
      "at least 16",
    );
  });

  test("a token is generated, and one can be tied to a mandate", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { mandates: { small: { maxPaymentUsd: 0.005 } } } });
    const { buy } = await serve(owner, { args: ["--token-for", "small"], env: {} });
    const path = owner.file("private/http-tokens.json");
    const tokens = JSON.parse(readFileSync(path));
    const as = (token) => buy({ url: `${rig.shop.url}/tides` }, { authorization: `Bearer ${token}` });
    expect([(await as(tokens["mandate:small"])).code, (await as(tokens.default)).status, isPrivate(path)]).toEqual([
      "intent_amount_exceeds",
      200,
      true,
    ]);
  });

  test.for(["its own core", "a core that was running"])(
    "on %s, SIGTERM finishes what is in flight",
    async (whose, { newOwner, newMerchant, expect }) => {
      needs("unix");
      const owner = await newOwner();
      if (whose !== "its own core") await owner.cli(["status"]);
      const gate = Promise.withResolvers();
      const merchant = await newMerchant({ onPaid: ({ deliver }) => gate.promise.then(() => deliver()) });
      const { child, buy, health } = await serve(owner);
      const call = buy({ url: merchant.url });
      await until(() => merchant.payments.length);
      const exit = once(child, "exit");
      child.kill("SIGTERM");
      await until(() =>
        health().then(
          () => false,
          () => true,
        ),
      );
      gate.resolve();
      expect([(await call).body, await exit]).toEqual(["item 1", [0, null]]);
    },
  );

  test("passes the official MCP conformance suite, in every scenario that needs none of the suite's own tools", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    const { url } = await serve(owner);
    // The suite cannot send a token, so this adds it and changes nothing else.
    const withToken = await listen(
      createServer((incoming, response) => {
        const headers = { ...incoming.headers, authorization: `Bearer ${TOKEN}` };
        incoming.pipe(
          request(url + incoming.url, { method: incoming.method, headers }, (answer) => {
            response.writeHead(answer.statusCode, answer.headers).flushHeaders();
            answer.on("error", () => {}).pipe(response);
          }).on("error", () => response.destroy()),
        );
      }),
    );
    owner.onClose(withToken.stop);
    const suite = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
    for (const scenario of [
      "server-initialize",
      "ping",
      "tools-list",
      "server-sse-multiple-streams",
      "dns-rebinding-protection",
    ]) {
      const { stdout } = await promisify(execFile)(
        process.execPath,
        [suite, "server", "--url", `${withToken.url}/mcp`, "--scenario", scenario],
        { cwd: owner.home },
      );
      expect([scenario, stdout]).toEqual([scenario, expect.stringMatching(/Passed: ([1-9]\d*)\/\1, 0 failed/)]);
    }
  });

  test("MCP, the library, HTTP and the command line share one cap and one tray", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner({ policy: { caps: { dailyUsd: 1.04, perHostDailyUsd: 9 } } });
    const front = await serve(owner);
    const [agent, overHttp, tray] = [await owner.agent(), await mcpOver(front), await owner.tray()];
    owner.onClose(overHttp.close);
    const paidFetch = wrapFetchWithPayment(fetch, { dataDir: owner.dataDir });
    const ways = {
      "test-agent": async (url) => (await agent.fetch(url)).body,
      "http-agent": async (url) => (await overHttp.fetch(url)).body,
      library: (url) =>
        paidFetch(url).then(
          (response) => response.text(),
          () => undefined,
        ),
      http: async (url) => (await front.buy({ url })).body,
      cli: async (url) => (await owner.cli(["fetch", url])).stdout || undefined,
    };
    for (const [name, buy] of Object.entries(ways)) {
      const call = buy(`${rig.shop.url}/item?usd=0.2`);
      expect([(await tray.approve()).agent, await call]).toEqual([name, expect.stringContaining('"usd":"0.2"')]);
    }
    for (const buy of Object.values(ways)) expect(await buy(`${rig.shop.url}/item?usd=0.05`)).toBeUndefined();
    for (const _ of [1, 2]) await ways["http-agent"](`${rig.shop.url}/tides`);
    expect(await owner.paid()).toBe(usdc(1.02));
  });
});
