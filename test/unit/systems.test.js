import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { typeOfBody } from "../../src-core/cli/body-type.ts";
import { requestOf } from "../../src-core/cli/request-flags.ts";
import { readKeyFile } from "../../src-core/ipc/key-text.ts";
import { startCore } from "../../src-core/ipc/start-core.ts";
import { openChecked } from "../../src-core/ledger/open.ts";
import { findTray } from "../../src-core/owner/find-tray.ts";
import { whenFree } from "../../src-core/system/busy-file.ts";
import { lastingPath } from "../../src-core/system/lasting-path.ts";
import { claudeDesktopConfig, electronProgram, windowsDevice } from "../../src-core/system/platform.ts";
import { Keychain } from "../../src-core/wallet/keychain.ts";
import { KeychainProgram } from "../../src-core/wallet/keychain-program.ts";
import { Wallet } from "../../src-core/wallet/wallet.ts";
import { homeVariables } from "../rig/home.js";
import { needs } from "../rig/needs.js";
import { until } from "../rig/owner.js";
import { createCore } from "./in-memory-core.js";

const KEY = `0x${"12".repeat(32)}`;

let home;
beforeEach(() => {
  home = realpathSync(mkdtempSync(join(tmpdir(), "purser-test-")));
  return () => rmSync(home, { recursive: true });
});

function put(path, content = "", mode = 0o700) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), content, { mode });
  return join(home, path);
}

function link(path, target) {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  needs("links");
  symlinkSync(join(home, target), join(home, path), "junction");
}

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

test("a test's programs find only a scratch home, on Windows too", () => {
  const env = homeVariables(home);
  const found = spawnSync(process.execPath, ["-p", "os.homedir()"], { env, encoding: "utf8" }).stdout.trim();
  expect([found, env.USERPROFILE]).toEqual([home, home]);
  expect(claudeDesktopConfig(env, "win32")).toBe(join(home, "AppData/Roaming/Claude/claude_desktop_config.json"));
});

test("the ledger asks macOS to empty the drive's cache", () => {
  const db = openChecked({ ledger: join(home, "ledger.db"), anchor: join(home, "anchor") });
  const asked = db.pragma("fullfsync", { simple: true });
  db.close();
  expect(asked).toBe(1);
});

describe("the keychain's helper", () => {
  beforeEach(() => needs("unix"));

  /** Another core's program has read the key before. Each run of it leaves a line. */
  function scene(platform, script = `exec "${process.execPath}" "$@"`) {
    const helper = put("helper.cjs", `process.stdout.write('{"key":"${KEY}"}')`);
    const [runs, note] = [put("runs"), join(home, "note")];
    const other = put("Purser", `#!/bin/sh\necho "as Node: $ELECTRON_RUN_AS_NODE" >> "${runs}"\n${script}`);
    new KeychainProgram(note, platform).keep(other);
    const keychain = new Keychain(helper, () => ({}), new KeychainProgram(note, platform));
    return { keychain, other, note, runs: () => readFileSync(runs, "utf8") };
  }

  test.for([
    ["darwin", "as Node: 1\n"],
    ["linux", ""],
  ])("runs as the program that was last given the key only on macOS: %s", async ([platform, expected]) => {
    const { keychain, runs } = scene(platform);
    expect([await keychain.read("account"), runs()]).toEqual([KEY, expected]);
  });

  test.for(["gone", "broken"])("runs as the core's own program from then on, if that one is %s", async (fate) => {
    const { keychain, other, note } = scene("darwin", "exit 1");
    if (fate === "gone") rmSync(other);
    expect([await keychain.read("account"), new KeychainProgram(note, "darwin").path]).toEqual([KEY, process.execPath]);
  });

  test("does not ask again as another program after the owner has said no", async () => {
    const { keychain } = scene("darwin", `echo '{"error":"User canceled the operation."}'`);
    await expect(keychain.read("account")).rejects.toThrow("User canceled");
  });
});

test("with no libsecret the owner is told to install it, and not to unlock anything", async () => {
  const reply = JSON.stringify({ unloadable: "libsecret-1.so.0: cannot open shared object file" });
  const keychain = new Keychain(put("helper.cjs", `console.log('${reply}')`), () => ({}));
  const walletWith = (settings) => new Wallet({ settings: new Map(settings) }, keychain, () => false);
  const reading = await walletWith([["keychainWallet", `0x${"ab".repeat(20)}`]]).unlock();
  const making = await walletWith([])
    .create({ mayReplace: true })
    .catch((error) => error);
  for (const { message } of [reading, making]) {
    expect(message).toContain("Install libsecret");
    expect(message).not.toMatch(/unlock/i);
  }
});

describe("a file that another program has open", () => {
  const busyFor = (tries, code) => () => {
    if (tries-- > 0) throw Object.assign(new Error(code), { code });
    return "done";
  };

  test.for(["EPERM", "EBUSY", "EACCES"])("is waited for on Windows, and then named: %s", (code) => {
    expect(whenFree("tray.secret", busyFor(2, code), undefined, "win32")).toBe("done");
    expect(() => whenFree("tray.secret", busyFor(Infinity, code), 50, "win32")).toThrow(
      "tray.secret is open in another program",
    );
  });

  test.for([
    ["linux", "EPERM"],
    ["win32", "ENOSPC"],
  ])("is not blamed on %s for %s", ([platform, code]) => {
    expect(() => whenFree("file", busyFor(1, code), undefined, platform)).toThrow(new RegExp(`^${code}$`));
  });
});

