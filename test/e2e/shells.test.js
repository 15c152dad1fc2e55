import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe } from "vitest";
import { CLI, ROOT } from "../rig/owner.js";
import { test, usdc } from "./fixtures.js";

describe.concurrent("with the arguments that PowerShell passes on", () => {
  test("`purser run` needs no `--`, and the command keeps its flags", async ({ rig, newOwner, expect }) => {
    const owner = await newOwner();
    const script = "fetch(process.argv[1]).then((answer) => answer.text()).then(console.log)";
    const paid = await owner.cli(["run", "--budget", "0.50", "node", "-e", script, `${rig.shop.url}/tides`]);
    expect([paid.stdout, await owner.paid()]).toEqual([expect.stringContaining("highTide"), usdc(0.01)]);
    expect((await owner.cli(["run", process.execPath, "--version"])).stdout.trim()).toBe(process.version);
    const own = await owner.cli(["run", "--", process.execPath, "-p", "process.argv[1]", "--", "--host"]);
    expect(own.stdout.trim()).toBe("--host");
  });

  test("JSON that has lost its quotes is not sent, unless it is given a type", async ({
    newOwner,
    newMerchant,
    expect,
  }) => {
    const [owner, merchant] = [await newOwner(), await newMerchant()];
    const call = ["fetch", merchant.url, "-d", "{q:tides}"];
    expect(await owner.cli(call)).toMatchObject({ code: 1, stderr: expect.stringContaining("not valid JSON") });
    expect(merchant.requests).toEqual([]);
    expect((await owner.cli([...call, "-H", "Content-Type: text/plain"])).code).toBe(0);
  });
});

test("`purser fetch` runs in a hidden console, as when a Windows program starts it", async ({
  rig,
  newOwner,
  expect,
}) => {
  const { env } = await newOwner();
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, "fetch", `${rig.shop.url}/tides`], {
    env,
    windowsHide: true,
  });
  expect(stdout).toContain("highTide");
});

test("`connect` under npx stores no path, and says how to get one that lasts", async ({ newOwner, expect }) => {
  const owner = await newOwner();
  const copy = join(owner.home, ".npm/_npx/1f/node_modules/purser");
  for (const name of ["dist", "package.json"]) await cp(join(ROOT, name), join(copy, name), { recursive: true });
  const connect = [join(copy, "dist/purser.cjs"), "connect", "cursor"];
  await expect(promisify(execFile)(process.execPath, connect, { env: owner.env })).rejects.toThrow(
    "npm install --global",
  );
  expect(existsSync(join(owner.home, ".cursor"))).toBe(false);
});
