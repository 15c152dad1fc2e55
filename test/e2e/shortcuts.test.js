import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe } from "vitest";
import { createClient, wrapFetchWithPayment } from "../../dist/index.js";
import { ROOT } from "../rig/owner.js";
import { test, usdc } from "./fixtures.js";

const optionsOf = (owner, more) => ({ dataDir: owner.dataDir, privateKey: owner.key, ...more });
const textOf = async (call) => (await call).text();

/** Who made each request since the last look: the program's own fetch, or the core, unpaid or paid. */
const requestsTo = (merchant) =>
  merchant.requests
    .splice(0)
    .map(({ headers }) =>
      headers["payment-signature"] ? "paid" : /^purser/.test(headers["user-agent"]) ? "core" : "own",
    );

describe.concurrent("what saves a request or a connection changes no result", () => {
  test("a route that has only charged goes straight to the core, until it is once free", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner();
    const merchant = await newMerchant({
      onUnpaid: ({ url, ask, deliver }) => (url.includes("free") ? deliver(undefined, "free") : ask()),
    });
    const paidFetch = wrapFetchWithPayment(fetch, optionsOf(owner));
    const look = async (path, init, through = paidFetch) => [
      await textOf(through(merchant.url + path, init)),
      ...requestsTo(merchant),
    ];

    expect(await look("/a?n=1")).toEqual(["item 1", "own", "core", "paid"]);
    expect(await look("/a?n=2")).toEqual(["item 2", "core", "paid"]);
    expect(await look("/a", { method: "POST" })).toEqual(["item 3", "own", "core", "paid"]);
    expect(await look("/a", { redirect: "manual" })).toEqual(["item 4", "own", "core", "paid"]);
    expect(await look("/a?free")).toEqual(["free", "core"]);
    expect(await look("/a?n=3")).toEqual(["item 5", "own", "core", "paid"]);
    expect(await look("/a?free")).toEqual(["free", "own"]);

    const ownFetch = wrapFetchWithPayment((...request) => fetch(...request), optionsOf(owner));
    await look("/a?n=4", {}, ownFetch);
    expect(await look("/a?n=5", {}, ownFetch)).toEqual(["item 7", "own", "core", "paid"]);
    expect(await owner.paid()).toBe(usdc(0.07));
  });

  test("what has become free is still given when the core would refuse it", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = await Promise.all([newOwner(), newMerchant()]);
    const paidFetch = wrapFetchWithPayment(fetch, optionsOf(owner));
    const look = async (path, method) => [
      await textOf(paidFetch(merchant.url + path, { method })).catch(({ engineCode }) => engineCode),
      ...requestsTo(merchant).filter((who, index, all) => who !== all[index - 1]),
    ];
    for (const route of [["/far"], ["/far", "POST"], ["/a"], ["/a", "POST"]]) await look(...route);
    merchant.onUnpaid = ({ url, response, deliver }) => {
      const hop = Number(url.split("?")[1] ?? 0);
      if (url.startsWith("/far") && hop < 15) response.writeHead(303, { location: `/far?${hop + 1}` }).end();
      else deliver(undefined, "free");
    };

    expect.soft(await look("/far")).toEqual(["free", "core", "own"]);
    // It has reached the merchant, so it may have had its effect.
    expect.soft(await look("/far", "POST")).toEqual(["TOO_MANY_REDIRECTS", "core"]);
    owner.edit({ deny: ["127.0.0.1"] });
    expect.soft(await look("/a")).toEqual(["free", "own"]);
    writeFileSync(join(owner.dataDir, "config.json"), "{");
    expect.soft(await look("/a", "POST")).toEqual(["free", "own"]);
  });

  test("a call can be aborted after a garbage collection", async ({ newOwner, newMerchant, expect }) => {
    const [asked, goOn] = [Promise.withResolvers(), Promise.withResolvers()];
    const onUnpaid = ({ ask }) => {
      asked.resolve();
      return goOn.promise.then(ask);
    };
    const [owner, merchant] = await Promise.all([newOwner(), newMerchant({ onUnpaid })]);
    const controller = new AbortController();
    const call = textOf(wrapFetchWithPayment(null, optionsOf(owner))(merchant.url, { signal: controller.signal }));
    await asked.promise;
    await nextTurn();
    setFlagsFromString("--expose-gc");
    runInNewContext("gc")();
    controller.abort();
    goOn.resolve();
    await expect(call).rejects.toMatchObject({ name: "AbortError" });
  });

  test("a kept connection serves only its own agent, and not a core that has gone", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = await Promise.all([newOwner(), newMerchant()]);
    const buy = (agent) => textOf(wrapFetchWithPayment(null, optionsOf(owner, { agent }))(merchant.url));
    expect([await buy("one"), await buy("two"), await buy("one")]).toEqual(["item 1", "item 2", "item 3"]);
    // The event loop stands still meanwhile, so this process has not heard that its connection closed.
    execFileSync(process.execPath, [join(ROOT, "dist/purser.cjs"), "stop"], { env: owner.env });
    expect(await buy("one")).toBe("item 4");
    const { receipts } = await createClient(optionsOf(owner)).receipts();
    expect(receipts.map(({ agent }) => agent)).toEqual(["one", "one", "two", "one"]);
  });

  test("a quote's invoice is paid once, by the same request, if that comes next", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = await Promise.all([newOwner(), newMerchant()]);
    const [agent, other] = [await owner.agent(), await owner.agent()];
    async function afterQuote(...calls) {
      await agent.quote(merchant.url);
      requestsTo(merchant);
      for (const call of calls) expect((await call()).outcome).toBe("paid_delivered");
      return requestsTo(merchant);
    }
    const same = () => agent.fetch(merchant.url);

    expect(await afterQuote(same, same)).toEqual(["paid", "core", "paid"]);
    expect(await afterQuote(() => agent.fetch(merchant.url, { headers: { "x-user": "b" } }))).toEqual(["core", "paid"]);
    expect(await afterQuote(() => other.fetch(merchant.url))).toEqual(["core", "paid"]);
    expect(await afterQuote(() => agent.fetch(`${merchant.url}/credit`), same)).toEqual([
      "core",
      "paid",
      "core",
      "paid",
    ]);
    // An invoice may be bound to the body's bytes, or priced by their number.
    await agent.quote(merchant.url, { method: "POST", body: '{"a":1}' });
    requestsTo(merchant);
    await agent.fetch(merchant.url, { method: "POST", body: '{ "a": 1 }' });
    expect(requestsTo(merchant)).toEqual(["core", "paid"]);
    merchant.onUnpaid = ({ ask }) => ask(undefined, { "set-cookie": "cart=1" });
    expect(await afterQuote(same)).toEqual(["core", "paid"]);
    expect(await owner.paid()).toBe(usdc(0.08));
  });

  test("a merchant that turns its quoted price down is signed no more than that, and is asked afresh from then on", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const owner = await newOwner({ policy: { approval: { mode: "queue" } } });
    const [agent, merchant] = [await owner.agent(), await newMerchant({ onPaid: ({ ask }) => ask("wrong amount") })];
    async function raisedAfterQuote(path) {
      merchant.usd = "0.01";
      await agent.quote(merchant.url + path);
      merchant.usd = "0.03";
      return (await agent.fetch(merchant.url + path)).outcome;
    }
    expect([await raisedAfterQuote("/a"), await raisedAfterQuote("/b")]).toEqual([
      "payment_rejected",
      "approval_queued",
    ]);
    expect(merchant.payments.map(({ payload }) => payload.authorization.value)).toEqual(["10000"]);
  });
});
