import { execFileSync, spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { needDebianRoot } from "./debian-root.mjs";
import { fail, needDebianPackages, run } from "./toolchain.mjs";

/** Runs this project's npm scripts on Windows' own node.exe, under Wine. */

/** A space and an accent, which break careless quoting and encoding. */
const USER = "Café Owner";
const PREFIX = "/windows";
const PROJECT = `${PREFIX}/drive_c/users/${USER}/purser`;
const NODE = "/opt/node";
const NPM_CACHE = "/opt/npm-cache";
/** Bounds a hang, which Wine can add to any test's own. */
const TIMEOUT_MS = 60 * 60_000;
const WINE_CRASHED = 75;

/** @param {string} path */
const onDriveZ = (path) => `Z:${path.replaceAll("/", "\\")}`;

/** @param {string} root */
function needWindowsNode(root) {
  const windowsBuild = ["-c", "conda-forge", "--platform", "win-64", "--no-deps", "nodejs=22.22.2"];
  if (!existsSync(join(root, NODE, "node.exe")))
    run("micromamba", "create", "-y", "-q", "--always-copy", "-p", join(root, NODE), ...windowsBuild);
  // Wine's cmd cannot run the loop in npm's own script.
  writeFileSync(join(root, NODE, "npm.cmd"), '@node "%~dp0node_modules\\npm\\bin\\npm-cli.js" %*\r\n');
}

/** The files that git tracks or would, as they are now. Installed packages stay. @param {string} target */
function copyProject(target) {
  mkdirSync(target, { recursive: true });
  for (const name of readdirSync(target)) if (name !== "node_modules") rmSync(join(target, name), { recursive: true });
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    encoding: "utf8",
  });
  for (const file of files.split("\0").filter(existsSync))
    cpSync(file, join(target, file), { preserveTimestamps: true });
}

/** Wine has no network here. So the same npm first installs on this system, which fills its cache. @param {string} root */
function fillNpmCache(root) {
  const filled = join(root, NPM_CACHE, hash("sha256", readFileSync("package-lock.json")));
  if (existsSync(filled)) return;
  const scratch = mkdtempSync(join(tmpdir(), "purser-windows-"));
  const npm = [
    join(root, NODE, "node_modules/npm/bin/npm-cli.js"),
    "--prefix",
    scratch,
    "--cache",
    join(root, NPM_CACHE),
  ];
  const flags = [
    "--os=win32",
    "--cpu=x64",
    "--prefer-offline",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  // What a user's project installs with the package.
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  writeFileSync(join(scratch, "package.json"), JSON.stringify({ dependencies }));
  run("node", ...npm, "install", ...flags);
  for (const file of ["package.json", "package-lock.json"]) cpSync(file, join(scratch, file));
  run("node", ...npm, "ci", ...flags);
  rmSync(scratch, { recursive: true });
  writeFileSync(filled, "");
}

/** @returns {(...command: string[]) => void} runs a command in a copy of the project, and ends this program if it fails */
export function needWine() {
  needDebianPackages(["iproute2"]);
  // Node's fetch fails on Debian 12's Wine 8.
  const root = needDebianRoot("wine", "trixie", ["wine", "wine64"]);
  needWindowsNode(root);
  fillNpmCache(root);
  copyProject(join(root, PROJECT));
  const env = {
    PATH: "/usr/bin:/bin",
    HOME: "/root",
    XDG_RUNTIME_DIR: "/tmp",
    NO_COLOR: "1",
    LANG: "C.UTF-8",
    USER,
    WINEPREFIX: PREFIX,
    WINEPATH: onDriveZ(NODE),
    WINEDEBUG: "-all",
    // Otherwise Wine offers to download Mono and Gecko.
    WINEDLLOVERRIDES: "mscoree,mshtml=",
    npm_config_cache: onDriveZ(NPM_CACHE),
    npm_config_loglevel: "error",
    npm_config_offline: "true",
    npm_config_registry: execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim(),
  };
  return (...command) => {
    const args = ["build/wine.sh", root, PROJECT, ...command];
    for (let tries = 1; ; tries++) {
      const { status, error } = spawnSync("bash", args, {
        env,
        stdio: "inherit",
        timeout: TIMEOUT_MS,
        killSignal: "SIGKILL",
      });
      if (error) fail(`Wine did not finish: ${error.message}`);
      if (status === 0) return;
      if (status !== WINE_CRASHED) process.exit(status ?? 1);
      if (tries === 4) fail("Wine's server crashed four times.");
      console.log("Wine's server crashed, which says nothing of the tests. Starting this step again.");
    }
  };
}
