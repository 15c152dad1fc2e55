import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request as send } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { describe } from "vitest";
import { buyThroughPayRoute, CALLERS, TOKEN } from "../rig/callers.js";
import { needs } from "../rig/needs.js";
import { ROOT } from "../rig/owner.js";
import { PYTHON } from "../rig/programs.js";
import { buyThroughProxy, startRun } from "../rig/run.js";
import { leave, postJson, REPLAYED, startHeld, store, test, until, usdc } from "./purchases.js";

const through = "/pay/";
const source = (name) => join(ROOT, "test/rig/languages", name);
const PROMPT = { model: "tides", max_tokens: 9, messages: [{ role: "user", content: "When is high tide?" }] };
const event = (data, name) => `${name ? `event: ${name}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

/** Starts a POST, and resolves with its response once the first bytes of the body have come. */
async function firstBytes({ caller, url }) {
  const options = { path: `/pay/${url}`, method: "POST", headers: { "x-api-key": TOKEN }, agent: false };
  const [response] = await once(send(caller.front, options).end("{}"), "response");
  const [bytes] = await once(
    response.on("error", () => {}),
    "data",
  );
  return { response, text: bytes.toString() };
}

describe.concurrent("/pay/URL", () => {
  test("the OpenAI and Anthropic SDKs stream with only a base URL and a key, and do not retry a refusal", async ({
    newScene,
    expect,
  }) => {
    const firstEventWasRead = Promise.withResolvers();
    const { owner, seller, caller, url } = await newScene({
      through,
      async serve({ url: path, goods, stream }) {
        const response = stream("text/event-stream");
        const delta = { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: goods } };
        if (path === "/v1/messages") return response.end(event(delta, delta.type));
        response.write(event({ choices: [{ index: 0, delta: { content: goods } }] }));
        await firstEventWasRead.promise;
        response.end("data: [DONE]\n\n");
      },
    });
    const openai = new OpenAI({ apiKey: TOKEN, baseURL: `${caller.front}/pay/${url}/v1` });
    const anthropic = new Anthropic({ apiKey: TOKEN, authToken: null, baseURL: `${caller.front}/pay/${url}` });
    const said = [];
    for await (const { choices } of await openai.chat.completions.create({ ...PROMPT, stream: true }))
      firstEventWasRead.resolve(said.push(choices[0].delta.content));
    for await (const { delta } of await anthropic.messages.create({ ...PROMPT, stream: true })) said.push(delta.text);
    expect(said).toEqual(["sale 1", "sale 2"]);

    seller.usd = "500";
    const sentBefore = seller.requests.length;
    const refusal = { code: "per_call_cap_exceeded", charged: "no" };
    await expect(openai.chat.completions.create(PROMPT)).rejects.toMatchObject({ status: 402, error: refusal });
    await expect(anthropic.messages.create(PROMPT)).rejects.toMatchObject({ status: 402, error: { error: refusal } });
    expect({ tries: seller.requests.length - sentBefore, paid: await owner.paid() }).toEqual({
      tries: 2,
      paid: usdc(0.02),
    });
    expect(JSON.stringify(seller.requests)).not.toContain(TOKEN);
  });

  test.for([
    ["aiohttp", PYTHON, [source("post.py")]],
    ["Java's HttpClient", "java", [source("Post.java")]],
    ["Go", "go", ["run", source("post.go")]],
  ])("%s pays", async ([, command, args], { newScene, expect }) => {
    needs("debian");
    const { owner, seller, caller, url } = await newScene({ through });
    const { stdout } = await promisify(execFile)(command, [...args, `${caller.front}/pay/${url}/a%2Fb?q=1`, TOKEN]);
    const [{ method, url: path, body }] = seller.sales;
    expect({ stdout, method, path, body: String(body), paid: await owner.paid() }).toEqual({
      ...{ stdout: "200 sale 1", method: "POST", path: "/a%2Fb?q=1", body: "tides" },
      paid: usdc(0.01),
    });
  });

  test("any method passes with its bytes, and the merchant's own status comes back", async ({ newScene, expect }) => {
    const { seller, caller, url } = await newScene({
      through,
      serve: ({ send, body, method }) => send(body, { "x-method": method }, 201),
    });
    const body = Buffer.alloc(3 * 2 ** 20, "00ff80", "hex");
    const put = await caller.buy(url, { method: "PUT", body });
    expect([put.status, put.headers["x-method"], put.bytes.equals(body)]).toEqual([201, "PUT", true]);
    for (const method of ["HEAD", "DELETE", "OPTIONS"])
      expect(await caller.buy(url, { method })).toMatchObject({ status: 201, headers: { "x-method": method } });
    expect((await caller.buy(url, { headers: { "x-long": "x".repeat(40_000) } })).status).toBe(201);
    seller.onUnpaid = ({ url: path, deliver }) => deliver(undefined, "its own", {}, Number(path.slice(1)));
    for (const status of [200, 402, 404, 503])
      expect(await caller.buy(`${url}/${status}`)).toMatchObject({ status, body: "its own", denyCode: undefined });
    for (const spelling of [url.replace("//", "/"), encodeURIComponent(url), url.replaceAll(":", "%3A")])
      expect((await caller.buy(`${spelling}/200`)).body).toBe("its own");
  });

  test("the token may come in any header, and never reaches a merchant", async ({ newScene, expect }) => {
    const { seller, caller, url } = await newScene({ through, onUnpaid: ({ deliver }) => deliver() });
    const ask = (headers, more) =>
      caller.buy(url, { headers: { "x-api-key": "the-merchants-key", ...headers }, ...more });
    const shown = [
      { authorization: `Basic ${btoa(`${TOKEN}:`)}` },
      { "x-goog-api-key": TOKEN, cookie: `key=${TOKEN}`, referer: `${caller.front}/pay/https://other.test/private` },
    ];
    for (const headers of shown) expect((await ask(headers)).status).toBe(200);
    for (const { headers } of seller.requests)
      expect(Object.keys(headers).sort()).toEqual([
        "accept",
        "accept-encoding",
        "connection",
        "host",
        "user-agent",
        "x-api-key",
      ]);

    expect(await ask({ authorization: `Bearer ${TOKEN.slice(0, -1)}` })).toMatchObject({
      status: 401,
      denyCode: "unauthorized",
    });
    expect((await ask({ "x-key": TOKEN, origin: "https://other.test" })).status).toBe(403);
    expect((await ask({ "x-key": TOKEN, "sec-fetch-site": "cross-site" })).status).toBe(403);
    const refused = [
      await caller.buy(`${url}/?key=${TOKEN}`),
      await caller.buy(`${url}/${TOKEN.replaceAll("-", "%2D")}`),
      await caller.buy(url, postJson(JSON.stringify({ api_key: TOKEN }))),
    ];
    for (const { body } of refused) expect(body).toContain("holds Purser's token");
    expect(seller.requests).toHaveLength(shown.length);
  });

  test("a mandate's token keeps its limits, and cannot be shown beside another", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, { url, requests }] = [await newOwner(), await newMerchant()];
    const env = { PURSER_HTTP_TOKEN: TOKEN };
    const { line } = await owner.serve(["--http", "127.0.0.1:0", "--token-for", "unwritten"], { env }, /HTTP is at/);
    const token = JSON.parse(readFileSync(join(owner.dataDir, "private/http-tokens.json")))["mandate:unwritten"];
    const buy = (headers) => buyThroughPayRoute(line.split(" ").at(-1), url, { headers });
    expect([(await buy({ "x-other": token })).body, requests]).toEqual([expect.stringContaining("two of"), []]);
    expect([(await buy({ "x-api-key": token })).denyCode, await owner.paid()]).toEqual([
      expect.stringMatching(/^mandate/),
      0n,
    ]);
  });

  test("a merchant gets no hold on the origin that all of them share", async ({ newScene, expect }) => {
    const own = {
      "set-cookie": "session=1",
      "access-control-allow-origin": "*",
      "clear-site-data": '"*"',
      "content-security-policy": "default-src *",
      location: "7?page=2",
    };
    const { caller, url } = await newScene({
      through,
      serve: ({ url: path, send }) => (path === "/old" ? send("", { location: "/jobs/" }, 303) : send()),
      onUnpaid: ({ url: path, ask, deliver }) => (path === "/old" ? ask() : deliver(undefined, "made", own, 201)),
    });
    const { status, headers } = await caller.buy(`${url}/old`);
    expect([status, Object.keys(own).map((name) => headers[name])]).toEqual([
      201,
      [undefined, undefined, undefined, "sandbox", `${caller.front}/pay/${url}/jobs/7?page=2`],
    ]);
    expect((await caller.buy("v1/chat")).headers["content-security-policy"]).toBe("sandbox");
  });

  test("a free request is held to the host lists, the address checks and the pause", async ({ newScene, expect }) => {
    const free = { through, onUnpaid: ({ deliver }) => deliver() };
    const strict = await newScene({ ...free, policy: { allowPrivateTargets: false, deny: ["localhost"] } });
    const paused = await newScene(free);
    await paused.owner.cli(["pause"]);
    const results = [
      await strict.caller.buy(strict.url),
      await strict.caller.buy(strict.url.replace("127.0.0.1", "localhost")),
      await paused.caller.buy(paused.url),
    ];
    expect(results.map(({ denyCode }) => denyCode)).toEqual(["private_target_blocked", "host_denied", "paused"]);
    expect([...strict.seller.requests, ...paused.seller.requests]).toEqual([]);
  });

  test("refuses as `purser run` does, and neither sends a request with a bad name", async ({ newScene, expect }) => {
    const { owner, seller, caller, url } = await newScene({ through, usd: "500" });
    const callers = [caller, await CALLERS["the proxy"](owner)];
    const both = async (request) =>
      (await Promise.all(callers.map(({ buy }) => buy(url, request)))).map(({ status, headers, body }) => ({
        ...{ status, retry: headers["x-should-retry"], charged: headers["purser-charged"] },
        ...{ ...JSON.parse(body).error, receiptId: undefined },
      }));
    const badNames = [{ "Purser-Client": "short" }, { "Purser-User": ["ann", "bob"] }, { "Purser-Intent-Id": "1" }];
    for (const headers of badNames) {
      const [route, run] = await both({ headers, method: "POST" });
      expect([route, run]).toMatchObject([{ status: 402, code: "invalid_request" }, route]);
    }
    expect(seller.requests).toEqual([]);
    const [route, run] = await both();
    expect([route, run]).toMatchObject([{ status: 402, code: "per_call_cap_exceeded", retry: "false" }, route]);
    const tooLarge = await caller.buy(url, { method: "POST", headers: { "content-length": 17 * 2 ** 20 } });
    expect(tooLarge.body).toContain("16 MiB at most");
    await seller.stop();
    expect(await both()).toMatchObject(callers.map(() => ({ status: 502, code: "network_error", charged: "no" })));
  });

  test("a name makes one purchase of one user's, from under a run too", async ({ newScene, expect }) => {
    const { owner, seller, caller, url } = await newScene({ through });
    const { proxy } = await startRun(owner);
    const underRun = (headers) =>
      buyThroughProxy(proxy, `${caller.front}/pay/${url}`, postJson("{}", { "x-api-key": TOKEN, ...headers }));
    const [ann, bob] = ["ann", "bob"].map((user) => ({ "Purser-Intent": "report", "Purser-User": user }));
    const bodies = [];
    for (const headers of [ann, bob, { "Idempotency-Key": "k" }, ann, { "Idempotency-Key": "k" }, {}, {}])
      bodies.push((await caller.buy(url, postJson("{}", headers))).body);
    bodies.push((await underRun(bob)).body);
    expect(bodies).toEqual([1, 2, 3, 1, 3, 4, 5, 2].map((sale) => `sale ${sale}`));
    expect(seller.requests.flatMap(({ headers }) => Object.keys(headers)).join()).not.toContain("purser-");
  });

  test("a caller that left while it waited pays once, and one that stopped a stream buys anew", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ through });
    const { owner, seller, caller, url } = scene;
    await store(caller, await leave(scene));
    expect(await caller.buy(url)).toMatchObject({ body: "sale 1", ...REPLAYED });

    const leaveAfterFirstBytes = async () => {
      const { response, text } = await firstBytes(scene);
      response.destroy();
      await caller.receipts();
      return text;
    };
    seller.serve = ({ stream }) => stream("text/event-stream").write(": thinking\n\n");
    await leaveAfterFirstBytes();
    await store(caller, () => seller.sales[1].response.end("data: late\n\n"));
    expect((await caller.buy(url, { method: "POST", body: "{}" })).body).toBe(": thinking\n\ndata: late\n\n");

    seller.serve = ({ stream, goods }) => stream("text/event-stream").write(`data: ${goods}\n\ndata: [DONE]\n\n`);
    expect([await leaveAfterFirstBytes(), await leaveAfterFirstBytes()]).toEqual(
      [3, 4].map((sale) => expect.stringContaining(`sale ${sale}`)),
    );
    expect(await owner.paid()).toBe(usdc(0.04));
    for (const { response } of seller.sales) response.end();
  });

  test("an answer that breaks off is never shown as whole", async ({ newScene, expect }) => {
    const scene = await newScene({ through, serve: ({ stream }) => stream().write("half") });
    const { response, text } = await firstBytes(scene);
    scene.seller.sales[0].response.destroy();
    await until(() => response.destroyed);
    expect({ text, complete: response.complete }).toEqual({ text: "half", complete: false });
  });

  test("a stopping server first answers a GET that it has paid for", async ({ newScene, expect }) => {
    const scene = await newScene({ through });
    const { call, release } = await startHeld(scene);
    const stop = scene.owner.spawn(["stop"]);
    await once(stop.stderr, "data");
    release();
    expect((await call).body).toBe("sale 1");
  });
});
