import { execFile } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Encrypter } from "age-encryption";
import Database from "better-sqlite3";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { describe } from "vitest";
import { isMet, needs } from "../rig/needs.js";
import { PASSPHRASE } from "../rig/owner.js";
import { isPrivate } from "../rig/private-file.js";
import { PYTHON } from "../rig/programs.js";
import { newAddress } from "../rig/reserve.js";
import { test as base, until } from "./fixtures.js";

/** The `age` command reads a passphrase only from a terminal. */
const TYPE_TO_AGE = `import os, pty, sys
pid, terminal = pty.fork()
if pid == 0: os.execvp("age", ["age", "--decrypt", "--output", sys.argv[2], sys.argv[1]])
seen = b""
while b"passphrase" not in seen: seen += os.read(terminal, 999)
os.write(terminal, sys.argv[3].encode() + b"\\n")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`;

const status = async (owner) => (await owner.cli(["status", "--json"])).json();
const warnings = async (owner) => (await status(owner)).warnings.map(({ code }) => code);

/** A machine with no key, no policy and no keychain. */
async function cleanMachine(newOwner) {
  const owner = await newOwner({ key: null });
  rmSync(owner.file("config.json"));
  const [passphraseFile, keyFile] = [join(owner.home, "passphrase"), join(owner.home, "wallet.key")];
  writeFileSync(passphraseFile, `${PASSPHRASE}\r\n`);
  const restore = (file) =>
    owner.cli(["restore", file, "--key-file", keyFile, "--passphrase-file", passphraseFile, "--yes"]);
  return { ...owner, keyFile, passphraseFile, restore };
}

/** A recovery file from parts, with a passphrase that is quick to stretch. */
async function craft(path, ...parts) {
  const age = new Encrypter();
  age.setPassphrase(PASSPHRASE);
  age.setScryptWorkFactor(2);
  writeFileSync(path, await age.encrypt(Buffer.concat(parts.map((part) => Buffer.from(part)))));
  return path;
}

const test = base.extend({
  /** An owner who has bought once, and made a plain backup. */
  used: async ({ rig, newOwner }, use) => {
    const owner = await newOwner({ policy: { caps: { dailyUsd: 0.5 } } });
    const buy = (usd) => owner.cli(["fetch", `${rig.shop.url}/item?usd=${usd}`]);
    await buy(0.01);
    await until(async () => (await status(owner)).holds.length === 0);
    await owner.cli(["backup", "plain.db"]);
    await use({ owner, buy, plain: join(owner.home, "plain.db") });
  },
});

describe.concurrent("a recovery file", () => {
  test("brings everything back on a clean machine, paused, and refills no budget", async ({
    rig,
    used: { owner, buy },
    newOwner,
    expect,
  }) => {
    const file = join(owner.home, "recovery.age");
    expect((await owner.cli(["backup", file, "--with-keys"])).stderr).toContain("none is set");
    expect((await owner.unlocked(["backup", file, "--with-keys", "--yes"])).code).toBe(0);
    expect([readFileSync(file, "latin1").includes(owner.key.slice(2)), isPrivate(file)]).toEqual([false, true]);
    await buy(0.04);
    await until(async () => (await status(owner)).holds.length === 0);
    await owner.cli(["stop"]);

    const fresh = await cleanMachine(newOwner);
    const { code, stdout, stderr } = await fresh.restore(file);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    expect(stdout).toMatch(/are forgotten.*0\.04 USDC/s);
    expect(readFileSync(fresh.file("config.json"), "utf8")).toBe(owner.policyText());
    fresh.env.PURSER_KEY_FILE = fresh.keyFile;
    expect(await status(fresh)).toMatchObject({
      paused: true,
      wallet: { address: owner.address },
      day: { spentUsd: 0.01 },
      warnings: [],
    });
    expect((await fresh.cli(["status"])).stdout).toMatch(/restored ledger has forgotten.*purser clear-outflows/);
    for (const command of ["clear-outflows", "resume"]) expect((await fresh.unlocked([command])).code).toBe(0);
    expect(await status(fresh)).toMatchObject({ problems: [], day: { spentUsd: 0.05 }, total: { spentUsd: 0.05 } });
    expect((await fresh.cli(["fetch", `${rig.shop.url}/item?usd=0.02`])).code).toBe(0);
    expect((await fresh.cli(["verify"])).code).toBe(0);
    expect((await fresh.restore(file)).stderr).toContain("overwrites nothing");
  });

  test("goes stale with a new key or passphrase, holds the retired keys, and opens with the age command", async ({
    newOwner,
    expect,
  }) => {
    const owner = await newOwner({ funds: 0 });
    const inHome = (name) => join(owner.home, name);
    await owner.unlocked(["backup", "first.age", "--with-keys"]);
    await owner.unlocked(["passphrase", "set"]);
    expect(await warnings(owner)).toEqual([]);
    await owner.unlocked(["wallet", "replace", "--key-file", "next.key", "--yes"]);
    Object.assign(owner.env, { PURSER_PRIVATE_KEY: "", PURSER_KEY_FILE: inHome("next.key") });
    expect(await warnings(owner)).toEqual(["recovery_file_stale"]);
    expect((await owner.unlocked(["backup", "first.age", "--with-keys"])).stderr).toContain("never replaces");
    await owner.unlocked(["backup", "second.age", "--with-keys"]);
    expect(await warnings(owner)).toEqual([]);

    needs("debian");
    await promisify(execFile)(PYTHON, ["-c", TYPE_TO_AGE, inHome("second.age"), inHome("opened"), PASSPHRASE]);
    const [line, ledger] = readFileSync(inHome("opened"), "latin1").split("\n");
    expect(JSON.parse(line)).toMatchObject({
      key: readFileSync(inHome("next.key"), "utf8").trim(),
      retired: [{ key: owner.key }],
      policy: owner.policyText(),
    });
    expect(ledger).toMatch(/^SQLite format 3/);
    const fresh = await cleanMachine(newOwner);
    await fresh.restore(inHome("second.age"));
    const retiredKey = fresh.file(`private/retired-keys/${owner.address.toLowerCase()}.key`);
    expect(readFileSync(retiredKey, "utf8").trim()).toBe(owner.key);

    writeFileSync(inHome("another"), "quite another phrase");
    await owner.unlocked(["passphrase", "set", "--new-passphrase-file", "another"]);
    expect((await owner.cli(["status"])).stdout).toContain("passphrase that you had before");
  });
});

