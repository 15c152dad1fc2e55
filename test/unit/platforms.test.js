import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { CONFIG } from "../../build/electron-builder.mjs";
import { dial } from "../../src-core/ipc/dial.ts";
import { findRuntime, usualPlaces } from "../../src-core/ipc/find-runtime.ts";
import { Link } from "../../src-core/ipc/link.ts";
import { startCore } from "../../src-core/ipc/start-core.ts";
import { listenAt } from "../../src-core/sockets/socket-file.ts";
import { KEYCHAIN_TIMEOUT_MS } from "../../src-core/system/limits.ts";
import { appUserModelId, claudeDesktopConfig, isGuestOfElectron } from "../../src-core/system/platform.ts";
import { Keychain } from "../../src-core/wallet/keychain.ts";
import { Wallet } from "../../src-core/wallet/wallet.ts";
import { loginItem } from "../../src-main/login-item.ts";
import { needs } from "../rig/needs.js";
import { isRunning, until } from "../rig/owner.js";

let home;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), "purser-test-"));
});
afterEach(() => {
  vi.useRealTimers();
  rmSync(home, { recursive: true });
});

function put(path, text = "") {
  mkdirSync(dirname(join(home, path)), { recursive: true });
  writeFileSync(join(home, path), text, { mode: 0o755 });
  return join(home, path);
}

describe("under Claude Desktop's own Electron", () => {
  test.for([
    [{ versions: { electron: "41" }, type: "utility", env: {} }, true],
    [{ versions: { electron: "41" }, type: "browser", env: {} }, false],
    [{ versions: { electron: "41" }, env: { ELECTRON_RUN_AS_NODE: "1" } }, false],
    [{ versions: {}, env: {} }, false],
  ])("%j is a guest: %s", ([host, isGuest]) => expect(isGuestOfElectron(host)).toBe(isGuest));

  test.for([
    ["darwin", "Applications/Purser.app/Contents", "MacOS/Purser", "Resources"],
    ["win32", "Programs/Purser", "Purser.exe", "resources"],
  ])("on %s the installed app's own core is started", async ([platform, folder, program, resources]) => {
    const [command, script] = [put(`${folder}/${program}`), put(`${folder}/${resources}/core/dist/daemon.js`)];
    const places = usualPlaces(platform, { HOME: home, LOCALAPPDATA: home, PATH: dirname(process.execPath) });
    expect(await findRuntime("/bundle/daemon.js", places)).toEqual({ command, script, isElectron: true });
  });

  test("with no app, a Node that is new enough is found off the PATH, or the owner is told what to install", async () => {
    needs("unix");
    put("dist/purser.cjs");
    const script = put("dist/daemon.js");
    put(".nvm/versions/node/v18/bin/node", "#!/bin/sh\nexit 1");
    const find = () => {
      const { nodes } = usualPlaces("darwin", { HOME: home, PATH: "" });
      return findRuntime(script, { apps: [], nodes: nodes.filter((path) => path.startsWith(home)) });
    };
    await expect(find()).rejects.toThrow("install the Purser desktop app, or Node 22.14 or later");
    const command = join(home, ".nvm/versions/node/v24/bin/node");
    mkdirSync(dirname(command), { recursive: true });
    symlinkSync(process.execPath, command);
    expect(await find()).toEqual({ command, script, isElectron: false });
  });
});

test("Claude Desktop's configuration on Windows is the file that its build reads", () => {
  const find = () => claudeDesktopConfig({ APPDATA: join(home, "Roaming"), LOCALAPPDATA: home }, "win32");
  const usual = "Roaming/Claude/claude_desktop_config.json";
  const msix = `Packages/Claude_pzs8sxrjxfjjc/LocalCache/${usual}`;
  expect(find()).toBe(join(home, usual));
  put("Packages/Claude_pzs8sxrjxfjjc/Settings/settings.dat");
  expect(find()).toBe(join(home, msix));
  put(usual);
  expect(find()).toBe(join(home, usual));
  put(msix);
  expect(find()).toBe(join(home, msix));
});

