import { spawn, spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { devDependencies } from "../../package.json";
import type { Desktop } from "../ipc/hello.ts";
import { electronPackage, findTray, runtimeFolder } from "../owner/find-tray.ts";
import { UserError } from "../system/errors.ts";
import { TRAY_START_TIMEOUT_MS } from "../system/limits.ts";
import { hasDisplay, IS_WINDOWS } from "../system/platform.ts";
import { paths, withOwner } from "./core-link.ts";
import { say, warn } from "./output.ts";
import { addPairing, type PairOptions, pair } from "./pairing.ts";
import { withPassphraseOption } from "./passphrase.ts";

/** Electron is no dependency of the package, so that a machine with no screen never downloads it. */
function installElectron(dataDir: string): Desktop["tray"] {
  warn("The tray needs Electron, which is downloaded once (about 100 MB).");
  if (!electronPackage(dataDir)) {
    const cwd = runtimeFolder(dataDir);
    mkdirSync(cwd, { recursive: true, mode: 0o700 });
    spawnSync(
      "npm",
      ["install", "--prefix", ".", "--no-save", `electron@${devDependencies.electron.replace("^", "")}`],
      { cwd, stdio: "inherit", shell: IS_WINDOWS },
    );
  }
  const folder = electronPackage(dataDir);
  if (folder) spawnSync(process.execPath, [join(folder, "install.js")], { stdio: "inherit" });
  return findTray(dataDir, process.env);
}

async function openTray(options: PairOptions): Promise<void> {
  const { dataDir } = paths();
  const { remote, ...forRemote } = options;
  if (remote === undefined && Object.keys(forRemote).length > 0)
    throw new UserError("Those options go with --remote user@host.");
  if (!hasDisplay(process.env))
    throw new UserError(
      "The tray needs a desktop, and there is no display here. To approve for this machine, run `purser tray --remote user@host` on one that has a desktop.",
    );
  const tray = findTray(dataDir, process.env) ?? installElectron(dataDir);
  if (!tray)
    throw new UserError(
      "Electron could not be downloaded. Try again, or set ELECTRON_OVERRIDE_DIST_PATH to a folder that holds it.",
    );
  if (remote !== undefined) await pair(remote, options);
  const { ELECTRON_RUN_AS_NODE: _, ...environment } = process.env;
  await withOwner(async (call) => {
    const child = spawn(tray.command, tray.args, {
      env: { ...environment, PURSER_DATA_DIR: dataDir },
      detached: true,
      stdio: "ignore",
    });
    child.on("error", () => {}).unref();
    for (
      const giveUpAt = performance.now() + 2 * TRAY_START_TIMEOUT_MS;
      !(await call("diagnose", {})).trayOpen;
      await sleep(100)
    ) {
      const failed = child.signalCode !== null || (child.exitCode ?? 0) !== 0;
      if (failed || performance.now() > giveUpAt)
        throw new UserError(`The tray did not start. To see why, run: ${[tray.command, ...tray.args].join(" ")}`);
    }
  });
  say("The Purser tray is open.");
}

export function addTray(program: Command): void {
  const tray = program
    .command("tray")
    .description("open the desktop app, where payments are approved")
    .option("--remote <user@host>", "first pair with that machine through ssh, to approve for it too")
    .option("--name <name>", "what to call that machine here")
    .option("--remote-purser <path>", "where purser is there, if a login shell does not find it")
    .option("--remote-data-dir <path>", "its data directory, if a login shell does not name it");
  addPairing(withPassphraseOption(tray, "read that machine's passphrase from this file").action(openTray));
}
