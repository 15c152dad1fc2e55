import { hash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { describe } from "vitest";
import { certificateFor } from "../rig/certificate.js";
import { listen } from "../rig/listen.js";
import { openSocket } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { finished, test, until } from "./fixtures.js";

const redirectTo =
  (location, status = 302) =>
  ({ response }) =>
    response.writeHead(status, { location }).end();

/** A proxy that sends every name to one loopback port, so that names need no lookup. */
async function startProxy(owner, port) {
  const asked = [];
  const proxy = await listen(
    createServer().on("connect", ({ url }, client) => {
      asked.push(url);
      const upstream = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      client
        .on("error", () => {})
        .pipe(upstream)
        .on("error", () => {})
        .pipe(client);
    }),
  );
  owner.onClose(proxy.stop);
  return { ...proxy, asked };
}

function trust(owner, tls) {
  writeFileSync(join(owner.home, "ca.pem"), tls.cert);
  return { NODE_EXTRA_CA_CERTS: join(owner.home, "ca.pem") };
}

describe.concurrent("where a request may go", () => {
  test("loopback is refused by default, and allowed host by host, at a redirect too", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant();
    const hop = await newMerchant({ onUnpaid: redirectTo(merchant.url) });
    const agent = await (await newOwner({ policy: { allowPrivateTargets: [`127.0.0.1:${hop.port}`] } })).agent();
    for (const url of [
      merchant.url,
      `http://localhost:${merchant.port}`,
      `http://2130706433:${merchant.port}`,
      hop.url,
    ]) {
      expect(await agent.fetch(url)).toMatchObject({ outcome: "fetch_error", denyCode: "private_target_blocked" });
    }
    expect([hop.requests.length, merchant.requests]).toEqual([1, []]);
  });

  test("a redirect is checked against the lists, drops credentials across origins, and is bounded", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant();
    const hop = await newMerchant();
    const agent = await (await newOwner({ policy: { deny: ["localhost"] } })).agent();
    const via = (location, status) => {
      hop.onUnpaid = redirectTo(location, status);
      return agent.fetch(hop.url, {
        method: "PUT",
        body: "data",
        headers: { authorization: "a", cookie: "b", "x-api-key": "c", accept: "text/csv" },
      });
    };
    expect([
      (await via(`http://localhost:${merchant.port}`)).denyCode,
      (await via("file:///etc/passwd")).denyCode,
      (await via("/loop")).denyCode,
    ]).toEqual(["host_denied", "insecure_redirect", "too_many_redirects"]);
    expect(await via(merchant.url, 307)).toMatchObject({ outcome: "paid_delivered", warnings: ["redirected:1"] });
    const seen = merchant.requests.map(({ method, body, headers }) => [
      method,
      String(body),
      headers.accept,
      headers.authorization ?? headers.cookie ?? headers["x-api-key"],
    ]);
    expect([seen, hop.payments]).toEqual([Array(2).fill(["PUT", "data", "text/csv", undefined]), []]);
  });

  test("https needs a trusted certificate, and is never followed down to http", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const tls = await certificateFor(["127.0.0.1"]);
    const [merchant, plain] = [await newMerchant({ tls }), await newMerchant()];
    expect((await (await (await newOwner()).agent()).fetch(merchant.url)).next).toContain("SELF_SIGNED");
    const owner = await newOwner();
    const agent = await owner.agent({ env: trust(owner, tls) });
    expect((await agent.fetch(merchant.url)).outcome).toBe("paid_delivered");
    merchant.onUnpaid = redirectTo(plain.url);
    expect([(await agent.fetch(merchant.url)).denyCode, plain.requests]).toEqual(["insecure_redirect", []]);
  });

  test("HTTPS_PROXY carries a payment, and loopback goes round it", async ({ rig, newOwner, newMerchant, expect }) => {
    const tls = await certificateFor(["shop.example"]);
    const [merchant, owner] = [await newMerchant({ tls }), await newOwner()];
    const proxy = await startProxy(owner, merchant.port);
    const agent = await owner.agent({ env: { ...trust(owner, tls), HTTPS_PROXY: proxy.url, HTTP_PROXY: proxy.url } });
    expect([
      (await agent.fetch("https://shop.example/item")).outcome,
      (await agent.fetch(`${rig.shop.url}/tides`)).outcome,
    ]).toEqual(Array(2).fill("paid_delivered"));
    expect(new Set(proxy.asked)).toEqual(new Set(["shop.example:443"]));
  });

  test("nothing is paid over plain http beyond loopback, or where plain http led, unless the policy allows it", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant({
      onUnpaid: (exchange) =>
        exchange.url === "/hop" ? redirectTo(`${rig.shop.url}/tides`)(exchange) : exchange.ask(),
    });
    const owner = await newOwner({ policy: { allowInsecureHttp: ["intranet.example"] } });
    const agent = await owner.agent({ env: { HTTP_PROXY: (await startProxy(owner, merchant.port)).url } });
    for (const path of ["item", "hop"])
      expect((await agent.fetch(`http://shop.example/${path}`)).denyCode).toBe("insecure_payment");
    expect((await agent.fetch("http://intranet.example/item")).outcome).toBe("paid_delivered");
  });

  test("a caller cannot set payment or Host headers, or break out of a header", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant();
    const agent = await (await newOwner()).agent();
    for (const headers of [
      { Host: "other" },
      { "X-PAYMENT": "e30=" },
      { "Payment-Signature": "e30=" },
      { Authorization: "Payment e30" },
      { a: "b\r\nx-payment: c" },
      { "a b": "c" },
    ]) {
      expect(await agent.fetch(merchant.url, { headers })).toMatchObject({
        denyCode: "invalid_request",
        next: expect.stringContaining("`headers`"),
      });
    }
    const withPassword = await agent.fetch(merchant.url.replace("//", "//me:hunter2@"));
    expect([withPassword.denyCode, merchant.requests, JSON.stringify(await agent.receipts())]).toEqual([
      "invalid_request",
      [],
      expect.not.stringContaining("hunter2"),
    ]);
  });
});

