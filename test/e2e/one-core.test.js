import { once } from "node:events";
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { generatePrivateKey } from "viem/accounts";
import { beforeEach, describe, vi } from "vitest";
import { createClient } from "../../dist/index.js";
import { startServer } from "../../dist/server.js";
import { needs } from "../rig/needs.js";
import { isRunning, openSocket } from "../rig/owner.js";
import { test, until, usdc } from "./fixtures.js";

const verdict = ({ denyCode, outcome }) => denyCode ?? outcome;
const PAID = "paid_delivered";

/** Sockets are left out, as they cannot be copied. */
function swapForCopy(path) {
  cpSync(path, `${path}.new`, { recursive: true, filter: (name) => !name.endsWith(".sock") });
  renameSync(path, `${path}.old`);
  renameSync(`${path}.new`, path);
}

function removeLedger(owner) {
  for (const name of readdirSync(owner.file("private")))
    if (name.startsWith("ledger.")) rmSync(owner.file("private", name), { force: true });
}

/** A merchant that keeps its first paid answer back until it is told. */
async function slowMerchant(newMerchant) {
  const go = Promise.withResolvers();
  const merchant = await newMerchant({
    onPaid: async ({ settle, deliver }) => {
      if (merchant.payments.length === 1) await go.promise;
      deliver(await settle());
    },
  });
  return Object.assign(merchant, { answer: go.resolve });
}

// Windows lets nobody move or delete a file that is open.
describe.concurrent("a core whose files are taken from it", () => {
  beforeEach(() => needs("unix"));

  test.for([
    ["its directory is swapped for a copy", (owner) => swapForCopy(owner.dataDir)],
    ["its ledger is deleted", removeLedger],
    ["its ledger is swapped for a copy", (owner) => swapForCopy(owner.file("private/ledger.db"))],
    ["its write-ahead log is deleted", (owner) => rmSync(owner.file("private/ledger.db-wal"))],
    [
      "a backup is copied over its ledger",
      (owner) => copyFileSync(join(owner.home, "backup"), owner.file("private/ledger.db")),
    ],
    ["its lock is deleted", (owner) => rmSync(owner.file("private/core.lock"))],
  ])(
    "signs nothing more once %s, and its payment in flight still ends",
    async ([, disturb], { newOwner, newMerchant, expect }) => {
      const [owner, merchant] = [await newOwner(), await slowMerchant(newMerchant)];
      const signTypedData = vi.fn(owner.account.signTypedData);
      const server = await startServer({ dataDir: owner.dataDir, signer: { address: owner.address, signTypedData } });
      owner.onClose(server.close);
      await owner.cli(["backup", "backup"]);
      const agent = await owner.agent();
      const inFlight = agent.fetch(`${merchant.url}/first`);
      await until(() => merchant.payments.length === 1);

      // This call is already past its invoice, so only a check at the signature can stop it.
      merchant.onUnpaid = ({ ask }) => {
        disturb(owner);
        ask();
      };
      expect(await agent.fetch(`${merchant.url}/second`)).toMatchObject({ charged: "no" });
      merchant.answer();
      expect([verdict(await inFlight), signTypedData.mock.calls.length, merchant.nonces().length]).toEqual([
        PAID,
        1,
        1,
      ]);
      await until(() => !existsSync(owner.file("agent/core.sock")));
    },
  );

  test("leaves the core that took its place alone, and the cap holds across both", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = [
      await newOwner({ policy: { caps: { dailyUsd: 0.02 } } }),
      await slowMerchant(newMerchant),
    ];
    const agent = await owner.agent();
    const inFlight = agent.fetch(`${merchant.url}/first`);
    await until(() => merchant.payments.length === 1);
    const [old] = owner.corePids();
    // Held still, so that the new core is listening before the old one notices.
    process.kill(old, "SIGSTOP");
    swapForCopy(owner.dataDir);
    const next = await owner.agent().finally(() => process.kill(old, "SIGCONT"));
    merchant.answer();
    expect(verdict(await inFlight)).toBe(PAID);
    await until(() => !isRunning(old));

    expect([
      verdict(await next.fetch(`${merchant.url}/2`)),
      verdict(await (await owner.agent()).fetch(`${merchant.url}/3`)),
    ]).toEqual([PAID, "budget_exhausted:day"]);
    await owner.cli(["stop"]);
    expect([(await owner.cli(["verify"])).code, await owner.paid()]).toEqual([0, usdc(0.02)]);
  });

  test("never writes to a ledger that another core has taken over, and hands over what it paid for", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant, later] = [
      await newOwner(),
      await slowMerchant(newMerchant),
      await slowMerchant(newMerchant),
    ];
    const agent = await owner.agent();
    const [inFlight, stillInFlight] = [merchant, later].map(({ url }) => agent.fetch(`${url}/first`));
    await until(() => merchant.payments.length === 1 && later.payments.length === 1);
    const [old] = owner.corePids();
    process.kill(old, "SIGSTOP");
    for (const name of ["private/core.lock", "agent/core.sock"]) rmSync(owner.file(name));
    const next = await owner.agent().finally(() => process.kill(old, "SIGCONT"));
    merchant.answer();
    expect((await inFlight).body).toMatch(/^item/);
    // By now a write has failed, so the old core reads its rows afresh, as the next core has left them.
    later.answer();
    expect((await stillInFlight).body).toMatch(/^item/);
    await until(() => !isRunning(old));
    expect([verdict(await next.fetch(`${merchant.url}/2`)), (await owner.cli(["verify"])).code]).toEqual([PAID, 0]);
  });

  test("ends `purser serve` with the reason, and a deleted ledger is no new budget", async ({
    rig,
    newOwner,
    expect,
  }) => {
    const owner = await newOwner();
    const { child } = await owner.serve();
    const ended = Promise.all([once(child, "exit"), text(child.stderr)]);
    expect((await owner.cli(["fetch", `${rig.shop.url}/tides`])).code).toBe(0);
    removeLedger(owner);
    expect(await ended).toEqual([[1, null], expect.stringContaining("moved, replaced or deleted")]);
    expect([verdict(await (await owner.agent()).fetch(`${rig.shop.url}/tides`)), await owner.paid()]).toEqual([
      "ledger_unavailable",
      usdc(0.01),
    ]);
  });
});

