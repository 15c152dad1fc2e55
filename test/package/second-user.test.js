import { spawn } from "node:child_process";
import { chmodSync, copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { connectAgent } from "../rig/owner.js";
import { npmInstall, packTarball, run, test, until, usdc } from "./install.js";

const [OWNER, AGENT] = [64001, 64002];
const SUDO = process.getuid() === 0 ? [] : ["sudo", "-n"];

/** The set-up of docs/reference/security.md. Neither user is root, and they share no group. */
test("an agent with a user of its own pays and gets downloads, and reaches nothing else", async ({
  rig,
  newOwner,
  expect,
}) => {
  const folder = await npmInstall((await packTarball()).tarball);
  const [node, dist, dataDir, keyFile] = ["node", "node_modules/purser/dist", "data", "key"].map((name) =>
    join(folder, name),
  );
  const commandLine = (words) => ({ command: [...SUDO, ...words][0], args: [...SUDO, ...words].slice(1) });
  const asRoot = (...words) => run(...Object.values(commandLine(words)), { cwd: folder });
  const as = (id, ...words) => [
    "setpriv",
    `--reuid=${id}`,
    `--regid=${id}`,
    "--clear-groups",
    "env",
    "-i",
    "PATH=/usr/bin:/bin",
    `HOME=${folder}`,
    `PURSER_DATA_DIR=${dataDir}`,
    `LD_LIBRARY_PATH=${folder}`,
    "OPENSSL_CONF=/dev/null",
    ...words,
  ];
  const purser = [node, join(dist, "purser.cjs")];
  // This Node, and any libraries and settings of its own, may lie in a home that others cannot enter.
  copyFileSync(process.execPath, node);
  for (const [, name, path] of (await run("ldd", [process.execPath])).matchAll(/(\S+) => (?!\/lib|\/usr\/lib)(\/\S+)/g))
    copyFileSync(path, join(folder, name));
  chmodSync(folder, 0o755);

  const wallet = await newOwner();
  writeFileSync(join(folder, "key.new"), wallet.key, { mode: 0o600 });
  await asRoot("install", "-o", `${OWNER}`, "-m", "600", "key.new", keyFile);
  await asRoot("install", "-d", "-o", `${OWNER}`, "-g", `${AGENT}`, "-m", "710", dataDir);
  await asRoot("install", "-d", "-o", `${OWNER}`, "-g", `${AGENT}`, "-m", "2750", join(dataDir, "agent"));
  await asRoot("install", "-o", `${OWNER}`, "-m", "600", wallet.file("config.json"), join(dataDir, "config.json"));
  onTestFinished(async () => {
    await asRoot(...as(OWNER, ...purser, "stop"));
    await asRoot("rm", "-r", dataDir);
  });
  const { command, args } = commandLine(as(OWNER, `PURSER_KEY_FILE=${keyFile}`, ...purser, "serve"));
  const core = spawn(command, args, { cwd: folder, stdio: ["ignore", "pipe", "inherit"] });
  await until(() => core.stdout.read());

  const agent = await connectAgent(commandLine(as(AGENT, node, join(dist, "purser-mcp.cjs"))));
  onTestFinished(agent.close);
  const { bodyPath } = await agent.fetch(`${rig.shop.url}/tides`, { responseMode: "file" });
  expect(await asRoot(...as(AGENT, "cat", bodyPath))).toContain("highTide");
  expect(await asRoot(...as(AGENT, ...purser, "fetch", `${rig.shop.url}/tides`))).toContain("highTide");
  expect((await agent.fetch(`${rig.shop.url}/forecast`)).outcome).toBe("approval_pending");

  const forbidden = [
    ["cat", keyFile],
    ["cat", join(dataDir, "private/tray.secret")],
    ["cat", join(dataDir, "private/ledger.db")],
    ["cp", "/dev/null", join(dataDir, "config.json")],
    ["mv", join(dataDir, "config.json"), join(dataDir, "old.json")],
    ["rm", "-f", join(dataDir, "agent/core.sock")],
    ["ls", join(dataDir, "agent/downloads")],
    ["touch", join(dataDir, "agent/downloads/planted")],
    [...purser, "policy", "accept", "--yes"],
    [...purser, "stop"],
  ];
  for (const words of forbidden)
    await expect(asRoot(...as(AGENT, ...words)), words.join(" ")).rejects.toThrow(/Permission denied|EACCES/);
  expect((await agent.fetch(`${rig.shop.url}/forecast`)).outcome).toBe("approval_pending");
  expect(await wallet.paid()).toBe(usdc(0.02));
});
