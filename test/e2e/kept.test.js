import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { createClient, wrapFetchWithPayment } from "../../dist/index.js";
import { CALLERS, EVERY_CALLER, libraryOptions } from "../rig/callers.js";
import { needs } from "../rig/needs.js";
import {
  abandon,
  allSettled,
  as,
  postJson,
  REPLAYED,
  serveOnSmallDisk,
  spawnOnSmallDisk,
  startHeld,
  store,
  test,
  until,
  usdc,
} from "./purchases.js";

const [SMALL, LARGE] = [randomBytes(50_000), randomBytes(2_000_000)];

/** Keeps megabytes out of a failure's message. */
const digest = (bytes) => bytes && hash("sha256", bytes);

const servePdf =
  (bytes) =>
  ({ send }) =>
    send(bytes, { "content-type": "application/pdf" });

/** The files under a folder that hold these bytes. */
function filesWith(folder, bytes) {
  const holds = (path) => {
    try {
      return readFileSync(path).includes(bytes);
    } catch (error) {
      if (error.code === "ENOENT") return false;
      throw error;
    }
  };
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter(holds);
}

const removeDownloads = (owner) => rmSync(owner.file("agent/downloads"), { recursive: true, force: true });

function blockDownloads(owner) {
  removeDownloads(owner);
  writeFileSync(owner.file("agent/downloads"), "a file in the folder's place");
}

async function expectNotBlocked({ owner, url }, expect) {
  const agent = await CALLERS.MCP(owner);
  await allSettled(agent);
  expect((await agent.status()).autoDenied).toEqual([]);
  expect((await agent.buy(`${url}/another`)).outcome).toBe("paid_delivered");
}

