import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe } from "vitest";
import { createClient } from "../../dist/index.js";
import { LONG_TEXT, readOn } from "../rig/long-answer.js";
import { finished, test, usdc } from "./fixtures.js";

const TOKEN = "a-token-for-this-test-alone-0123";

const selling = (body, headers) => ({ onPaid: async ({ settle, deliver }) => deliver(await settle(), body, headers) });
const giving = (body, headers) => ({ onUnpaid: ({ deliver }) => deliver(null, body, headers) });

describe.concurrent("what a model sends", () => {
  test("quoted and blank arguments are read, and a quoted limit binds", async ({ newOwner, newMerchant, expect }) => {
    const [owner, merchant] = [await newOwner(), await newMerchant()];
    const agent = await owner.agent();
    const input = {
      method: "POST",
      headers: '{"X-Key":"k"}',
      body: { q: "tides" },
      intentId: "",
      payWith: null,
      dryRun: "false",
    };
    expect((await agent.fetch(merchant.url, { ...input, maxAmountUsd: "0.001" })).denyCode).toBe(
      "per_call_cap_exceeded",
    );
    expect((await agent.fetch(merchant.url, { ...input, dryRun: "true" })).outcome).toBe("dry_run");
    expect((await agent.fetch(merchant.url, { ...input, body: { id: 2 ** 60 } })).text).toContain("digits");
    expect(await owner.paid()).toBe(0n);
    await agent.fetch(merchant.url, { ...input, maxAmountUsd: "0.05" });
    const { headers, body } = merchant.requests.at(-1);
    expect([headers["x-key"], headers["content-type"], `${body}`, await owner.paid()]).toEqual([
      "k",
      "application/json",
      '{"q":"tides"}',
      usdc(0.01),
    ]);
    expect(await agent.receipts({ limit: "1", full: "false", host: null })).toHaveLength(1);

    await expect(agent.call("pay_anyway", {})).rejects.toThrow("pay_anyway not found");

    const bytes = randomBytes(100_000);
    await agent.fetch(merchant.url, { bodyBase64: bytes.toString("base64") });
    expect(merchant.requests.at(-1).method).toBe("POST");
    await agent.fetch(merchant.url, { method: "PUT", body: `@${owner.file("config.json")}` });
    const [binary, , path] = merchant.requests.slice(-3).map((request) => request.body);
    expect([binary.equals(bytes), `${path}`]).toEqual([true, `@${owner.file("config.json")}`]);
  });

  test("a body with no method is a POST, and a header's number is its text, through every way in", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = [await newOwner({ env: { PURSER_HTTP_TOKEN: TOKEN } }), await newMerchant()];
    const { line } = await owner.serve(["--http", "0"], {}, /HTTP is at/);
    const [agent, { url }] = [await owner.agent(), merchant];
    const input = { body: "tides", headers: { "X-Version": 2 } };
    await agent.quote(url, input);
    await agent.fetch(url, input);
    await createClient({ dataDir: owner.dataDir }).quote(url, input);
    await fetch(new URL("/paid-fetch", line.match(/http:\S+/)[0]), {
      method: "POST",
      headers: { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ url, ...input }),
    }).then((response) => response.text());
    const sent = merchant.requests.map(({ method, headers, body }) => `${method} ${headers["x-version"]} ${body}`);
    expect([...new Set(sent)]).toEqual(["POST 2 tides"]);
    expect(await owner.paid()).toBe(usdc(0.02));
    await agent.quote(url, { body: {} });
    expect(merchant.requests.at(-1).method).toBe("GET");
  });
});

