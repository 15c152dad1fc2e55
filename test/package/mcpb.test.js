import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
import manifest from "../../package.json" with { type: "json" };
import { desktopEnv } from "../rig/desktop.js";
import { ROOT } from "../rig/owner.js";
import { closeTrayLater, emptyFolder, run, test, usdc } from "./install.js";

test("the Claude Desktop bundle pays, and its advice on getting the tray works", async ({ rig, newOwner, expect }) => {
  await run("node", ["build/package-mcpb.mjs"]);
  const folder = emptyFolder();
  await run("mcpb", ["unpack", `release/purser-${manifest.version}.mcpb`, folder]);
  await run("mcpb", ["validate", join(folder, "manifest.json")]);
  expect(existsSync(join(folder, "dist/sbom.cdx.json"))).toBe(true);
  const launch = await getMcpConfigForManifest({
    manifest: JSON.parse(readFileSync(join(folder, "manifest.json"))),
    extensionPath: folder,
    systemDirs: {},
    userConfig: {},
    pathSeparator: "/",
  });

  const owner = await newOwner();
  const agent = await owner.agent(launch);
  expect((await agent.fetch(`${rig.shop.url}/tides`)).body).toContain("highTide");
  expect([await owner.paid(), (await agent.receipts())[0].agent]).toEqual([usdc(0.01), "Claude Desktop"]);

  const { outcome, next } = await agent.fetch(`${rig.shop.url}/forecast`);
  const [, command] = /`(node .*)` installs/.exec(next);
  expect([outcome, command.includes(folder)]).toEqual(["approval_pending", true]);
  const env = { ...owner.env, ELECTRON_OVERRIDE_DIST_PATH: join(ROOT, "node_modules/electron/dist"), ...desktopEnv };
  expect(await run("sh", ["-c", command], { env })).toContain("is open");
  closeTrayLater(owner);
});