describe.concurrent("what was paid for reaches its caller", () => {
  test("a call that timed out gets the kept answer once, after a restart too", async ({ newScene, expect }) => {
    const scene = await newScene();
    const { owner, caller, url } = scene;
    const receipt = await abandon(scene);
    await owner.cli(["stop"]);
    expect(await caller.buy(url)).toMatchObject({
      outcome: "paid_delivered",
      body: "sale 1",
      headers: { "content-type": "text/plain; charset=utf-8" },
      charged: "yes",
      ...REPLAYED,
    });
    expect(receipt).not.toHaveProperty("bodyPath");
    expect([(await caller.buy(url)).body, await owner.paid()]).toEqual(["sale 2", usdc(0.02)]);
  });

  test("SIGKILL after the answer arrived and before the caller had it loses nothing", async ({ newScene, expect }) => {
    needs("unix");
    const scene = await newScene();
    const { owner, caller } = scene;
    const urls = [1, 2].map((n) => `${scene.url}/${n}`);
    for (const url of urls) {
      const frozen = await CALLERS.MCP(owner);
      const { pid } = frozen.transport;
      const { release } = await startHeld({ ...scene, caller: frozen, url });
      process.kill(pid, "SIGSTOP");
      // The core dies first, so it never learns that its caller has gone.
      let killed;
      try {
        await store(caller, release);
        killed = owner.killCore();
      } finally {
        process.kill(pid, "SIGKILL");
      }
      await killed;
    }
    for (const [index, url] of urls.entries())
      expect(await caller.buy(url)).toMatchObject({ body: `sale ${index + 1}`, charged: "yes", ...REPLAYED });
    expect(await owner.paid()).toBe(usdc(0.02));
    await expectNotBlocked(scene, expect);
  });

  test.for([
    ["as JSON", ["--json"]],
    ["bare", []],
  ])("`purser fetch` into a broken pipe, %s, exits 5 and is paid once", async ([, flags], { newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    const child = owner.spawn(["fetch", url, ...flags]);
    child.stdout.destroy();
    const [code] = await once(child, "exit");
    const again = await owner.cli(["fetch", url]);
    expect([code, again.code, again.stdout, await owner.paid()]).toEqual([5, 0, "sale 1", usdc(0.01)]);
  });

  test("`purser fetch` that cannot write its file exits 5 and is paid once", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ serve: servePdf(SMALL) });
    const args = ["fetch", url, "-o", "report.pdf"];
    const [code] = await once(spawnOnSmallDisk(owner, 10, args), "exit");
    expect([code, (await owner.cli(args)).code, await owner.paid()]).toEqual([5, 0, usdc(0.01)]);
    expect(digest(readFileSync(join(owner.home, "report.pdf")))).toBe(digest(SMALL));
  });

  test("a PDF is delivered when the downloads folder is gone, or cannot be written", async ({ newScene, expect }) => {
    const scene = await newScene({ serve: ({ url, ...sale }) => servePdf(url === "/large" ? LARGE : SMALL)(sale) });
    const { owner, caller, url } = scene;
    for (const [path, bytes] of Object.entries({ small: SMALL, large: LARGE })) {
      removeDownloads(owner);
      const result = await caller.buy(`${url}/${path}`);
      expect([result.outcome ?? result.text, digest(result.bytes)]).toEqual(["paid_delivered", digest(bytes)]);
    }
    blockDownloads(owner);
    const { outcome, bodyBase64 } = await caller.buy(`${url}/inline`);
    expect([outcome, digest(bodyBase64)]).toEqual(["paid_delivered", digest(SMALL.toString("base64"))]);
    removeDownloads(owner);
    await expectNotBlocked(scene, expect);
  });

  test.for([
    ["text", "text/plain", Buffer.from(SMALL.toString("hex", 0, 25_000))],
    ["a PDF", "application/pdf", SMALL],
  ])("%s that arrives as the disk fills is handed over", async ([, type, bytes], { newScene, expect }) => {
    const scene = await newScene({
      through: null,
      serve: ({ url, send }) => (url === "/" ? send(bytes, { "content-type": type }) : send()),
    });
    const { owner, url } = scene;
    await serveOnSmallDisk(owner);
    const caller = await CALLERS.MCP(owner);
    const { call, release } = await startHeld({ ...scene, caller });
    let count = 0;
    await until(async () => (await caller.buy(`${url}/${count++}`)).denyCode === "ledger_unavailable");
    // The limit is on each file, and a disk that is full has no room for a new one either.
    blockDownloads(owner);
    release();
    const result = await call;
    expect([result.outcome ?? result.text, digest(result.bytes)]).toEqual(["paid_delivered", digest(bytes)]);
  });

  test("a body too large for the disk still streams to its caller", async ({ newScene, expect }) => {
    const { owner, caller, url } = await newScene({ through: "the library", serve: servePdf(LARGE) });
    await serveOnSmallDisk(owner);
    expect([digest((await caller.buy(url)).bytes), await owner.paid()]).toEqual([digest(LARGE), usdc(0.01)]);
  });

  test.for(EVERY_CALLER)(
    "through %s, a paid 202 with no body shows the headers that lead to the job",
    async (through, { newScene, expect }) => {
      const { caller, url } = await newScene({
        through,
        serve: ({ send }) => send("", { Location: "/jobs/7", "X-Job-Token": "token-7" }, 202),
      });
      expect(await caller.buy(url, postJson("{}"))).toMatchObject({
        status: 202,
        headers: {
          location: through === "/pay/" ? `${caller.front}/pay/${url}/jobs/7` : "/jobs/7",
          "x-job-token": "token-7",
        },
        receiptId: expect.any(String),
      });
    },
  );

  test("`purser fetch` names a job's address without --json", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ serve: ({ send }) => send("", { Location: "/jobs/7" }, 202) });
    expect((await owner.cli(["fetch", url, "-X", "POST"])).stderr).toContain("Location: /jobs/7");
  });

  test("a free answer and a paid error show their headers too", async ({ newScene, expect }) => {
    const { seller, caller, url } = await newScene({ serve: ({ send }) => send("no", { "X-Why": "unknown" }, 404) });
    expect(await caller.buy(url)).toMatchObject({ status: 404, headers: { "x-why": "unknown" } });
    seller.onUnpaid = ({ deliver }) => deliver(undefined, "gratis", { ETag: '"1"' });
    expect(await caller.buy(`${url}/free`)).toMatchObject({ outcome: "free", headers: { etag: '"1"' } });
  });

  test("a stream runs past responseSeconds for as long as bytes flow, in every interface", async ({
    newScene,
    expect,
  }) => {
    const lines = Array.from({ length: 24 }, (_, index) => `line ${index}\n`);
    const { owner, url } = await newScene({
      through: null,
      policy: { timeouts: { responseSeconds: 5 } },
      async serve({ stream }) {
        const response = stream();
        for (const line of lines) await sleep(250, response.write(line));
        response.end();
      },
    });
    const callers = [];
    for (const through of EVERY_CALLER) callers.push(await CALLERS[through](owner));
    const results = await Promise.all(callers.map((caller, index) => caller.buy(`${url}/${index}`)));
    expect(results.map(({ body, next }) => body ?? next)).toEqual(callers.map(() => lines.join("")));
    expect(await owner.paid()).toBe(usdc(0.01) * BigInt(callers.length));
  });

  test("`purser stop` waits for a payment in flight, and says which host it waits for", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene();
    const { call, release } = await startHeld(scene);
    const stop = scene.owner.spawn(["stop"]);
    const exit = once(stop, "exit");
    let said = "";
    stop.stderr.on("data", (chunk) => (said += chunk));
    await until(() => said.includes("127.0.0.1") || stop.exitCode !== null);
    expect([said, stop.exitCode]).toEqual([expect.stringContaining("127.0.0.1"), null]);
    release();
    expect([(await call).body, await exit]).toEqual(["sale 1", [0, null]]);
  });
});

