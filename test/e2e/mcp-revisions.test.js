import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe } from "vitest";
import { LONG_TEXT, readOn } from "../rig/long-answer.js";
import { RELAY } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

/** The other tests use version 1 of the SDK's client. These use version 2, which has the newest revision. */

const NEWEST = { pin: "2026-07-28" };
const TOKEN = "a-token-for-the-tests";

async function connect(owner, transport, mode = NEWEST) {
  const client = new Client({ name: "newest-agent", version: "1" }, { versionNegotiation: { mode } });
  owner.onClose(() => client.close());
  await client.connect(transport);
  await client.listTools();
  const raw = (name, input, options) => client.callTool({ name, arguments: input }, options);
  return { client, raw, call: async (...request) => (await raw(...request)).structuredContent };
}

const overStdio = (owner, mode) =>
  connect(
    owner,
    new StdioClientTransport({ command: process.execPath, args: [RELAY], env: owner.env, stderr: "ignore" }),
    mode,
  );

async function serveHttp(owner) {
  const { line } = await owner.serve(["--http", "127.0.0.1:0"], { env: { PURSER_HTTP_TOKEN: TOKEN } }, /HTTP is at/);
  return (more) => {
    const requestInit = { headers: { authorization: `Bearer ${TOKEN}`, ...more } };
    return connect(owner, new StreamableHTTPClientTransport(new URL(`${line.split(" ").at(-1)}/mcp`), { requestInit }));
  };
}

const WAYS = { stdio: overStdio, HTTP: async (owner) => (await serveHttp(owner))() };

describe.concurrent("MCP 2026-07-28", () => {
  test.for(Object.keys(WAYS))(
    "over %s a client pays under its name, sees progress, and collects what it cancelled",
    async (way, { newOwner, newMerchant, expect }) => {
      const owner = await newOwner();
      const gate = Promise.withResolvers();
      const merchant = await newMerchant({
        usd: "0.2",
        onPaid: async ({ settle, deliver }) => deliver(await gate.promise.then(() => settle())),
      });
      const { client, call } = await WAYS[way](owner);
      await call("spend_status", {});
      const [tray, leave, progress] = [await owner.tray(), new AbortController(), []];
      const onprogress = ({ message }) => progress.push(message);
      const first = call("paid_fetch", { url: merchant.url }, { signal: leave.signal, onprogress }).catch(() => "left");
      await until(() => progress.includes("Waiting for the owner's approval"));
      expect([client.getNegotiatedProtocolVersion(), (await tray.approve()).agent]).toEqual([
        NEWEST.pin,
        "newest-agent",
      ]);
      await until(() => merchant.payments.length);
      leave.abort();
      await call("spend_status", {});
      gate.resolve();
      expect([await first, await call("paid_fetch", { url: merchant.url }), await owner.paid()]).toMatchObject([
        "left",
        { body: "item 1", replayed: true },
        usdc(0.2),
      ]);
      // That answer was received, so the same call buys again.
      merchant.usd = "0.01";
      await call("spend_status", {});
      expect((await call("paid_fetch", { url: merchant.url })).body).toBe("item 2");
    },
  );

  test("a call whose core dies is told to repeat, and the next core serves it", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const merchant = await newMerchant({
      onPaid: async ({ settle, deliver }) => merchant.payments.length > 1 && deliver(await settle()),
    });
    const { raw, call } = await overStdio(owner, "auto");
    const first = raw("paid_fetch", { url: merchant.url });
    await until(() => merchant.payments.length);
    await owner.killCore();
    expect(await first).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("Repeat the same call") }],
    });
    expect((await call("paid_fetch", { url: merchant.url })).outcome).toBe("paid_delivered");
    const { receipts } = await call("list_receipts", { full: true });
    expect([receipts[0].agent, merchant.nonces().length]).toEqual(["newest-agent", 1]);
  });

  test.for([
    ["the newest", NEWEST],
    ["an older", "legacy"],
  ])(
    "in %s revision the relay answers for a starting core as the core does",
    async ([, mode], { newOwner, expect }) => {
      const owner = await newOwner();
      const told = async ({ client }) => [
        client.getServerVersion(),
        client.getServerCapabilities(),
        client.getInstructions(),
        await client.listTools(),
      ];
      const first = await overStdio(owner, mode);
      const early = await told(first);
      await first.call("spend_status", {});
      expect(early).toEqual(await told(await overStdio(owner, mode)));
    },
  );

  test("over HTTP, people who share a token read only their own answers", async ({ newOwner, newMerchant, expect }) => {
    const owner = await newOwner();
    const merchant = await newMerchant({ onPaid: async ({ settle, deliver }) => deliver(await settle(), LONG_TEXT) });
    const join = await serveHttp(owner);
    const [anyone, ann, bob] = await Promise.all(
      [{}, ...["ann", "bob"].map((name) => ({ "purser-client": name.repeat(6) }))].map(join),
    );
    for (const { call } of [anyone, ann]) {
      const first = await call("paid_fetch", { url: merchant.url, headers: { authorization: "Bearer mine" } });
      expect((await readOn(call, first)).text).toBe(LONG_TEXT);
      for (const other of [anyone, bob])
        for (const receiptId of [first.receiptId, `${first.receiptId}~guess`])
          expect((await other.call("read_purchase", { receiptId })).error).toBe("not_yours");
    }
    await expect(join({ "purser-client": "ann" })).rejects.toThrow();
    const rounded = await ann.raw("paid_fetch", { url: merchant.url, method: "POST", body: { wei: 1e18 } });
    expect([rounded.content[0].text, await owner.paid()]).toEqual([expect.stringContaining("digits"), usdc(0.02)]);
  });
});
