import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { describe } from "vitest";
import { needs } from "../rig/needs.js";
import { CLI, ROOT } from "../rig/owner.js";
import { test } from "./purchases.js";

const PROGRAM = `import { wrapFetchWithPayment } from "./dist/index.js";
wrapFetchWithPayment(null)(process.argv[2]).then((response) => response.text(), String).then(console.log);`;

describe.concurrent("a program that has the library bundled into it", () => {
  test.for([
    ["esm", "app.mjs", "bin/purser", CLI],
    ["cjs", "app.cjs", "node_modules/purser", ROOT],
  ])(
    "as %s says how to get a core, and starts one that is installed",
    async ([format, name, link, target], { newScene, expect }) => {
      const { owner, url } = await newScene({ through: null });
      const outfile = join(owner.home, "out", name);
      const stdin = { contents: PROGRAM, resolveDir: ROOT };
      await build({ stdin, bundle: true, platform: "node", format, outfile, logLevel: "silent" });
      writeFileSync(join(owner.home, "out/daemon.js"), 'throw new Error("This is the program\'s own daemon.");');
      const env = { ...owner.env, PATH: join(owner.home, "bin") };
      const run = async () => (await promisify(execFile)(process.execPath, [outfile, url], { env })).stdout;
      expect(await run()).toContain("Start a core with `purser serve`");
      mkdirSync(join(owner.home, link, ".."));
      needs(target === CLI ? "unix" : "links");
      symlinkSync(target, join(owner.home, link), "junction");
      expect(await run()).toBe("sale 1\n");
    },
  );
});
