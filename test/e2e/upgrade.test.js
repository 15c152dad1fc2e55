import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { connectAgent, isRunning, ROOT } from "../rig/owner.js";
import { buildRelease } from "../rig/release.js";
import { test, until, usdc } from "./fixtures.js";

/** This build under an earlier version number. Returns its relay. */
function installOlder(owner) {
  // From there it finds the installed packages.
  const folder = mkdtempSync(join(ROOT, "node_modules/.cache/older-"));
  owner.onClose(() => rmSync(folder, { recursive: true }));
  const dist = join(folder, "dist");
  cpSync(join(ROOT, "dist"), dist, {
    recursive: true,
    filter: (path) => !/dist.(types|tray|bundled|prebuilds)/.test(path),
  });
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  for (const name of readdirSync(dist))
    writeFileSync(
      join(dist, name),
      readFileSync(join(dist, name), "utf8").replaceAll(`"${manifest.version}"`, '"0.0.9"'),
    );
  return join(dist, "purser-mcp.cjs");
}

test("a newer client takes over from an older core, which first finishes its payment", async ({
  rig,
  newOwner,
  newMerchant,
  expect,
}) => {
  const owner = await newOwner();
  const release = Promise.withResolvers();
  const merchant = await newMerchant({
    onPaid: ({ settle, deliver }) => release.promise.then(() => settle()).then(deliver),
  });
  const oldAgent = await owner.agent({ args: [installOlder(owner)] });
  expect((await oldAgent.fetch(`${rig.shop.url}/forecast`)).outcome).toBe("approval_pending");
  const inFlight = oldAgent.fetch(merchant.url);
  await until(() => merchant.payments.length === 1);

  const starting = owner.agent();
  await until(() => !readdirSync(owner.file("agent")).includes("core.sock"));
  release.resolve();
  expect(await inFlight).toMatchObject({ outcome: "paid_delivered", body: "item 1" });
  const newAgent = await starting;
  expect((await newAgent.call("approve_pending", {})).approvals).toHaveLength(1);
  const versions = readFileSync(owner.file("private/core.log"), "utf8").match(/(?<=version )[\d.]+/g);
  expect(versions).toEqual(["0.0.9", manifest.version]);
  await until(() => !isRunning(owner.corePids()[0]));

  // The older client goes on with the newer core, and does not take it back.
  expect((await oldAgent.fetch(merchant.url)).body).toBe("item 2");
  expect([owner.corePids().length, await owner.paid()]).toEqual([2, usdc(0.02)]);
});

/** An older release's core that has paid, and whose merchant holds the answer back until `answer` is called. */
async function waitingCore({ newOwner, newMerchant, onTestFinished }, version) {
  const [owner, release, held] = [await newOwner(), await buildRelease(version), Promise.withResolvers()];
  onTestFinished(release.remove);
  const merchant = await newMerchant({
    onPaid: ({ settle, deliver }) =>
      settle().then((transaction) => held.promise.then(() => deliver(transaction, "the report"))),
  });
  const oldAgent = await owner.agent({ args: [release.relay] });
  const timeout = new AbortController();
  const call = oldAgent.fetch(merchant.url, {}, { signal: timeout.signal }).catch(() => {});
  await until(async () => (await owner.paid()) > 0);
  timeout.abort();
  await call;
  await oldAgent.close();
  const logs = (words) => until(() => words.test(readFileSync(owner.file("private/core.log"), "utf8")));
  const isListening = () => readdirSync(owner.file("agent")).includes("core.sock");
  return { owner, url: merchant.url, answer: held.resolve, logs, isListening };
}

test.for([
  ["a newer client", (owner) => owner.agent()],
  ["`purser stop`", (owner) => owner.cli(["stop"])],
])(
  "%s does not stop a core of 0.1.0, which would give up after 20 s, while it waits for a paid answer",
  async ([, start], { newOwner, newMerchant, onTestFinished, expect }) => {
    const { owner, url, answer, logs, isListening } = await waitingCore(
      { newOwner, newMerchant, onTestFinished },
      "0.1.0",
    );
    const starting = start(owner);
    await Promise.race([logs(/waits for paid answers/), until(() => !isListening())]);
    expect(isListening()).toBe(true);
    answer();
    await starting;
    await logs(/Stopped/);
    const agent = await owner.agent();
    const collected = await until(async () =>
      [await agent.fetch(url)].find(({ denyCode }) => denyCode !== "ledger_unavailable"),
    );
    expect([collected.body, await owner.paid()]).toEqual(["the report", usdc(0.01)]);
  },
);

test("a newer client starts at once while a core of 0.2.0 waits for a paid answer, and then collects it", async ({
  newOwner,
  newMerchant,
  onTestFinished,
  expect,
}) => {
  const { owner, url, answer, isListening } = await waitingCore({ newOwner, newMerchant, onTestFinished }, "0.2.0");
  const agent = await connectAgent({ env: owner.env });
  owner.onClose(agent.close);
  const collecting = agent.fetch(url);
  await until(() => !isListening());
  answer();
  expect([(await collecting).body, await owner.paid()]).toEqual(["the report", usdc(0.01)]);
});

test("what the relay answers while a core starts is what the core answers", async ({ newOwner, expect }) => {
  const owner = await newOwner();
  const first = await owner.agent();
  const { client } = await owner.agent();
  const told = (one) => [one.getServerVersion(), one.getServerCapabilities(), one.getInstructions()];
  expect(told(first.client)).toEqual(told(client));
  expect(JSON.parse(readFileSync(join(ROOT, "dist/mcp-server.json"))).tools).toEqual(await client.listTools());
});
