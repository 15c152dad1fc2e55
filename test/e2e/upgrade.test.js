import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { isRunning, ROOT } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

/** This build under an earlier version number. Returns its relay. */
function installOlder(folder) {
  const dist = join(folder, "dist");
  cpSync(join(ROOT, "dist"), dist, { recursive: true, filter: (path) => !/dist.(types|tray)/.test(path) });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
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
  const oldAgent = await owner.agent({ args: [installOlder(join(owner.home, "older"))] });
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

test("what the relay answers while a core starts is what the core answers", async ({ newOwner, expect }) => {
  const owner = await newOwner();
  const first = await owner.agent();
  const { client } = await owner.agent();
  const told = (one) => [one.getServerVersion(), one.getServerCapabilities(), one.getInstructions()];
  expect(told(first.client)).toEqual(told(client));
  expect(JSON.parse(readFileSync(join(ROOT, "dist/mcp-server.json"))).tools).toEqual(await client.listTools());
});
