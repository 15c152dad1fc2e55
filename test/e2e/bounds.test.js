import { basename } from "node:path";
import { describe } from "vitest";
import { CALLERS } from "../rig/callers.js";
import { openSocket } from "../rig/owner.js";
import { test, until } from "./fixtures.js";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A merchant whose pages are free, and which answers none until it is told to. */
async function startSlowMerchant(newMerchant) {
  const { promise, resolve } = Promise.withResolvers();
  const onUnpaid = ({ response, body }) => promise.then(() => response.end(`${body.length} bytes`));
  return Object.assign(await newMerchant({ onUnpaid }), { answer: resolve });
}

describe.concurrent("one agent cannot stop another's payments", () => {
  test("with work that outlasts its calls, which counts, and which it can still collect", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await startSlowMerchant(newMerchant);
    const owner = await newOwner({ policy: { timeouts: { callSeconds: 5 } } });
    const [agent, other] = [await owner.agent(), await owner.agent({ name: "other" })];
    const results = await Promise.all(times(512, (index) => agent.fetch(`${merchant.url}/${index}`)));
    expect(new Set(results.map(({ outcome }) => outcome))).toEqual(new Set(["payment_in_progress"]));
    const oneMore = () => agent.fetch(`${merchant.url}/one-more`);
    expect((await oneMore()).denyCode).toBe("too_many_calls");
    const paid = await until(async () => (await other.fetch(`${rig.shop.url}/tides`)).body);
    expect(paid).toContain("highTide");

    merchant.answer();
    await until(async () => (await agent.fetch(`${merchant.url}/7`)).outcome === "free");
    await until(async () => (await oneMore()).outcome === "free");
    await until(() => merchant.requests.length >= 513);
    expect(merchant.requests).toHaveLength(513);
  });

  test.for(["the library", "HTTP", "MCP"])(
    "with large requests through %s, which wait their turn and all arrive",
    async (through, { rig, newOwner, newMerchant, expect }) => {
      const merchant = await startSlowMerchant(newMerchant);
      const owner = await newOwner();
      const [caller, other] = [await CALLERS[through](owner), await owner.agent({ name: "other" })];
      const request = { method: "POST", body: "x".repeat(13_000_000) };
      const calls = times(4, (index) => caller.buy(`${merchant.url}/${index}`, request));
      await until(() => merchant.requests.length >= 2);
      const body = "y".repeat(70_000);
      expect((await other.fetch(`${rig.shop.url}/item`, { method: "POST", body })).outcome).toBe("paid_delivered");
      expect(merchant.requests.length).toBeLessThan(4);
      merchant.answer();
      expect((await Promise.all(calls)).map((result) => result.body)).toEqual(times(4, () => "13000000 bytes"));
    },
  );

  test("by not reading its results: it is not listened to meanwhile, and loses none", async ({
    rig,
    newOwner,
    newMerchant,
    expect,
  }) => {
    const merchant = await newMerchant({ onUnpaid: ({ response }) => response.end("x".repeat(100_000)) });
    const owner = await newOwner();
    const [agent, other] = [await owner.agent(), await owner.agent({ name: "other" })];
    const { stdout } = agent.transport._process;
    stdout.pause();
    const [calls, inline] = [[], { responseMode: "inline" }];
    // Each payment by the other agent is time enough for the core to have begun this one's calls, if it were going to.
    for (let before = -1; merchant.requests.length > before; ) {
      before = merchant.requests.length;
      calls.push(...times(20, (index) => agent.fetch(`${merchant.url}/${calls.length + index}`, inline)));
      expect((await other.fetch(`${rig.shop.url}/tides`)).outcome).toBe("paid_delivered");
      expect(calls.length).toBeLessThan(400);
    }
    stdout.resume();
    expect(new Set((await Promise.all(calls)).map(({ body }) => body?.length))).toEqual(new Set([100_000]));
  });
});

test("a message that is mostly brackets is refused unparsed, and the connection goes on", async ({
  newOwner,
  expect,
}) => {
  const owner = await newOwner();
  await owner.cli(["status"]);
  const { socket, call, close } = await openSocket(owner.file("agent/core.sock"), { channel: "rpc" });
  let heard = "";
  socket.on("data", (chunk) => {
    heard += chunk;
  });
  socket.write(`{"jsonrpc":"2.0","id":"big","method":"status","params":[${"{},".repeat(1_000_000)}{}]}\n`);
  expect([(await call("status")).paused, heard]).toEqual([false, expect.stringContaining("outside its strings")]);
  close();
});

test("only the call that paid gets a lasting download, and no receipt leads to it", async ({
  rig,
  newOwner,
  expect,
}) => {
  const agent = await (await newOwner()).agent();
  const nameOf = async (path, intentId) =>
    basename((await agent.fetch(rig.shop.url + path, { responseMode: "file", intentId })).bodyPath);
  const names = [await nameOf("/tides", "once"), await nameOf("/tides", "once"), await nameOf("/free")];
  expect(names.map((name) => name.startsWith("free-"))).toEqual([false, true, true]);
  expect(JSON.stringify(await agent.receipts())).not.toContain(names[0].replace(".json", ""));
});