describe.concurrent("what comes back", () => {
  const selling = (body, headers) => ({ onPaid: ({ deliver }) => deliver(undefined, body, headers) });

  test.for(["POST", "PUT", "PATCH", "DELETE"])(
    "%s is sent with its body both times",
    async (method, { rig, newOwner, expect }) => {
      const agent = await (await newOwner()).agent();
      const result = await agent.fetch(`${rig.shop.url}/item`, { method, body: '{"port":"Brest","note":"marée"}' });
      expect(JSON.parse(result.body)).toMatchObject({ method, body: '{"port":"Brest","note":"marée"}' });
    },
  );

  test("compressed text is decoded, and text in another character set is not garbled", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const agent = await (await newOwner()).agent();
    const answers = [
      [gzipSync("marée"), { "content-encoding": "gzip" }],
      [brotliCompressSync("marée"), { "content-encoding": "br" }],
      [Buffer.from("marée", "latin1"), { "content-type": "text/plain; charset=ISO-8859-1" }],
    ];
    for (const answer of answers)
      expect((await agent.fetch((await newMerchant(selling(...answer))).url)).body).toBe("marée");
  });

  test("up to 100 KiB of text is inline, and anything else is whole in a file", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const agent = await (await newOwner()).agent();
    const buy = async (body, headers, input) =>
      agent.raw("paid_fetch", { url: (await newMerchant(selling(body, headers))).url, ...input });
    const text = "é".repeat(12_288);
    expect((await buy(text)).structuredContent.body).toBe(text);
    const cases = [
      [`${text}.`, {}],
      [randomBytes(50), { "content-type": "application/octet-stream" }],
      [Buffer.from([0x61, 0xff]), {}],
      ["small", {}, { responseMode: "file" }],
    ];
    for (const [body, ...rest] of cases) {
      const { structuredContent: result } = await buy(body, ...rest);
      await agent.status();
      expect([
        result.body,
        readFileSync(result.bodyPath).equals(Buffer.from(body)),
        isPrivate(result.bodyPath),
      ]).toEqual([undefined, true, true]);
      expect(result.bodyPreview).toBe(typeof body === "string" ? body.slice(0, 4096) : undefined);
    }
    const picture = randomBytes(2000);
    expect((await buy(picture, { "content-type": "image/png" })).content[1]).toEqual({
      type: "image",
      mimeType: "image/png",
      data: picture.toString("base64"),
    });
  });

  test("a large download streams to a file, with progress", async ({ newOwner, newMerchant, expect }) => {
    const bytes = randomBytes(40 * 1024 * 1024);
    const merchant = await newMerchant(selling(bytes, { "content-type": "application/zip" }));
    const agent = await (await newOwner()).agent();
    const progress = [];
    const result = await agent.fetch(merchant.url, {}, { onprogress: ({ message }) => progress.push(message) });
    expect([hash("sha256", readFileSync(result.bodyPath)), result.bodyBytes, progress.join()]).toEqual([
      hash("sha256", bytes),
      bytes.length,
      expect.stringContaining("Downloaded"),
    ]);
    expect((await agent.receipts())[0].http.bodySha256).toBe(hash("sha256", bytes));
  });

  test("a slow free download is collected by the same call", async ({ newOwner, newMerchant, expect }) => {
    const gate = Promise.withResolvers();
    const merchant = await newMerchant({
      onUnpaid: ({ deliver }) => gate.promise.then(() => deliver(undefined, "at last")),
    });
    const agent = await (await newOwner({ policy: { timeouts: { callSeconds: 2 } } })).agent();
    expect(await agent.fetch(merchant.url)).toMatchObject({ outcome: "payment_in_progress", charged: "no" });
    gate.resolve();
    expect([(await finished(() => agent.fetch(merchant.url))).body, merchant.requests.length]).toEqual(["at last", 1]);
  });
});

