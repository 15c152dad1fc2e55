import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { needs } from "./needs.js";
import { ROOT } from "./owner.js";

/** 0.1.0 wrote ledger format 1, and 0.2.0 format 2. */
const COMMITS = {
  "0.1.0": "d71c9e028633d53fda80d39f189b7da5c945b0ec",
  "0.2.0": "d922d4753f533f72682893ae85adc2b8246d1e0b",
};

const run = promisify(execFile);

/** Builds a released version from this repository's history, in a scratch folder. A shallow clone does not have it. */
export async function buildRelease(version = "0.1.0") {
  needs("git");
  const folder = mkdtempSync(join(tmpdir(), "purser-release-"));
  const node = (args, options) => run(process.execPath, args, { cwd: folder, maxBuffer: Infinity, ...options });
  await run("git", ["archive", "--output", join(folder, "source.tar"), COMMITS[version]], { cwd: ROOT });
  await run("tar", ["-xf", "source.tar"], { cwd: folder });
  needs("links");
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  await node(["build/bundle.mjs"]);

  return {
    relay: join(folder, "dist/purser-mcp.cjs"),
    command: join(folder, "dist/purser.cjs"),
    library: () => import(pathToFileURL(join(folder, "dist/index.js"))),
    /** Rejects unless the command succeeds. */
    async cli(owner, args, { env, input = "" } = {}) {
      const running = node([join(folder, "dist/purser.cjs"), ...args], {
        env: { ...owner.env, ...env },
        cwd: owner.home,
      });
      running.child.stdin.on("error", () => {}).end(input);
      const { stdout } = await running;
      return { stdout, json: () => JSON.parse(stdout) };
    },
    /** Writes `count` settled purchases through the release's own ledger code. No core may be running. */
    async seedHistory(owner, count, options = {}) {
      const contents = `import { seedHistory } from "./test/rig/history.js";
        await seedHistory(${JSON.stringify(owner.dataDir)}, ${count}, ${JSON.stringify(options)});`;
      await build({
        stdin: { contents, resolveDir: folder },
        outfile: join(folder, "seed.js"),
        bundle: true,
        packages: "external",
        platform: "node",
        format: "esm",
      });
      await node(["seed.js"]);
    },
    remove: () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }),
  };
}

/** The SQL with which 0.1.0 sets a fleet up. That file is plain JavaScript, and imports nothing. */
export async function releasedFleetSchema() {
  needs("git");
  const { stdout } = await run("git", ["show", `${COMMITS["0.1.0"]}:src-core/fleet/schema.ts`], { cwd: ROOT });
  return (await import(`data:text/javascript;base64,${Buffer.from(stdout).toString("base64")}`)).FLEET_SCHEMA;
}
