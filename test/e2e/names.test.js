import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe } from "vitest";
import { createClient, wrapFetchWithPayment } from "../../dist/index.js";
import { AGENT, buyThroughLibrary, CALLERS, libraryOptions } from "../rig/callers.js";
import { homeVariables } from "../rig/home.js";
import { needs } from "../rig/needs.js";
import { connectAgent } from "../rig/owner.js";
import { connectBridge, said, startPaidMcp } from "../rig/paid-mcp.js";
import { namesAsHeaders, namesAsVariables, PROGRAMS, PYTHON, requestFlags } from "../rig/programs.js";
import { abandon, as, buyInAnotherProcess, leave, postJson, startHeld, test, until, usdc } from "./purchases.js";

const [SECRET, OTHER_SECRET] = ["the-first-clients-secret", "the-second-clients-secret"];
const ORDER = postJson('{"q":"tides"}');

const bodyOf = ({ body, next }) => body ?? next;
const throughProgram = (name) => async (owner) => {
  const program = await PROGRAMS[name](owner);
  return (url, request) => program.start(url, request).ended;
};

/** Each way to give a call its names, as a `buy(url, request)` that resolves with the answer's body or the refusal's text. */
const WAYS = {
  "a library call's init": (owner) => (url, request) =>
    buyThroughLibrary(libraryOptions(owner), url, request).then(bodyOf),
  "the library's options, over the caller's fetch":
    (owner) =>
    (url, { user, client, ...request }) =>
      wrapFetchWithPayment(fetch, { ...libraryOptions(owner), user, client })(url, request).then(
        (response) => response.text(),
        (error) => error.message,
      ),
  "curl's headers under purser run": throughProgram("curl under purser run"),
  "Python's headers under purser run": throughProgram("Python under purser run"),
  "purser fetch's flags": throughProgram("purser fetch"),
  async "the headers of /paid-fetch"(owner) {
    const token = "a-token-for-the-tests";
    const { front } = await CALLERS.HTTP(owner);
    return async (url, { intentId, user, client, ...request }) => {
      const response = await fetch(`${front}/paid-fetch`, {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, ...namesAsHeaders({ intentId, user, client }) },
        body: JSON.stringify({ url, ...request }),
      });
      return bodyOf(await response.json());
    };
  },
};

/** Each is a new process, whose environment has the user and the client. */
const PROCESSES = {
  "the library": (owner, env, url, request) =>
    buyInAnotherProcess({ ...owner, env: { ...owner.env, ...env } }, { options: {}, url, request }).then(bodyOf),
  "purser fetch": async (owner, env, url, { intentId, ...request }) =>
    (await owner.cli(["fetch", url, "--intent-id", intentId, ...requestFlags(request)], { env })).stdout,
  async "purser run"(owner, env, url, { intentId, ...request }) {
    needs("unix");
    const flags = requestFlags({ ...request, headers: { ...request.headers, ...namesAsHeaders({ intentId }) } });
    return (await owner.cli(["run", "--", "curl", "-s", ...flags, url], { env })).stdout;
  },
  async "purser-mcp"(owner, env, url, request) {
    const agent = await owner.agent({ env });
    return agent.fetch(url, request).then(bodyOf).finally(agent.close);
  },
};

const withToken = (token, names) => ({ ...postJson(ORDER.body, { authorization: `Bearer ${token}` }), ...names });

/** What the merchant was sent of Purser's own headers and of these values. */
const leaksTo = (seller, values) =>
  seller.requests
    .flatMap(({ url, headers, body }) => [url, `${body}`, ...Object.entries(headers).map((pair) => pair.join(": "))])
    .filter((text) => text.startsWith("purser-") || values.some((value) => text.includes(value)));

