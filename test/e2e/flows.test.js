import { readdirSync, readFileSync, statSync } from "node:fs";
import { describe } from "vitest";
import { startServer } from "../../dist/server.js";
import { buyThroughLibrary, CALLERS, INTERFACES } from "../rig/callers.js";
import { startSignInShop } from "../rig/sign-in-shop.js";
import { allSettled, as, test, until, usdc } from "./purchases.js";

const BOTH = ["MCP", "the library"];

describe.concurrent("Sign-In-With-X, against the official extension", () => {
  test.for(BOTH)(
    "through %s an article is paid for once, after a restart too, and by each person",
    async (through, { rig, newScene, expect }) => {
      const { owner, caller } = await newScene({ through });
      const shop = await startSignInShop(rig, owner);
      const read = async (path, user = "alices-token") => {
        const { body, denyCode } = await caller.buy(shop.url + path, as(user));
        return denyCode ?? body;
      };
      expect(await read("/account")).toBe("sign_in_not_allowed");
      expect([await read("/articles/1"), await read("/articles/1")]).toEqual(["article 1", "article 1"]);
      await owner.killCore();
      expect([await read("/articles/1"), await read("/account")]).toEqual(["article 1", "your account"]);
      expect([await owner.paid(), shop.admitted]).toEqual([usdc(0.01), Array(3).fill(owner.address)]);

      expect([await read("/articles/2"), await owner.paid()]).toEqual(["article 2", usdc(0.02)]);
      expect(await read("/account", "bobs-token")).toBe("sign_in_not_allowed");
      expect([await read("/articles/1", "bobs-token"), await owner.paid()]).toEqual(["article 1", usdc(0.03)]);

      const receipts = await caller.receipts();
      expect(receipts.filter(({ notes }) => notes.includes("signed_in"))).toHaveLength(4);
      const files = readdirSync(owner.dataDir, { recursive: true }).map((name) => owner.file(name));
      const stored = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
      expect(stored.join()).not.toContain("alices-token");
      expect((await owner.cli(["verify"])).code).toBe(0);
    },
  );

  test("an embedded account signs in where the policy allows it, and each time is an event", async ({
    rig,
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ policy: { signIn: ["127.0.0.1"] } });
    const events = [];
    const { dataDir } = owner;
    const server = await startServer({ dataDir, signer: owner.account, onAudit: (event) => events.push(event) });
    owner.onClose(server.close);
    const shop = await startSignInShop(rig, owner);
    const { body, receiptId } = await buyThroughLibrary({ dataDir, agent: "app" }, `${shop.url}/account`);
    expect([body, events.filter(({ kind }) => kind === "sign_in")]).toMatchObject([
      "your account",
      [{ agent: "app", origin: shop.url, address: owner.address.toLowerCase(), receiptId }],
    ]);
  });
});

describe.concurrent("passes", () => {
  /** Its invoice sets a session that the payment must bring back, and the payment sets a pass on its way to the page. */
  const sellsPasses = {
    onUnpaid: ({ url, headers, ask, deliver }) =>
      headers.cookie?.includes("pass=1")
        ? deliver(undefined, `page ${url}`)
        : ask(undefined, { "set-cookie": "session=1; Path=/" }),
    async onPaid({ url, headers, ask, settle, deliver }) {
      if (!headers.cookie?.includes("session=1")) return ask("no session");
      deliver(await settle(), "", { location: url, "set-cookie": "pass=1; Path=/; Max-Age=3600; HttpOnly" }, 303);
    },
  };

  test("a model pays once for five pages, and its agent's other client pays for itself", async ({
    newScene,
    expect,
  }) => {
    const { owner, caller, url } = await newScene(sellsPasses);
    for (const page of [1, 2, 3, 4, 5]) expect((await caller.buy(`${url}/${page}`)).body).toBe(`page /${page}`);
    expect(await owner.paid()).toBe(usdc(0.01));
    const other = await CALLERS.MCP(owner);
    expect([(await other.buy(`${url}/1`)).body, await owner.paid()]).toEqual(["page /1", usdc(0.02)]);
  });

  test("a slow page that one client's pass opened is collected by that client alone", async ({ newScene, expect }) => {
    const { owner, seller, caller, url } = await newScene({ policy: { timeouts: { callSeconds: 2 } }, ...sellsPasses });
    const other = await CALLERS.MCP(owner);
    const finish = (client, page) => until(async () => (await client.buy(url + page)).body);
    await finish(caller, "/1");
    const held = Promise.withResolvers();
    seller.onUnpaid = async ({ headers, deliver }) =>
      deliver(undefined, headers.cookie ? await held.promise : "public");
    expect((await caller.buy(`${url}/me`)).outcome).toBe("payment_in_progress");
    held.resolve("private");
    expect([await finish(other, "/me"), await finish(caller, "/me")]).toEqual(["public", "private"]);
    expect(seller.requests.filter((request) => request.url === "/me")).toHaveLength(2);
  });

  test("a program is given every cookie of its purchase, and Purser keeps none for it", async ({
    newScene,
    expect,
  }) => {
    const { owner, caller, url } = await newScene({ through: "HTTP", ...sellsPasses });
    const { body, headers } = await caller.buy(`${url}/1`);
    const cookies = headers["set-cookie"].split("\n").map((line) => line.split(";")[0]);
    expect([body, cookies]).toEqual(["page /1", ["session=1", "pass=1"]]);
    const withPass = await caller.buy(`${url}/2`, { headers: { cookie: cookies.join("; ") } });
    expect([withPass.body, await owner.paid()]).toEqual(["page /2", usdc(0.01)]);
    expect([(await caller.buy(`${url}/3`)).body, await owner.paid()]).toEqual(["page /3", usdc(0.02)]);
  });
});