describe.concurrent("a strike is the merchant's fault alone", () => {
  const serve = ({ url, send }) => {
    if (url.startsWith("/missing")) send('{"error":"no such company"}', { "content-type": "application/json" }, 404);
    else send();
  };

  test("paid 404s from a host that has delivered do not block it", async ({ newScene, expect }) => {
    const scene = await newScene({ serve });
    const { caller, url } = scene;
    for (let n = 0; n < 20; n++) await caller.buy(`${url}/company/${n}`);
    for (const n of [1, 2]) expect(await caller.buy(`${url}/missing/${n}`)).toMatchObject({ status: 404 });
    await expectNotBlocked(scene, expect);
  });

  test("Express's paid 304s are deliveries, and leave a saved copy as it is", async ({ rig, newOwner, expect }) => {
    const [owner, url] = [await newOwner(), `${rig.shop.url}/tides`];
    const agent = await owner.agent();
    const { headers, body } = await agent.fetch(url);
    const conditional = { headers: { "If-None-Match": headers.etag } };
    expect(await agent.fetch(url, conditional)).toMatchObject({ outcome: "paid_delivered", status: 304 });
    const unchanged = await wrapFetchWithPayment(null, libraryOptions(owner))(url, conditional);
    const copy = join(owner.home, "tides.json");
    writeFileSync(copy, body);
    const { code } = await owner.cli(["fetch", url, "-H", `If-None-Match: ${headers.etag}`, "-o", copy]);
    expect({ status: unchanged.status, code, copy: readFileSync(copy, "utf8"), paid: await owner.paid() }).toEqual({
      status: 304,
      code: 0,
      copy: body,
      paid: usdc(0.04),
    });
    expect(readdirSync(owner.home).filter((name) => name.includes("tides"))).toEqual(["tides.json"]);
  });

  test("Purser's own crashes do not block the host", async ({ newScene, expect }) => {
    const scene = await newScene();
    for (const n of [1, 2]) {
      await startHeld({ ...scene, url: `${scene.url}/${n}` });
      await scene.owner.killCore();
      // The merchant has taken this authorization once, so it refuses the retry.
      expect((await scene.caller.buy(`${scene.url}/${n}`)).outcome).not.toBe("paid_delivered");
    }
    await expectNotBlocked(scene, expect);
  });
});