describe.concurrent("an intentId names one purchase of one user of one client", () => {
  test.for(Object.keys(WAYS))("given by %s", async (way, { newScene, expect }) => {
    const { owner, seller, url } = await newScene({ through: null });
    const buy = await WAYS[way](owner);
    const ann = { intentId: "order-1", user: "user-ann", client: SECRET };
    const annsAnswer = "sale 1 for Bearer first";

    expect(await buy(url, withToken("first", ann))).toBe(annsAnswer);
    expect.soft(await buy(url, withToken("first", ann)), "a repeat").toBe(annsAnswer);
    expect.soft(await buy(url, withToken("refreshed", ann)), "a repeat with a new token").toBe(annsAnswer);
    expect.soft(await owner.paid()).toBe(usdc(0.01));
    expect.soft(await buy(url, withToken("first", { ...ann, user: "user-bob" }))).toBe("sale 2 for Bearer first");

    const strangers = {
      "another secret": withToken("first", { ...ann, client: OTHER_SECRET }),
      "no secret, and another token": withToken("refreshed", { ...ann, client: undefined }),
      "no user": withToken("first", { ...ann, user: undefined }),
      "another header than the token": { ...ann, ...postJson(ORDER.body, { "x-api-key": "another" }) },
    };
    for (const [who, request] of Object.entries(strangers))
      expect.soft(await buy(url, request), who).not.toContain("sale 1");
    expect(leaksTo(seller, ["order-1", "user-ann", "user-bob", SECRET, OTHER_SECRET])).toEqual([]);
  });

  test.for(Object.keys(PROCESSES))("given by the environment of %s", async (name, { newScene, expect }) => {
    const { owner, seller, url } = await newScene({ through: null });
    const buy = (token, names) =>
      PROCESSES[name](owner, namesAsVariables(names), url, withToken(token, { intentId: "order-1" }));
    const ann = { user: "user-ann", client: SECRET };
    expect([await buy("first", ann), await buy("refreshed", ann), await buy("first", { ...ann, user: "bob" })]).toEqual(
      ["sale 1 for Bearer first", "sale 1 for Bearer first", "sale 2 for Bearer first"],
    );
    expect([await owner.paid(), leaksTo(seller, ["user-ann", SECRET])]).toEqual([usdc(0.02), []]);
  });

  test("so a new token opens it only if both calls gave a secret and a user", async ({ newScene, expect }) => {
    const { owner, caller, url } = await newScene({ through: "the library" });
    const namings = [{ client: SECRET }, { user: "ann" }, {}];
    for (const [index, names] of namings.entries()) {
      const named = { ...names, intentId: `order-${index}` };
      await caller.buy(url, withToken("first", named));
      expect.soft(await caller.buy(url, withToken("second", named)), JSON.stringify(names)).toMatchObject({
        denyCode: "duplicate_intent",
      });
    }
    expect(await owner.paid()).toBe(usdc(0.03));
  });
});

describe.concurrent("a purchase that its caller left", () => {
  test.for(["user", "client"])("goes to no other %s", async (name, { newScene, expect }) => {
    const scene = await newScene({ through: "the library" });
    const { owner, caller, url } = scene;
    const [own, other] = [{ [name]: SECRET }, { [name]: OTHER_SECRET }];
    await abandon(scene, { ...ORDER, ...own });
    const bodies = [];
    for (const names of [other, {}, own]) bodies.push((await caller.buy(url, { ...ORDER, ...names })).body);
    expect([bodies, await owner.paid()]).toEqual([["sale 2", "sale 3", "sale 1"], usdc(0.03)]);
  });

  test("is not taken over by another secret's new intentId while it is being sent", async ({ newScene, expect }) => {
    const scene = await newScene({ through: "the library" });
    const release = await leave(scene, { ...ORDER, client: SECRET, intentId: "try-1" });
    const call = scene.caller.buy(scene.url, { ...ORDER, client: OTHER_SECRET, intentId: "try-2" });
    await scene.caller.receipts();
    release();
    expect((await call).body).toBe("sale 2");
  });

  test("counts towards the three of its own user alone", async ({ newScene, expect }) => {
    const scene = await newScene({ through: "the library", policy: { approval: { mode: "queue" } } });
    const { caller, url } = scene;
    for (const token of ["first", "second", "third"]) await abandon(scene, as(token, { user: "ann" }));
    expect((await caller.buy(url, as("fourth", { user: "bob" }))).body).toBe("sale 4 for Bearer fourth");
    expect((await caller.buy(url, as("fourth", { user: "ann" }))).outcome).toBe("approval_queued");
  });
});

describe.concurrent("an Idempotency-Key", () => {
  test("lets a batch under purser run be killed and start again from the top", async ({ newScene, expect }) => {
    needs("debian");
    const BATCH = `import sys, urllib.request
for n in range(1, 9):
    request = urllib.request.Request(sys.argv[1], b'{"q":"tides"}', {"Idempotency-Key": f"key-{n}"})
    print(urllib.request.urlopen(request).read().decode(), flush=True)`;
    const killed = Promise.withResolvers();
    const { owner, seller, url } = await newScene({
      through: null,
      serve: async ({ goods, send }) => (goods === "sale 5" ? killed.promise.then(() => send()) : send()),
    });
    const command = ["run", "--", PYTHON, "-c", BATCH, url];
    const first = owner.spawn(command);
    const ended = once(first, "exit");
    await until(() => seller.sales.length === 5);
    first.kill("SIGTERM");
    killed.resolve(await ended);

    const { stdout, stderr } = await owner.cli(command);
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8];
    expect(stdout.trim().split("\n"), stderr).toEqual(numbers.map((n) => `sale ${n}`));
    expect(seller.sales.map(({ headers }) => headers["idempotency-key"])).toEqual(numbers.map((n) => `key-${n}`));
    expect(await owner.paid()).toBe(usdc(0.08));
  });

  test.for(["the library", "purser fetch"])(
    "names one method, URL, body and user, and no GET, through %s",
    async (through, { newScene, expect }) => {
      const { owner, url } = await newScene({ through: null });
      const buy = await throughProgram(through)(owner);
      const headers = { "idempotency-key": "key-1" };
      const keyed = postJson(ORDER.body, headers);
      const calls = [
        ["the first", "sale 1", url, keyed],
        ["the same", "sale 1", url, keyed],
        ["another body", "sale 2", url, { ...keyed, body: '{"q":"wind"}' }],
        ["another URL", "sale 3", `${url}/other`, keyed],
        ["another method", "sale 4", url, { ...keyed, method: "PUT" }],
        ["another user", "sale 5", url, { ...keyed, user: "bob" }],
        ["a GET", "sale 6", url, { headers }],
        ["the same GET", "sale 7", url, { headers }],
      ];
      for (const [what, answer, ...call] of calls) expect.soft(await buy(...call), what).toBe(answer);
      expect(await owner.paid()).toBe(usdc(0.07));
    },
  );
});

