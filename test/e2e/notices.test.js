import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe } from "vitest";
import { startNtfy, startWebhook } from "../rig/ntfy.js";
import { test as base, perFile, until, usdc } from "./fixtures.js";

const test = base.extend({
  ntfy: perFile(startNtfy),
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  async hook({}, use) {
    const hook = await startWebhook();
    await use(hook);
    hook.stop();
  },
});

const QUEUE = { mode: "queue", openTray: false };
const [TOPIC, TOKEN] = ["a-secret-topic", "a-secret-token-of-some-length"];
const noticesCheck = async (owner) =>
  (await owner.cli(["doctor", "--json"])).json().checks.find(({ name }) => name === "notices");

// The toolchain installs ntfy's server on Linux alone. The tests take turns: beside the other's requests with a token, one without was once let in.
describe("a real ntfy server", () => {
  test("is told of a payment, a budget and a cap with no tray open, and an answer withdraws the notice", async ({
    rig,
    ntfy,
    newOwner,
    expect,
  }) => {
    const notify = { url: `${ntfy.url}/asks`, token: ntfy.token, machine: "build-7" };
    const owner = await newOwner({ policy: { approval: QUEUE, caps: { dailyUsd: 0.5 }, notify } });
    const agent = await owner.agent({ name: "researcher" });
    const nth = (index) => until(async () => (await ntfy.events("asks"))[index]);
    const request = { method: "POST", body: "private-body", reason: "private-reason" };
    await agent.fetch(`${rig.shop.url}/item?usd=0.25&q=private-query`, request);
    const payment = await nth(0);
    expect(payment).toMatchObject({
      title: "Purser on build-7: A request waits for you",
      message: "Pay $0.25 of test money to 127[.]0[.]0[.]1, for the agent “researcher”.\nAnswer in the Purser app.",
      priority: 4,
    });
    await agent.call("request_budget", { usd: 3, hosts: ["api.example.com"], reason: "private-job" });
    expect((await nth(1)).message).toMatch(/^Grant \$3\.00.* at api\[\.\]example\[\.\]com, for the agent “researcher”/);
    await agent.fetch(`${rig.shop.url}/item?usd=0.75`);
    expect(await nth(2)).toMatchObject({ title: "Purser on build-7: A spending cap was reached" });

    await owner.killCore();
    await owner.cli(["status"]);
    const { id } = await (await owner.tray()).deny();
    expect(await nth(3)).toMatchObject({ event: "message_delete", sequence_id: payment.sequence_id });
    expect(JSON.stringify(await ntfy.events("asks"))).not.toMatch(new RegExp(`private-|item|actions|click|${id}`));
  });

  test("takes a test notice with a token or a password, and a refusal is named", async ({ ntfy, newOwner, expect }) => {
    const url = `${ntfy.url}/tests`;
    const owner = await newOwner();
    expect(await owner.cli(["notify", "test"])).toMatchObject({ code: 1, stderr: expect.stringContaining("are off") });
    const tray = await owner.tray();
    const testWith = async (notify) => {
      await tray.call("editPolicy", { edits: [{ path: ["notify"], value: notify }] });
      return owner.cli(["notify", "test"]);
    };
    expect(await testWith({ url })).toMatchObject({ code: 1, stderr: expect.stringMatching(/403.*notify\.token/) });
    expect((await testWith({ url, token: ntfy.token })).code).toBe(0);
    expect((await testWith({ url: url.replace("//", "//owner:pw@") })).code).toBe(0);
    const titles = (await ntfy.events("tests")).map(({ title }) => title.replaceAll("[.]", ".").normalize("NFKC"));
    expect(titles).toEqual(Array(2).fill(`Purser on ${hostname()}: This is a test`));
  });
});