describe.concurrent("reading again is free", () => {
  async function readAll(caller, receiptId, limit) {
    const pages = [];
    for (let offset = 0; offset !== null; offset = pages.at(-1).nextOffset) {
      pages.push(await caller.read(receiptId, { offset, limit }));
      if (pages.at(-1).offset !== offset || pages.length > 500) throw new Error(JSON.stringify(pages.at(-1)));
    }
    return pages;
  }

  test("read_purchase pages through text, and never splits a character", async ({ newScene, expect }) => {
    const book = "é潮🌊a".repeat(30_000);
    const { owner, seller, caller, url } = await newScene({ serve: ({ send }) => send(book, { "X-Edition": "2" }) });
    const { receiptId } = await caller.buy(url);
    const requests = seller.requests.length;
    for (const limit of [undefined, 20_003, 20_008]) {
      const pages = await readAll(caller, receiptId, limit);
      expect(digest(pages.map(({ body }) => body).join(""))).toBe(digest(book));
      for (const { body, ...page } of pages) {
        expect(page).toMatchObject({
          receiptId,
          status: 200,
          headers: { "x-edition": "2" },
          contentType: expect.stringContaining("text/plain"),
          bodyBytes: 300_000,
          complete: true,
          ageSeconds: expect.any(Number),
          charged: "no",
          next: expect.any(String),
        });
        expect(Buffer.byteLength(body)).toBe((page.nextOffset ?? 300_000) - page.offset);
        expect(Buffer.byteLength(body)).toBeLessThanOrEqual(limit ?? 100 * 1024);
      }
    }
    expect([seller.requests.length, await owner.paid()]).toEqual([requests, usdc(0.01)]);
  });

  test("read_purchase pages through binary content, even when its download is deleted", async ({
    newScene,
    expect,
  }) => {
    const { caller, url } = await newScene({ serve: servePdf(SMALL) });
    const { receiptId, bodyPath } = await caller.buy(url);
    rmSync(bodyPath);
    const pages = await readAll(caller, receiptId, 20_000);
    expect(pages.map(({ nextOffset }) => nextOffset)).toEqual([20_000, 40_000, null]);
    expect(digest(Buffer.concat(pages.map(({ bodyBase64 }) => Buffer.from(bodyBase64, "base64"))))).toBe(digest(SMALL));
  });

  test("a receipt that is unknown, or that bought nothing, says so", async ({ newScene, expect }) => {
    const { owner, caller, url } = await newScene();
    const refused = await caller.buy(url, { maxAmountUsd: 0.001 });
    const RECEIPTS = { not_found: "00000000-0000-7000-8000-000000000000", no_content: refused.receiptId };
    for (const [error, receiptId] of Object.entries(RECEIPTS)) {
      expect(await caller.read(receiptId)).toEqual({ error, next: expect.any(String) });
      expect(await owner.cli(["content", receiptId])).toMatchObject({ code: 1, stdout: "" });
      await expect(createClient(libraryOptions(owner)).content(receiptId)).rejects.toThrow();
    }
  });

  test("`purser content` and the library's content() give the same bytes and headers", async ({ newScene, expect }) => {
    const { owner, caller, url } = await newScene({
      through: "the library",
      serve: ({ url, send }) => send(url === "/large" ? LARGE : SMALL, { "X-Edition": "2" }, 201),
    });
    for (const [path, bytes] of Object.entries({ small: SMALL, large: LARGE })) {
      const { receiptId } = await caller.buy(`${url}/${path}`, as("a"));
      const response = await createClient(libraryOptions(owner)).content(receiptId);
      expect([response instanceof Response, response.status, response.headers.get("x-edition")]).toEqual([
        true,
        201,
        "2",
      ]);
      const copies = [Buffer.from(await response.arrayBuffer())];
      const [printed, saved, described] = await Promise.all(
        [[], ["-o", path], ["--json"]].map((flags) => owner.cli(["content", receiptId, ...flags])),
      );
      expect([printed.code, saved.code, described.code]).toEqual([0, 0, 0]);
      copies.push(printed.bytes, readFileSync(join(owner.home, path)));
      expect(copies.map(digest)).toEqual(Array(3).fill(digest(bytes)));
      expect(described.json()).toMatchObject({ receiptId, status: 201, headers: { "x-edition": "2" } });
    }
    expect(await owner.paid()).toBe(usdc(0.02));
  });

  test("what arrived of a broken body is kept, and never replayed as if whole", async ({ newScene, expect }) => {
    const { owner, seller, caller, url } = await newScene({ serve: ({ stream }) => stream().write("the first half") });
    const response = await wrapFetchWithPayment(null, libraryOptions(owner))(url, { intentId: "order" });
    const reader = response.body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toBe("the first half");
    seller.sales[0].response.destroy();
    await expect(reader.read()).rejects.toThrow();

    const [{ receiptId }] = await until(async () => (await caller.receipts()).length > 0 && caller.receipts());
    expect(await caller.read(receiptId)).toMatchObject({ body: "the first half", complete: false });
    expect(await owner.cli(["content", receiptId])).toMatchObject({ code: 1, stdout: "the first half" });
    const retry = await caller.buy(url, { intentId: "order" });
    expect(retry.outcome).not.toBe("paid_delivered");
    expect(retry.body).not.toBe("the first half");
    expect(await owner.paid()).toBe(usdc(0.01));
  });
});

