import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { CLI } from "../rig/owner.js";
import { test } from "./fixtures.js";

test("a core that starts after its test has ended does not run on the default policy", async ({ newOwner, expect }) => {
  // With no key, a core that did start would ask no endpoint for anything.
  const owner = await newOwner({ key: null, funds: 0 });
  await owner.close();
  const { status } = spawnSync(process.execPath, [CLI, "serve"], { env: owner.env, timeout: 20_000 });
  expect([status, existsSync(owner.file("config.json"))]).toEqual([1, false]);
});

/** Saves a file over and over for a second, by renaming as Electron's helpers do, and makes its folder if that has gone. */
const KEEP_SAVING = `const fs = require("node:fs"), folder = process.argv[1];
console.log("saving");
for (const end = Date.now() + 1000; Date.now() < end; )
  try {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(folder + "/draft", "");
    fs.renameSync(folder + "/draft", folder + "/state");
  } catch {}`;

test("a home is closed even while programs still write to it", async ({ newOwner, expect }) => {
  for (let round = 0; round < 5; round++) {
    const owner = await newOwner({ key: null, funds: 0 });
    const writers = ["one", "two", "three"].map((name) =>
      spawn(process.execPath, ["-e", KEEP_SAVING, owner.file(name)]),
    );
    const ended = Promise.all(writers.map((writer) => once(writer, "exit")));
    await Promise.all(writers.map((writer) => once(writer.stdout, "data")));
    await owner.close();
    await ended;
    expect(statSync(owner.home).isFile()).toBe(true);
  }
});