describe.concurrent("what a model gets", () => {
  test("a long text comes as its start and a file, and all of it can be read, paid or free", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const [agent, other] = [await owner.agent(), await owner.agent()];
    for (const settings of [selling(LONG_TEXT), giving(LONG_TEXT)]) {
      const { url, requests } = await newMerchant(settings);
      const input = { headers: { authorization: "Bearer mine" } };
      const first = await agent.fetch(url, input);
      const asked = requests.length;
      expect([first.body, first.bodyPreview, readFileSync(first.bodyPath, "utf8")]).toEqual([
        undefined,
        LONG_TEXT.slice(0, 8192),
        LONG_TEXT,
      ]);
      expect(first.next).toContain("read_purchase with this receiptId and offset 8192");
      expect([(await readOn(agent.call, first)).text, requests.length]).toEqual([LONG_TEXT, asked]);
      expect(await other.call("read_purchase", { receiptId: first.receiptId })).toHaveProperty("error");
      expect((await agent.fetch(url, { responseMode: "inline" })).body).toBe(LONG_TEXT);
    }
  });

  test("it can be read on where the policy keeps nothing, after a restart too", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner({ policy: { content: { keepDays: 0 } } });
    const agent = await owner.agent();
    const first = await agent.fetch((await newMerchant(selling(LONG_TEXT))).url);
    await agent.status();
    await owner.killCore();
    expect((await readOn(agent.call, first)).text).toBe(LONG_TEXT);
  });

  test("a link in the place of a download is not followed", async ({ newOwner, newMerchant, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const { receiptId, bodyPath } = await agent.fetch((await newMerchant(giving(LONG_TEXT))).url);
    writeFileSync(owner.file("private/other"), LONG_TEXT.toUpperCase());
    rmSync(bodyPath);
    symlinkSync(owner.file("private/other"), bodyPath);
    expect((await agent.call("read_purchase", { receiptId })).error).toBe("no_content");
  });

  test("escapes and long headers make no result longer than clients show", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const agent = await (await newOwner()).agent();
    for (const body of ['"'.repeat(24_000), "\u0001".repeat(30_000), "a".repeat(24_000)]) {
      const { url } = await newMerchant(giving(body, { "x-long": "h".repeat(15_000) }));
      const { text, pages } = await readOn(agent.call, await agent.fetch(url));
      expect(text).toBe(body);
      expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(40_000);
    }
  });

  test("Codex gets an image without the structured content that would hide it", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const { url } = await newMerchant(giving(randomBytes(100), { "content-type": "image/png" }));
    const { client } = await (await newOwner()).agent({ name: "codex-mcp-client", env: { PURSER_AGENT: "mine" } });
    const params = { name: "paid_fetch", arguments: { url } };
    expect(await client.request({ method: "tools/call", params }, CallToolResultSchema)).toEqual({
      content: [expect.objectContaining({ type: "text" }), expect.objectContaining({ type: "image" })],
    });
  });

  test("a result that waits for the owner says each thing once", async ({ rig, newOwner, expect }) => {
    const agent = await (await newOwner({ policy: { timeouts: { callSeconds: 1 } } })).agent();
    const result = await finished(() => agent.fetch(`${rig.shop.url}/forecast`));
    expect(result).toMatchObject({
      outcome: "approval_pending",
      charged: "no",
      approvalId: expect.any(String),
      quote: { amountUsd: 0.25 },
    });
    const text = JSON.stringify(result).toLowerCase();
    for (const once of ["repeat the same call", rig.shop.payTo.toLowerCase()]) expect(text.split(once)).toHaveLength(2);
    expect(text.length).toBeLessThan(1000);
  });
});

describe.concurrent("uploads from the command line", () => {
  test("-F and --data-binary send what curl sends", async ({ newOwner, newMerchant, expect }) => {
    const [owner, merchant] = [await newOwner(), await newMerchant()];
    const bytes = "\u0089PNG\r\n\0\u00ff\n";
    writeFileSync(join(owner.home, "a,b.png"), bytes, "latin1");
    const send = async (...flags) => {
      await owner.cli(["fetch", merchant.url, ...flags], { input: "one\ntwo" });
      const { method, headers, body } = merchant.requests.at(-1);
      return [method, headers["content-type"], body.toString("latin1")];
    };
    expect(await send("-d", "a", "--data-binary", "@a,b.png", "-d", "z")).toEqual([
      "POST",
      "application/x-www-form-urlencoded",
      `a&${bytes}&z`,
    ]);

    writeFileSync(join(owner.home, "noise"), "[\u00ff", "latin1");
    expect((await send("-d", "@noise"))[1]).toBe("application/x-www-form-urlencoded");

    const fields = [
      ["-F", "q=x=1", 'name="q"', "x=1"],
      ["-F", 'pic=@"a,b.png"', 'name="pic"; filename="a,b.png"\r\nContent-Type: image/png', bytes],
      ["--form-string", "s=@a;b", 'name="s"', "@a;b"],
      [
        "-F",
        'n=@"a,b.png";type=text/x; charset=y;filename="q\\".bin"',
        'name="n"; filename="q%22.bin"\r\nContent-Type: text/x; charset=y',
        bytes,
      ],
      ["-F", "in=<-", 'name="in"', "one\ntwo"],
      ["-F", 'j="a;b";type=text/csv', 'name="j"\r\nContent-Type: text/csv', "a;b"],
    ];
    const [method, type, body] = await send(...fields.flatMap((field) => field.slice(0, 2)));
    const mark = `--${type.replace("multipart/form-data; boundary=", "")}`;
    const parts = fields.map(
      ([, , head, content]) => `${mark}\r\nContent-Disposition: form-data; ${head}\r\n\r\n${content}\r\n`,
    );
    expect([method, body, await owner.paid()]).toEqual(["POST", `${parts.join("")}${mark}--\r\n`, usdc(0.03)]);
  });

  test("a form that cannot be sent whole is not sent", async ({ newOwner, newMerchant, expect }) => {
    const [owner, merchant] = [await newOwner({ funds: 0 }), await newMerchant()];
    const wrong = {
      "name=value": ["-F", "a"],
      "--form-string": ["-F", "a=b;c"],
      "cannot be read": ["-F", "a=@gone"],
      "its own -F": ["-F", "a=@x,y"],
      "not both": ["-F", "a=b", "-d", "c"],
    };
    for (const [words, flags] of Object.entries(wrong))
      expect((await owner.cli(["fetch", merchant.url, ...flags])).stderr).toContain(words);
    expect(merchant.requests).toEqual([]);
  });
});