describe.concurrent("Purser's own headers", () => {
  test("reach no merchant, paid or free, whoever writes them into a request", async ({ newScene, expect }) => {
    const { owner, seller, url } = await newScene({
      through: null,
      onUnpaid: ({ url, ask, deliver }) => (url.endsWith("/free") ? deliver(undefined, "free") : ask()),
    });
    const callers = {
      "the library, over the caller's fetch": {
        buy: async (...call) => ({
          body: await (await wrapFetchWithPayment(fetch, libraryOptions(owner))(...call)).text(),
        }),
      },
    };
    // The server for HTTP has to be the first core.
    for (const name of new Set(["HTTP", ...Object.keys(CALLERS)])) callers[name] = await CALLERS[name](owner);
    for (const [index, [name, caller]] of Object.entries(callers).entries()) {
      for (const kind of ["free", "paid"]) {
        const headers = namesAsHeaders({ intentId: `order-${index}-${kind}`, user: "user-ann", client: SECRET });
        const { body } = await caller.buy(`${url}/${index}/${kind}`, { headers });
        expect.soft(body, name).toMatch(kind === "free" ? /^free$/ : /^sale/);
      }
      expect.soft(leaksTo(seller, ["order-", "user-ann", SECRET]), name).toEqual([]);
      seller.requests.length = 0;
    }
  });
});

describe.concurrent("a client's secret", () => {
  const PAGE = "x".repeat(95_000);
  const withSecret = (owner, client) => CALLERS.MCP(owner, { env: namesAsVariables({ client }) });

  test("that purser connect wrote lets tomorrow's client read what today's bought", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null, serve: ({ send }) => send(`${PAGE}the end`) });
    await owner.cli(["status"]);
    async function connected() {
      await owner.cli(["connect", "cursor"]);
      const { command, args, env } = JSON.parse(readFileSync(join(owner.home, ".cursor/mcp.json"))).mcpServers.purser;
      const agent = await connectAgent({ command, args, env: { ...homeVariables(owner.home), ...env } });
      owner.onClose(agent.close);
      return { ...agent, env };
    }
    const lastPage = (agent) => agent.call("read_purchase", { receiptId, offset: PAGE.length });
    const today = await connected();
    const { receiptId } = await today.fetch(url, ORDER);
    await today.close();

    expect((await lastPage(await connected())).body).toBe("the end");
    for (const PURSER_CLIENT of [OTHER_SECRET, undefined]) {
      const stranger = await owner.agent({ env: { ...today.env, PURSER_CLIENT } });
      expect(await lastPage(stranger)).toMatchObject({ error: "not_yours" });
    }
  });

  test("opens kept answers to createClient, and is stored nowhere", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    const ann = { user: "ann", client: SECRET };
    const options = { ...libraryOptions(owner), ...ann };
    const { receiptId } = await buyInAnotherProcess(owner, { options, url, request: ORDER });
    const read = (names) =>
      createClient({ ...libraryOptions(owner), ...names })
        .content(receiptId)
        .then(
          (response) => response.text(),
          () => "refused",
        );
    expect({
      "the buyer": await read(ann),
      "another secret": await read({ ...ann, client: OTHER_SECRET }),
      "no secret": await read({ user: "ann" }),
      "its client, naming no user": await read({ client: SECRET }),
      "its client, for another user": await read({ ...ann, user: "bob" }),
    }).toEqual({
      "the buyer": "sale 1",
      "another secret": "refused",
      "no secret": "refused",
      "its client, naming no user": "sale 1",
      "its client, for another user": "refused",
    });

    await owner.killCore();
    const files = readdirSync(owner.dataDir, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
    const holding = files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(SECRET));
    expect([files.map(({ name }) => name), holding]).toEqual([expect.arrayContaining(["ledger.db"]), []]);
  });

  test("that is under 16 characters is refused by name, and buys nothing", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    const library = await buyThroughLibrary(libraryOptions(owner), url, { client: "short" }).then(bodyOf, String);
    const command = await owner.cli(["fetch", url], { env: { PURSER_CLIENT: "short" } });
    const proxy = await (await CALLERS["the proxy"](owner)).buy(url, { headers: { "Purser-Client": "short" } });
    for (const text of [library, command.stderr, proxy.body]) expect.soft(text).toMatch(/secret.* 16 /);
    expect(await owner.paid()).toBe(0n);
  });

  test.for([
    ["no secret", undefined, undefined],
    ["two secrets", SECRET, OTHER_SECRET],
    ["one secret", SECRET, SECRET],
  ])("never joins two open connections in one purchase: %s", async ([, ...secrets], { newScene, expect }) => {
    const { owner, seller, url } = await newScene({ through: null });
    const [first, second] = [await withSecret(owner, secrets[0]), await withSecret(owner, secrets[1])];
    const { call, release } = await startHeld({ caller: first, seller, url }, ORDER);
    const other = second.buy(url, ORDER);
    await second.status();
    release();
    expect([(await call).body, (await other).body, await owner.paid()]).toEqual(["sale 1", "sale 2", usdc(0.02)]);
  });

  test("shows a receipt's query, which an agent's name alone does not", async ({ newScene, expect }) => {
    const { owner, url } = await newScene({ through: null });
    await (await withSecret(owner, SECRET)).buy(`${url}/keys?api_key=hunter2`);
    const shown = [];
    for (const secret of [SECRET, OTHER_SECRET, undefined]) {
      const receipts = await (await withSecret(owner, secret)).receipts();
      expect(receipts).toMatchObject([{ agent: AGENT }]);
      shown.push(JSON.stringify(receipts).includes("hunter2"));
    }
    expect(shown).toEqual([true, false, false]);
  });
});