describe.concurrent("limits", () => {
  test("an answer that is too large is refused, and leaves nothing on disk", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const answers = [
      [
        ({ response }) => response.writeHead(200, { "content-length": 2 ** 30 + 1 }).flushHeaders(),
        "response_too_large",
      ],
      [
        ({ response }) => response.writeHead(402, { "payment-required": "A".repeat(300_000) }).end(),
        "response_too_large",
      ],
      [
        ({ response }) =>
          response.writeHead(402, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(50_000_000, " "))),
        "malformed_402",
      ],
    ];
    for (const [onUnpaid, denyCode] of answers)
      expect((await agent.fetch((await newMerchant({ onUnpaid })).url)).denyCode).toBe(denyCode);
    expect(readdirSync(owner.file("agent/downloads"))).toEqual([]);
  });

  test("a request that is too large is refused by name", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const agent = await owner.agent();
    const url = `${rig.shop.url}/item`;
    expect((await agent.fetch(url, { method: "POST", body: "x".repeat(16 * 2 ** 20 + 1) })).next).toContain(
      "`body` is over 16 MiB",
    );
    expect((await agent.fetch(url, { headers: { a: "x".repeat(70_000) } })).next).toContain("`headers`");
    expect((await agent.fetch(`${url}?${"x".repeat(20_000)}`)).next).toContain("`url`");
    const { socket } = await openSocket(owner.file("agent/core.sock"), { channel: "rpc" });
    socket.write(Buffer.alloc(49 * 2 ** 20, "x"));
    await until(() => socket.destroyed);
    expect((await agent.fetch(url)).outcome).toBe("paid_delivered");
  });

  test("calls past the limit in flight are refused at once", async ({ newOwner, newMerchant, expect }) => {
    const merchant = await newMerchant({ onUnpaid: () => {} });
    const agent = await (await newOwner()).agent();
    for (let count = 0; count < 512; count++) agent.fetch(`${merchant.url}/${count}`).catch(() => {});
    expect((await agent.fetch(`${merchant.url}/one-more`)).denyCode).toBe("too_many_calls");
  });
});

test("the tools have output schemas, honest annotations and short descriptions", async ({ newOwner, expect }) => {
  const { tools } = await (await (await newOwner()).agent()).client.listTools();
  expect(
    tools.map(({ name, annotations, outputSchema, description }) => [
      name,
      annotations.readOnlyHint,
      outputSchema.type,
      description.length < 400,
    ]),
  ).toEqual([
    ["paid_fetch", false, "object", true],
    ["payment_quote", false, "object", true],
    ["find_services", false, "object", true],
    ["read_purchase", true, "object", true],
    ["request_budget", false, "object", true],
    ["spend_status", true, "object", true],
    ["list_receipts", true, "object", true],
    ["approve_pending", true, "object", true],
  ]);
});