describe.concurrent("a slow job", () => {
  test.for(BOTH)("through %s, its address may ask for a sign-in", async (through, { rig, newScene, expect }) => {
    const { owner, caller } = await newScene({ through });
    const shop = await startSignInShop(rig, owner);
    const job = await caller.buy(`${shop.url}/jobs`, { method: "POST", body: '{"clip":"tides"}' });
    const result = await caller.buy(shop.url + job.headers.location);
    expect([job.status, result.body, await owner.paid()]).toEqual([202, "the result", usdc(0.01)]);
  });

  test.for(BOTH)(
    "through %s, its address may ask for the price on each poll, fail on some, and take it on the last",
    async (through, { newScene, expect }) => {
      const { owner, seller, caller, url } = await newScene({ through });
      const sell = seller.onPaid;
      const working = ({ deliver }) => deliver(undefined, "working", { location: "/jobs/7" }, 202);
      const turns = [
        ...[working, working],
        ({ deliver }) => deliver(undefined, "busy", {}, 502),
        ({ response }) => response.destroy(),
        ...[working, sell],
      ];
      seller.onPaid = (exchange) => turns.shift()(exchange);
      const job = await caller.buy(`${url}/jobs`, { method: "POST", body: "{}" });
      const statuses = [];
      while (turns.length > 0) statuses.push((await caller.buy(url + job.headers.location)).status);
      // The address is another request, so it has an authorization of its own. The first is never taken.
      expect([statuses, seller.nonces().length, await owner.paid()]).toEqual([
        [202, 502, null, 202, 200],
        2,
        usdc(0.01),
      ]);
    },
  );

  test("whose money is taken while a poll fails keeps its 202, and strikes nobody", async ({ newScene, expect }) => {
    const { seller, caller, url } = await newScene();
    for (const intentId of ["job-1", "job-2"]) {
      const poll = () => caller.buy(`${url}/${intentId}`, { intentId });
      seller.onPaid = ({ deliver }) => deliver(undefined, "", { location: "/jobs/7" }, 202);
      await poll();
      seller.onPaid = ({ settle, response }) => settle().then(() => response.destroy());
      expect((await poll()).outcome).toBe("unknown_settlement");
      await allSettled(caller);
      await poll();
      expect(await poll()).toMatchObject({ status: 202, headers: { location: "/jobs/7" }, replayed: true });
    }
    expect([seller.nonces().length, (await caller.quote(url)).merchantHistory.failed]).toEqual([2, 0]);
  });
});

describe.concurrent("an answer that is no invoice", () => {
  const fails = {
    onUnpaid: ({ url, deliver }) =>
      deliver(undefined, '{"error":"Top up your credits"}', { "x-why": "credits" }, Number(url.slice(1))),
  };
  const SAYS = { merchantText: { reason: "Top up your credits" }, charged: "no" };

  test.for(INTERFACES)("is never called free through %s", async (through, { newScene, expect }) => {
    const { caller, url } = await newScene({ through, ...fails });
    const asItCame = { headers: { "x-why": "credits" }, body: '{"error":"Top up your credits"}' };
    const isLibrary = through === "the library";
    expect(await caller.buy(`${url}/503`)).toMatchObject({
      ...{ status: 503, ...asItCame },
      ...(!isLibrary && { outcome: "fetch_error", denyCode: "http_error", ...SAYS }),
      ...(through === "HTTP" && { http: 200 }),
    });
    expect(await caller.buy(`${url}/402`)).toMatchObject({
      ...{ status: 402, denyCode: "malformed_402", ...SAYS },
      ...(!isLibrary && asItCame),
      ...(through === "HTTP" && { http: 502, code: "malformed_402" }),
    });
    expect((await caller.receipts()).map(({ outcome }) => outcome)).toEqual(["policy_denied", "fetch_error"]);
  });

  test("gives a quote or a dry run no price, and says why", async ({ newScene, expect }) => {
    const { owner, caller, url } = await newScene(fails);
    for (const status of [400, 401, 403, 405, 503]) {
      const verdict = { outcome: "fetch_error", denyCode: "http_error", decision: "would_deny" };
      expect(await caller.quote(`${url}/${status}`)).toMatchObject({ decision: verdict, status, ...SAYS });
      expect(await caller.fetch(`${url}/${status}`, { dryRun: true })).toMatchObject({ ...verdict, status, ...SAYS });
    }
    const [quoted, failed, refused] = await Promise.all(
      [
        ["quote", 401],
        ["fetch", 401],
        ["fetch", 402],
      ].map(([command, status]) => owner.cli([command, `${url}/${status}`])),
    );
    expect([quoted.code, failed.code, refused.code]).toEqual([1, 1, 3]);
    expect(quoted.stdout).toContain("The merchant says: Top up your credits");
  });
});