test.for([
  [{ SYSTEMDRIVE: "D:" }, "D:\\ProgramData"],
  [{ PROGRAMDATA: "E:\\Data" }, "E:\\Data"],
])("a core on Windows has the ProgramData that ssh.exe needs, given %j", async ([given, expected]) => {
  const script = put("core.cjs", "console.error(process.env.ProgramData, process.env.SECRET); process.exit(1)");
  const core = await startCore(script, home, { ...given, SECRET: "x" }, "win32");
  expect(await until(() => core.ended)).toBe(`${expected} undefined`);
});

describe("the path that a client is given", () => {
  const PNPM = ".pnpm/purser@0.3.0/node_modules/purser";

  test.for([
    ["Cellar/node@22/22.14.0_1", "opt/node@22"],
    ["scoop/apps/nodejs/24.1.0", "scoop/apps/nodejs/current"],
    [`app/node_modules/${PNPM}`, "app/node_modules/purser"],
    [`pnpm/global/5/${PNPM}`, "pnpm/global/5/node_modules/purser"],
  ])("outlasts an upgrade of %s", ([versioned, lasting]) => {
    const path = put(`${versioned}/bin/program`);
    link(lasting, versioned);
    expect(lastingPath(path)).toBe(join(home, lasting, "bin/program"));
  });

  test("is never a link to another version", () => {
    const path = put("Cellar/node/24.0.0/bin/node");
    put("Cellar/node/20.0.0/bin/node");
    link("opt/node", "Cellar/node/20.0.0");
    expect(lastingPath(path)).toBe(path);
  });

  test.for([
    ["/home/a/.npm/_npx/1f/node_modules/purser/dist/x", "npm install --global"],
    ["C:\\Users\\a\\AppData\\Local\\npm-cache\\_npx\\1f\\node_modules\\purser\\x", "npm install --global"],
    [`/home/a/.cache/pnpm/dlx/1f/node_modules/${PNPM}/x`, "npm install --global"],
    ["/tmp/bunx-501-purser@latest/node_modules/purser/x", "npm install --global"],
    ["/Volumes/Purser 0.3.0/Purser.app/Contents/MacOS/Purser", "Drag Purser to Applications"],
    ["/private/var/folders/x/T/AppTranslocation/1F/d/Purser.app/Contents/MacOS/Purser", "Drag Purser to Applications"],
  ])("is refused for %s", ([path, advice]) => expect(() => lastingPath(path, () => true)).toThrow(advice));

  test("may be on a second disk", () => {
    expect(lastingPath("/Volumes/Work/bin/node", () => false)).toBe("/Volumes/Work/bin/node");
  });
});

test.for([
  ["UTF-16", utf16(`${KEY}\r\n`)],
  ["big-endian UTF-16", utf16(`${KEY}\r\n`).swap16()],
  ["UTF-8 with a mark", `\ufeff${KEY}\r\n`],
])("a key file may be %s", ([, content]) => expect(readKeyFile(put("key", content, 0o600))).toBe(KEY));

test("Windows' devices are not taken for files", () => {
  const names = ["NUL", "nul:", "out\\Nul", "/dev/null", "con", "null", "annul"];
  expect(names.map((name) => windowsDevice(name, "win32")).join()).toBe("NUL,NUL,NUL,NUL,CON,,");
  expect(windowsDevice("NUL", "linux")).toBeUndefined();
});

test("Electron is found in the folder that the owner names, under each system's name for it", () => {
  expect(["win32", "darwin"].map(electronProgram)).toEqual(["electron.exe", "Electron.app/Contents/MacOS/Electron"]);
  const command = put(electronProgram());
  expect(findTray(home, { ELECTRON_OVERRIDE_DIST_PATH: home })).toMatchObject({ command });
});

describe("a body with no type", () => {
  test.for([
    ['{"q":"tides"}', "application/json"],
    ["\ufeff [1]\r\n", "application/json"],
    ["q=tides", "application/x-www-form-urlencoded"],
    [[0x7b, 0xff, 0x00], "application/x-www-form-urlencoded"],
  ])("%j is %s", ([body, type]) => expect(typeOfBody(Buffer.from(body))).toBe(type));

  test("loses the byte order mark that Windows PowerShell saves before JSON, and only then", async () => {
    const sent = async (text, header) => {
      const { bodyBase64 } = await requestOf("https://shop.example", { data: [`@${put("body", text)}`], header });
      return Buffer.from(bodyBase64, "base64").toString();
    };
    expect(await sent('\ufeff{"q":"marée"}\r\n')).toBe('{"q":"marée"}\r\n');
    expect(await sent("\ufeffa,b")).toBe("\ufeffa,b");
    expect(await sent("\ufeff[1]", ["Content-Type: text/plain"])).toBe("\ufeff[1]");
  });

  test.for([
    ["Windows PowerShell's argument", "{q:tides}", "not valid JSON"],
    ["cmd.exe's argument", "'{q:tides}'", "not valid JSON"],
    ["a file in UTF-16", utf16('{"q":"tides"}'), "not UTF-8"],
    ["a file in Windows' code page", Buffer.from('{"q":"marée"}', "latin1"), "not UTF-8"],
  ])("is refused when it is JSON as %s has it", ([, body, cause]) => {
    expect(() => typeOfBody(Buffer.from(body))).toThrow(cause);
  });
});

test("a core that has lost its ledger does not send a caller away from an answer that no other core will have", async () => {
  const core = createCore();
  const [answer, timers] = [Promise.withResolvers(), []];
  core.clock.after = (_, fire) => {
    timers.push(fire);
    return () => {};
  };
  core.onPaid = () => {
    core.ledger.isInPlace = () => false;
    for (const fire of timers) fire();
    setImmediate(() => answer.resolve({ status: 200, headers: {} }));
    return answer.promise;
  };
  expect((await core.call()).receipt.outcome).toBe("paid_delivered");
});
