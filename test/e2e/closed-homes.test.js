import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { CLI } from "../rig/owner.js";
import { test } from "./fixtures.js";

test("a core that starts after its test has ended does not run on the default policy", async ({ newOwner, expect }) => {
  // With no key, a core that did start would ask no endpoint for anything.
  const owner = await newOwner({ key: null, funds: 0 });
  await owner.close();
  const { status } = spawnSync(process.execPath, [CLI, "serve"], { env: owner.env, timeout: 20_000 });
  expect([status, existsSync(owner.file("config.json"))]).toEqual([1, false]);
});