describe.concurrent("the wallet of a core that has none", () => {
  test("is not chosen by a client that reaches only the agent socket", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    await owner.serve([], { env: { PURSER_PRIVATE_KEY: "" } });
    const key = generatePrivateKey();
    for (const channel of ["mcp", "rpc"])
      for (const ownerProof of [undefined, "", "0".repeat(64)]) {
        const wallet = { kind: "key", source: "environment", key };
        const { welcome } = await openSocket(owner.file("agent/core.sock"), { channel, wallet, ownerProof });
        expect(welcome).toEqual({
          protocol: expect.any(Number),
          version: expect.any(String),
          error: expect.stringContaining("only its owner"),
        });
      }
    // What a container with only agent/ mounted sees.
    const dataDir = join(owner.home, "container");
    mkdirSync(dataDir);
    needs("links");
    symlinkSync(owner.file("agent"), join(dataDir, "agent"), "junction");
    const inContainer = (privateKey) => createClient({ dataDir, privateKey }).status();
    if (process.platform !== "win32") await expect(inContainer(key)).rejects.toThrow("only its owner");
    const status = await owner.cli(["status", "--json"], { env: { PURSER_PRIVATE_KEY: "" } });
    expect(status.json().wallet).toBeNull();

    expect(verdict(await (await owner.agent()).fetch(`${rig.shop.url}/tides`))).toBe(PAID);
    if (process.platform !== "win32") expect((await inContainer(owner.key)).wallet.address).toBe(owner.address);
  });

  test("is chosen by the owner's own key file, and by the library's privateKey", async ({ newOwner, expect }) => {
    const [byFile, byLibrary] = [await newOwner(), await newOwner()];
    const keyFile = join(byFile.home, "key");
    writeFileSync(keyFile, byFile.key, { mode: 0o600 });
    const agent = await byFile.agent({ env: { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: keyFile } });
    const client = createClient({ dataDir: byLibrary.dataDir, privateKey: byLibrary.key });
    expect([(await agent.status()).wallet.address, (await client.status()).wallet.address]).toEqual([
      byFile.address,
      byLibrary.address,
    ]);
  });
});
