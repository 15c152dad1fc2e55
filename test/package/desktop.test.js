import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright";
import { beforeAll } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { certificateFor } from "../rig/certificate.js";
import { desktopEnv } from "../rig/desktop.js";
import { ROOT } from "../rig/owner.js";
import { closeTrayLater, emptyFolder, run, test, until, usdc } from "./install.js";

const { ELECTRON_OVERRIDE_DIST_PATH: _, ...session } = desktopEnv;

function built(extension) {
  const name = readdirSync(join(ROOT, "release")).find(
    (file) => file.includes(manifest.version) && file.endsWith(extension),
  );
  return join(ROOT, "release", name);
}

/** A PATH with no Node on it. */
function withoutNode() {
  const folder = emptyFolder();
  for (const name of ["readlink", "dirname", "basename"]) symlinkSync(`/usr/bin/${name}`, join(folder, name));
  return { PATH: folder };
}

/** The fuses keep Playwright out of the main process, so it drives the pages alone. */
async function openApprovalPage(command, owner) {
  const { PURSER_PRIVATE_KEY: __, ...env } = owner.env;
  const flags = [
    "--background",
    "--remote-debugging-port=0",
    "--inspect=0",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
  ];
  const app = spawn(command, flags, { env: { ...env, ...session }, stdio: ["ignore", "ignore", "pipe"] });
  owner.onClose(() => app.kill("SIGKILL"));
  const said = [];
  createInterface({ input: app.stderr }).on("line", (line) => said.push(line));
  const browser = await chromium.connectOverCDP(
    await until(() => /DevTools listening on (\S+)/.exec(said.join("\n"))?.[1]),
  );
  return {
    said,
    page: await until(() =>
      browser
        .contexts()[0]
        .pages()
        .find((page) => page.url().includes("/approval/")),
    ),
  };
}

beforeAll(() => run("node", ["build/package-desktop.mjs"]));

test("installed from the .deb, with no Node, a client connects and the owner approves and denies", async ({
  rig,
  newOwner,
  expect,
}) => {
  const root = emptyFolder();
  mkdirSync(join(root, "var/lib/dpkg/updates"), { recursive: true });
  const dpkg = ["--root", root, "--log=/dev/null", "--force-depends,not-root,bad-path", "--install", built(".deb")];
  await run("dpkg", dpkg);
  const owner = await newOwner({ env: withoutNode() });
  const purser = (...args) => run(join(root, "usr/bin/purser"), args, { env: owner.env });

  const { page, said } = await openApprovalPage(join(root, "opt/Purser/purser-tray"), owner);
  await until(() => owner.corePids().length > 0);
  await purser("connect", "cursor");
  const agent = await owner.agent(JSON.parse(readFileSync(join(owner.home, ".cursor/mcp.json"))).mcpServers.purser);

  const approved = agent.fetch(`${rig.shop.url}/forecast`);
  await page.getByRole("button", { name: /^Approve/ }).click();
  expect((await approved).body).toContain("SW 4");
  const denied = agent.fetch(`${rig.shop.url}/item?usd=0.3`);
  await page.getByRole("heading", { name: "$0.30" }).waitFor();
  await page.getByRole("button", { name: "Deny", exact: true }).click();
  expect([(await denied).outcome, await owner.paid()]).toEqual(["approval_denied", usdc(0.25)]);

  expect(await purser("receipts")).toContain("Cursor");
  await purser("verify");
  // The help loads every command.
  expect(await purser("--help")).toContain("serve");
  expect(said.filter((line) => line.includes("Debugger listening"))).toEqual([]);
});

test("unpacked from the tar.gz, it trusts the system's authorities, pays, and opens the tray for an approval", async ({
  rig,
  newOwner,
  newMerchant,
  expect,
}) => {
  const folder = emptyFolder();
  await run("tar", ["-xzf", built(".tar.gz"), "--strip-components=1", "-C", folder]);
  expect(readdirSync(join(folder, "resources/core/dist"))).toContain("sbom.cdx.json");
  const tls = await certificateFor(["127.0.0.1"]);
  const systemStore = { SSL_CERT_FILE: join(folder, "authorities.pem") };
  writeFileSync(systemStore.SSL_CERT_FILE, tls.cert);
  const owner = await newOwner({
    env: { ...withoutNode(), ...session, ...systemStore },
    policy: { approval: { mode: "queue" } },
  });
  const agent = await owner.agent({ command: join(folder, "resources/bin/purser-mcp"), args: [] });
  expect((await agent.fetch((await newMerchant({ tls })).url)).outcome).toBe("paid_delivered");
  expect((await agent.fetch(`${rig.shop.url}/forecast`)).next).toContain("waiting in the Purser tray");
  closeTrayLater(owner);
  expect(await owner.paid()).toBe(usdc(0.01));
});