describe.concurrent("two windows of one client, logged in as two people at an MCP server", () => {
  /** The first paid call is held until `release` is called. */
  async function twoWindows({ rig, newOwner }) {
    const people = new Map();
    const { promise: released, resolve: release } = Promise.withResolvers();
    const owner = await newOwner({ policy: { approval: { mode: "queue" } }, env: { PURSER_CLIENT: SECRET } });
    const shop = await startPaidMcp(rig, "x402", {
      more(server) {
        for (const person of ["ann", "bob"])
          server.registerTool(`log_in_${person}`, {}, ({ sessionId }) => people.set(sessionId, person) && said("In"));
      },
      async serve(_, { sessionId }) {
        if (shop.calls.length === 1) await released;
        return said(`${people.get(sessionId)}'s private page`);
      },
    });
    owner.onClose(shop.stop);
    const [ann, bob] = [await connectBridge(owner, shop.url), await connectBridge(owner, shop.url)];
    await Promise.all([ann.call({}, {}, "log_in_ann"), bob.call({}, {}, "log_in_bob")]);
    const delivered = () =>
      until(async () => (await owner.cli(["receipts", "--json", "--outcome", "paid_delivered"])).json().receipts[0]);
    return { owner, shop, ann, bob, release, delivered };
  }

  test("each get their own page when they call at once", async ({ rig, newOwner, expect }) => {
    const { owner, shop, ann, bob, release } = await twoWindows({ rig, newOwner });
    const anns = ann.text();
    await until(() => shop.calls.length === 1);
    const bobs = bob.text();
    await bob.client.listTools();
    release();
    expect([await anns, await bobs, await owner.paid()]).toEqual([
      "ann's private page",
      "bob's private page",
      usdc(0.02),
    ]);
  });

  test("each get their own page when one has given up", async ({ rig, newOwner, expect }) => {
    const { owner, shop, ann, bob, release, delivered } = await twoWindows({ rig, newOwner });
    const giveUp = new AbortController();
    const left = ann.call(undefined, { signal: giveUp.signal });
    await until(() => shop.calls.length === 1);
    giveUp.abort();
    await expect(left).rejects.toThrow();
    await ann.client.listTools();
    release();
    await delivered();
    expect([await bob.text(), await ann.text(), await owner.paid()]).toEqual([
      "bob's private page",
      "ann's private page",
      usdc(0.02),
    ]);
  });

  test("do not inherit a page when one has closed", async ({ rig, newOwner, expect }) => {
    const { shop, ann, bob, release, delivered } = await twoWindows({ rig, newOwner });
    const left = ann.call().catch(() => {});
    await until(() => shop.calls.length === 1);
    await ann.client.close();
    await left;
    release();
    await delivered();
    expect(await bob.text()).toMatch(/approval_queued|bob's private page/);
  });
});