describe.concurrent("a webhook", () => {
  const notifyAt = (hook) => ({ url: `${hook.url}/${TOPIC}`, format: "webhook", token: TOKEN });

  test("gets a theft alarm that failed before a crash, and doctor shows the failure", async ({
    rig: { chain, shop },
    hook,
    newOwner,
    expect,
  }) => {
    hook.status = 503;
    const owner = await newOwner({ policy: { notify: notifyAt(hook) } });
    const agent = await owner.agent();
    await agent.fetch(`${shop.url}/tides`);
    await chain.onToken(chain.tokens.USDC, "transfer", [shop.payTo, usdc(3)], owner.address);
    await until(async () => (await agent.status()) && hook.tried.length > 0);
    expect(await noticesCheck(owner)).toMatchObject({ status: "warn", detail: expect.stringContaining("503") });
    await owner.killCore();
    hook.status = 200;
    await agent.status();
    expect(await until(() => hook.taken[0])).toMatchObject({
      id: hook.tried[0].id,
      kind: "outflow",
      message: expect.stringMatching(/^3 USDC went to 0x/),
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    expect((await noticesCheck(owner)).status).toBe("ok");
  });

  test("that never answers holds up no payment, and no stop", async ({ rig, hook, newOwner, expect }) => {
    hook.status = null;
    const owner = await newOwner({ policy: { notify: notifyAt(hook) } });
    const [agent, tray] = [await owner.agent(), await owner.tray()];
    const buying = agent.fetch(`${rig.shop.url}/item?usd=0.25`);
    await until(() => hook.tried.length > 0);
    await tray.approve();
    expect((await buying).outcome).toBe("paid_delivered");
    // The notice has not even timed out yet.
    expect((await tray.call("state")).notices).toEqual({ failure: null, deliveredTs: null });
    expect((await owner.cli(["stop"])).code).toBe(0);
  });

  test("is neither redirected nor silenced by an edit of the file", async ({ rig, hook, newOwner, expect }) => {
    const owner = await newOwner({ policy: { approval: QUEUE, notify: notifyAt(hook) } });
    const agent = await owner.agent();
    for (const [index, notify] of [{ ...notifyAt(hook), url: `${hook.url}/elsewhere` }, undefined].entries()) {
      owner.edit({ notify });
      await agent.fetch(`${rig.shop.url}/item?usd=0.25&n=${index}`);
      expect((await until(() => hook.taken[index])).path).toBe(`/${TOPIC}`);
      const { changes } = (await owner.cli(["policy", "show", "--json"])).json();
      expect(new Set(changes.map(({ effect }) => effect))).toEqual(new Set(["looser"]));
    }
    writeFileSync(owner.file("config.json"), "{");
    expect([(await owner.cli(["notify", "test"])).code, hook.taken.at(-1).path]).toEqual([0, `/${TOPIC}`]);
  });

  test("has its URL and token in no output, log or backup, and a restore finds them again", async ({
    hook,
    newOwner,
    expect,
  }) => {
    hook.status = 400;
    const owner = await newOwner({ policy: { notify: notifyAt(hook) } });
    const backup = join(owner.home, "backup.db");
    const outputs = [await owner.cli(["notify", "test"]), await owner.cli(["backup", backup])];
    owner.edit({ notify: { ...notifyAt(hook), token: `${TOKEN}-2` } });
    const commands = [["policy", "show"], ["policy", "check", "--json"], ["doctor"], ["status", "--json"]];
    outputs.push(...(await Promise.all(commands.map((command) => owner.cli(command)))));
    const files = [backup, owner.file("private/core.log")].map((path) => readFileSync(path, "latin1"));
    const all = [...outputs.map(({ stdout, stderr }) => stdout + stderr), ...files].join();
    expect([all.includes("a-secret"), all.includes("answered 400")]).toEqual([false, true]);

    hook.status = 200;
    const restored = await newOwner({ key: owner.key, funds: 0, policy: { notify: notifyAt(hook) } });
    await restored.cli(["status"]);
    await restored.cli(["stop"]);
    for (const name of readdirSync(restored.file("private")))
      if (name.startsWith("ledger.")) rmSync(restored.file("private", name));
    copyFileSync(backup, restored.file("private/ledger.db"));
    expect((await restored.cli(["notify", "test"])).code).toBe(0);
    expect(hook.taken).toMatchObject([{ path: `/${TOPIC}`, headers: { authorization: `Bearer ${TOKEN}` } }]);
  });
});