test.concurrent("the file that is saved to turn real money on has it on, and an earlier one is stale", async ({
  newOwner,
  expect,
}) => {
  // Base's own endpoint is public, so it is sent to a proxy that is not there.
  const owner = await newOwner({ funds: 0, env: { HTTPS_PROXY: "http://127.0.0.1:1" } });
  await owner.unlocked(["backup", "early.age", "--with-keys"]);
  const [tray, path] = [await owner.tray(), join(owner.home, "real.age")];
  const turn = (value) => tray.call("editPolicy", { edits: [{ path: ["networks", "eip155:8453"], value }] });
  await turn({});
  expect(await warnings(owner)).toEqual(["recovery_file_stale"]);
  await turn(undefined);
  await tray.call("saveRecoveryFile", { path, passphrase: PASSPHRASE, turningOn: "eip155:8453" });
  await turn({});
  expect(await warnings(owner)).toEqual([]);
  const fresh = await cleanMachine(newOwner);
  fresh.env.HTTPS_PROXY = owner.env.HTTPS_PROXY;
  expect((await fresh.restore(path)).stdout).toContain("Base had not been read");
  expect(await status(fresh)).toMatchObject({ test: false, paused: true });
});

describe.concurrent("a restore", () => {
  test("is not offered as the cause of a loss from before its backup, or after it was resumed", async ({
    rig: { chain },
    used: { owner },
    newOwner,
    expect,
  }) => {
    const steal = () => chain.onToken(chain.tokens.USDC, "transfer", [newAddress(), 1_000_000n], owner.address);
    const alarmOf = async (one) => {
      await one.cli(["verify", "--chain"]);
      return (await status(one)).problems.find(({ code }) => code === "unexplained_outflow").message;
    };
    await steal();
    const alarm = await alarmOf(owner);
    await owner.unlocked(["backup", "robbed.age", "--with-keys"]);
    await owner.cli(["stop"]);

    const fresh = await cleanMachine(newOwner);
    await fresh.restore(join(owner.home, "robbed.age"));
    fresh.env.PURSER_KEY_FILE = fresh.keyFile;
    expect(await alarmOf(fresh)).toBe(alarm);
    for (const command of ["clear-outflows", "resume"]) expect((await fresh.unlocked([command])).code).toBe(0);
    await steal();
    expect(await alarmOf(fresh)).toBe(alarm);
  });

  test("names what is wrong with a file, and changes nothing", async ({ used: { owner, plain }, newOwner, expect }) => {
    const fresh = await cleanMachine(newOwner);
    const [ledger, inHome] = [readFileSync(plain), (name) => join(fresh.home, name)];
    const { key, address } = owner;
    const contents = { purserRecovery: 1, savedTs: 1, wallet: address.toLowerCase(), key, retired: [] };
    const line = (changes) =>
      `${JSON.stringify({ ...contents, policy: null, fleetUrl: null, ledgerBytes: ledger.length, ...changes })}\n`;
    const good = await craft(inHome("good"), line(), ledger);
    const written = (name, bytes) => writeFileSync(inHome(name), bytes) ?? inHome(name);
    const newer = new Database(written("newer.db", ledger));
    newer.pragma("user_version = 99");
    newer.close();
    const tray = await fresh.cli(["status"]).then(() => fresh.tray());
    const tried = (path, passphrase = PASSPHRASE) => tray.call("restore", { path, passphrase, keyFile: fresh.keyFile });

    await expect(tried(good, "not the passphrase")).rejects.toThrow("passphrase does not open");
    for (const [path, cause] of [
      ...[0, 10, 100, 160, 70_000, -1].map((end) => [
        written(`cut${end}`, readFileSync(good).subarray(0, end)),
        "cut short",
      ]),
      ...[50, 8192, -1].map((end) => [written(`cut${end}.db`, ledger.subarray(0, end)), "cut short"]),
      [await craft(inHome("newer"), line({ purserRecovery: 2 }), ledger), "newer Purser"],
      [inHome("newer.db"), "newer Purser"],
      [await craft(inHome("letter"), "Dear diary\n"), "not a recovery file"],
      [written("notes", "some notes"), "not a recovery file"],
      [inHome("absent"), "ENOENT"],
    ])
      await expect(tried(path), path).rejects.toThrow(cause);
    // Only on Linux can a test be kept away from the real keychain.
    if (isMet("linux"))
      await expect(tray.call("restore", { path: good, passphrase: PASSPHRASE })).rejects.toThrow("--key-file");
    const left = readdirSync(fresh.file("private")).filter((name) => /restor|recovery|retired/.test(name));
    expect([left, existsSync(fresh.keyFile), (await status(fresh)).wallet]).toEqual([[], false, null]);

    const other = generatePrivateKey();
    writeFileSync(fresh.keyFile, other, { mode: 0o600 });
    await expect(tried(good)).rejects.toThrow(`holds the key of ${privateKeyToAddress(other)}`);
    expect(readFileSync(fresh.keyFile, "utf8")).toBe(other);
    const stranger = await newOwner({ funds: 0 });
    await stranger.cli(["status"]);
    expect((await stranger.cli(["restore", plain])).stderr).toContain("overwrites nothing");
  });

  test("takes a plain backup before its key, and is finished by the next core wherever a kill stopped it", async ({
    used: { owner, plain },
    newOwner,
    expect,
  }) => {
    const fresh = await cleanMachine(newOwner);
    await fresh.cli(["status"]);
    await (await fresh.tray()).call("restore", { path: plain, passphrase: "" });
    await fresh.killCore();
    // As a second kill would leave it, with the old ledger half moved aside.
    mkdirSync(fresh.file("private/restoring/before"));
    renameSync(fresh.file("private/ledger.db"), fresh.file("private/restoring/before/ledger.db"));
    const { problems } = await status(fresh);
    expect(problems).toMatchObject([{ code: "paused" }, { message: expect.stringContaining(owner.address) }]);
    fresh.env.PURSER_PRIVATE_KEY = owner.key;
    expect(await status(fresh)).toMatchObject({ wallet: { source: "environment" }, day: { spentUsd: 0.01 } });
  });

  test("puts a damaged ledger aside", async ({ used: { owner, plain }, expect }) => {
    await owner.cli(["stop"]);
    copyFileSync(owner.file("config.json"), owner.file("private/ledger.db"));
    expect((await owner.cli(["restore", plain])).stdout).toContain("are restored");
    const aside = readdirSync(owner.file("private")).find((name) => name.startsWith("before-restore"));
    expect(readFileSync(owner.file("private", aside, "ledger.db"), "utf8")).toBe(owner.policyText());
    expect(await status(owner)).toMatchObject({ paused: true, day: { spentUsd: 0.01 } });
  });
});

test.concurrent("a backup needs neither hard links nor chmod, which a memory stick lacks", async ({
  newOwner,
  expect,
}) => {
  const owner = await newOwner({ funds: 0 });
  const [stick, preload] = [join(owner.home, "stick"), join(owner.home, "exfat.cjs")];
  mkdirSync(stick);
  writeFileSync(
    preload,
    `const fs = require("node:fs");
    for (const name of ["linkSync", "chmodSync"]) {
      const real = fs[name];
      fs[name] = (path, ...rest) => {
        if (path.includes("stick")) throw Object.assign(new Error("EPERM"), { code: "EPERM" });
        return real(path, ...rest);
      };
    }
    require("node:module").syncBuiltinESMExports();`,
  );
  await owner.serve([], { node: ["--require", preload] });
  expect((await owner.cli(["backup", join(stick, "ledger.db")])).stderr).toBe("");
  expect(readdirSync(stick)).toEqual(["ledger.db"]);
});
