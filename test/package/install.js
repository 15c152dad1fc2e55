import { once } from "node:events";
import { mkdtempSync, readlinkSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import spawn from "cross-spawn";
import { onTestFinished } from "vitest";
import { ROOT } from "../rig/owner.js";

export { test, until, usdc } from "../e2e/fixtures.js";

/** Resolves with what the program printed, and rejects with that if it fails. */
export async function run(command, args, options) {
  // Node's own spawn does not find npm.cmd.
  const child = spawn(command, args, { cwd: ROOT, stdio: ["ignore", "pipe", "pipe"], ...options });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${code}:\n${stderr}\n${stdout}`);
  return stdout;
}

export function emptyFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "purser install ")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Installs into an empty project, with every compiler replaced by a program that fails. */
export async function npmInstall(source, variables) {
  const cwd = emptyFolder();
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  const env = { ...process.env, CC: "false", CXX: "false", MAKE: "false", ...variables };
  await run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", source], { cwd, env });
  return cwd;
}

export async function packTarball() {
  const folder = emptyFolder();
  const [{ filename, files }] = JSON.parse(
    await run("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", folder]),
  );
  return { tarball: join(folder, filename), files: files.map(({ path }) => path) };
}

/** For a tray that the product itself started. Its lock names its process. */
export function closeTrayLater(owner) {
  const pid = Number(readlinkSync(owner.file("private/tray/SingletonLock")).split("-").at(-1));
  owner.onClose(() => process.kill(pid, "SIGKILL"));
}