describe.for(["linux", "win32"])("a core that is started as on %s", (platform) => {
  const parentOf = (pid) => Number(readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ")[1]);
  const descendsFromUs = (pid) => pid === process.pid || (pid > 1 && descendsFromUs(parentOf(pid)));

  test("leaves its client's process tree, and lives on", async () => {
    needs("linux");
    const file = put("pid");
    const script = put(
      "a core.cjs",
      `require("fs").writeFileSync("${file}", "" + process.pid); setInterval(Date, 1e3)`,
    );
    const core = await startCore(script, home, {}, platform);
    const pid = await until(() => Number(readFileSync(file, "utf8")));
    onTestFinished(() => void process.kill(pid, "SIGKILL"));
    core.detach();
    await until(() => !descendsFromUs(pid));
    expect(isRunning(pid)).toBe(true);
  });

  test.for([
    ['console.error("No room."); process.exit(1)', "No room."],
    ["", ""],
  ])("still says how it ended: %s", async ([source, said]) => {
    const core = await startCore(put("core.cjs", source), home, {}, platform);
    await until(() => core.ended !== undefined);
    expect(core.ended).toBe(said);
  });
});

// Elsewhere a pipe's name is a relative path, so the same code runs on a socket file in the current folder.
describe("a Windows pipe", () => {
  const before = process.cwd();
  beforeEach(() => process.chdir(home));
  afterEach(() => process.chdir(before));
  const listen = () => {
    const echo = createServer((socket) => {
      const link = new Link(socket);
      link.listen((line) => link.sendLine(line));
    });
    return listenAt(echo, join(home, "core.sock"), 0o600, "win32");
  };
  const pipeName = () => `\\\\.\\pipe\\purser-${readFileSync("core.sock", "utf8").slice(0, 64)}`;

  test("carries lines to the core, under a name that is new at each start", async () => {
    const names = new Set();
    for (const _ of [1, 2]) {
      const stop = await listen();
      const link = new Link(await dial(join(home, "core.sock"), "win32"));
      link.sendLine("hello");
      expect(await link.nextLine()).toBe("hello");
      names.add(pipeName());
      link.socket.destroy();
      stop();
      expect(await dial(join(home, "core.sock"), "win32")).toBeUndefined();
    }
    expect(names.size).toBe(2);
  });

  test("that another program took over from a dead core counts as no core, and hears only a challenge", async () => {
    const stop = await listen();
    const [name, left] = [pipeName(), readFileSync("core.sock")];
    stop();
    writeFileSync("core.sock", left);
    const heard = [];
    const other = createServer((socket) => socket.on("data", (bytes) => heard.push(bytes) && socket.write(bytes)));
    await once(other.listen(name), "listening");
    expect([await dial(join(home, "core.sock"), "win32"), Buffer.concat(heard).length]).toEqual([undefined, 32]);
    other.close();
  });
});

test("Windows knows the installed app by its installer's id", () => {
  expect([appUserModelId(true, "win32"), appUserModelId(true, "darwin")]).toEqual([CONFIG.appId, undefined]);
});

describe("a login item keeps its arguments", () => {
  const command = ["/My Apps/Purser", "--background", "--data-dir=/R&D <1>"];

  test("on macOS", () => {
    const item = loginItem({}, command, "darwin", { HOME: home });
    item.set(true);
    expect(readFileSync(join(home, "Library/LaunchAgents/app.purser.tray.plist"), "utf8")).toContain(
      "<string>/My Apps/Purser</string><string>--background</string><string>--data-dir=/R&#38;D &#60;1&#62;</string>",
    );
    const wasOn = item.isOn();
    item.set(false);
    expect([wasOn, item.isOn()]).toEqual([true, false]);
  });

  test("on Windows", () => {
    const app = { setLoginItemSettings: vi.fn() };
    loginItem(app, command, "win32").set(true);
    expect(app.setLoginItemSettings.mock.calls).toEqual([
      [{ openAtLogin: true, path: '"/My Apps/Purser"', args: ["--background", '"--data-dir=/R&D <1>"'] }],
    ]);
  });
});

test("no login item is made for a copy of the app that will be gone", () => {
  const item = loginItem({}, ["/private/var/AppTranslocation/1F/d/Purser.app/Purser"], "darwin", { HOME: home });
  expect(() => item.set(true)).toThrow("Drag Purser to Applications");
  expect(item.isOn()).toBe(false);
});

test("a keychain's Allow counts however late it comes, and calls meanwhile raise no second prompt", async () => {
  const key = generatePrivateKey();
  const address = privateKeyToAddress(key).toLowerCase();
  const [prompts, answer] = [put("prompts"), put("answer")];
  const helper = put(
    "helper.cjs",
    `const fs = require("fs");
    fs.appendFileSync(${JSON.stringify(prompts)}, "1");
    setInterval(() => fs.statSync(${JSON.stringify(answer)}).size && process.stdout.write('{"key":"${key}"}', () => process.exit()), 20)`,
  );
  const keychain = new Keychain(helper, () => ({}));
  onTestFinished(() => keychain.close());
  const wallet = new Wallet(
    { settings: new Map([["keychainWallet", address]]), owed: { write: (work) => work() } },
    keychain,
    () => false,
  );
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  for (const _ of [1, 2]) {
    const unlocking = wallet.unlock();
    vi.advanceTimersByTime(KEYCHAIN_TIMEOUT_MS);
    expect(await unlocking).toMatchObject({ code: "wallet_locked" });
  }
  writeFileSync(answer, "Allow");
  await once(wallet, "changed");
  expect([wallet.ready().address, wallet.view.problem, readFileSync(prompts, "utf8")]).toEqual([address, null, "1"]);
});