describe.concurrent("content is kept only as the owner says", () => {
  const GIB = 1024 ** 3;
  const isGone = async (caller, { receiptId }) => (await caller.read(receiptId, { limit: 10 })).error;
  const isOnDisk = (owner) => filesWith(owner.file("private"), LARGE.subarray(1_500_000, 1_500_032)).length > 0;

  test("deleted content is gone, and its intentId is neither paid again nor called delivered", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ serve: servePdf(LARGE) });
    const { owner, caller, url } = scene;
    const { receiptId } = await abandon(scene, { intentId: "order" });
    expect(await owner.cli(["content", receiptId, "--delete"])).toMatchObject({ code: 0 });
    expect(await caller.read(receiptId)).toMatchObject({ error: "content_expired" });
    expect(await owner.cli(["content", receiptId])).toMatchObject({ code: 1, stdout: "" });
    await expect(createClient(libraryOptions(owner)).content(receiptId)).rejects.toThrow();
    expect(await caller.buy(url, { intentId: "order" })).toMatchObject({
      denyCode: "duplicate_intent",
      next: expect.stringMatching(/expired|deleted/i),
    });
    expect([isOnDisk(owner), (await owner.cli(["verify"])).code, await owner.paid()]).toEqual([false, 0, usdc(0.01)]);
  });

  test("with keepDays 0 it waits for its caller, goes once received, and is then said to have expired", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ policy: { content: { keepDays: 0 } }, serve: servePdf(LARGE) });
    const { owner, caller, url } = scene;
    const receipt = await abandon(scene, { intentId: "order" });
    await owner.killCore();
    expect(isOnDisk(owner)).toBe(true);
    expect(digest((await caller.buy(url, { intentId: "order" })).bytes)).toBe(digest(LARGE));
    expect(await until(() => isGone(caller, receipt))).toBe("content_expired");
    await until(() => !isOnDisk(owner));
    expect(await caller.buy(url, { intentId: "order" })).toMatchObject({
      denyCode: "duplicate_intent",
      next: expect.stringMatching(/expired/i),
    });
    expect(await owner.paid()).toBe(usdc(0.01));
  });

  test("past maxGiB the oldest goes first", async ({ newScene, expect }) => {
    const { caller, url } = await newScene({
      policy: { content: { maxGiB: (2.5 * LARGE.length) / GIB } },
      serve: (sale) => servePdf(randomBytes(LARGE.length))(sale),
    });
    const bought = [];
    for (const n of [1, 2, 3, 4]) bought.push(await caller.buy(`${url}/${n}`));
    expect(bought.map(({ outcome, next }) => (outcome === "paid_delivered" ? "" : next)).join("")).toBe("");
    await until(() => isGone(caller, bought[1]));
    expect(await Promise.all(bought.map((result) => isGone(caller, result)))).toEqual([
      "content_expired",
      "content_expired",
      undefined,
      undefined,
    ]);
  });

  test("content that nobody has received outlasts maxGiB, and the next purchase is refused before paying", async ({
    newScene,
    expect,
  }) => {
    const scene = await newScene({ policy: { content: { maxGiB: LARGE.length / 2 / GIB } }, serve: servePdf(LARGE) });
    const { owner, seller, caller, url } = scene;
    await abandon(scene);
    expect(await caller.buy(`${url}/next`)).toMatchObject({ denyCode: "content_store_full", charged: "no" });
    expect([seller.payments.length, await owner.paid()]).toEqual([1, usdc(0.01)]);
    expect(digest((await caller.buy(url)).bytes)).toBe(digest(LARGE));
    await until(async () => (await caller.buy(`${url}/next`)).outcome === "paid_delivered");
    expect(await owner.paid()).toBe(usdc(0.02));
  });

  test("a backup and an export hold no body, and no file holds a request header's value", async ({
    newScene,
    expect,
  }) => {
    const [question, answer, token] = ["question", "answer", "token"].map((name) => `the-private-${name}`);
    const { owner, caller, url } = await newScene({ serve: ({ send }) => send(answer) });
    const request = postJson(JSON.stringify({ question }), { authorization: `Bearer ${token}` });
    const { receiptId } = await caller.buy(url, request);
    const backup = join(owner.home, "backup.db");
    expect((await owner.cli(["backup", backup])).code).toBe(0);
    const exports = await Promise.all(["--all", "--csv"].map((format) => owner.cli(["receipts", format])));
    for (const bytes of [readFileSync(backup), ...exports.map((output) => output.bytes)])
      expect([receiptId, question, answer].filter((words) => bytes.includes(words))).toEqual([receiptId]);
    expect(await owner.cli(["content", receiptId])).toMatchObject({ code: 0, stdout: answer });
    expect([filesWith(owner.home, token), filesWith(owner.file("agent"), answer)]).toEqual([[], []]);
  });
});
