import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

/** Starts `main.js`. That takes its lists from Purser's TypeScript, which the lowest Node allowed cannot import, so it is bundled first. */

const root = join(import.meta.dirname, "../..");
const outfile = join(root, "node_modules/.cache", `live-${crypto.randomUUID()}.mjs`);
await build({
  entryPoints: [join(import.meta.dirname, "main.js")],
  outfile,
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
});
const { main } = await import(pathToFileURL(outfile).href).finally(() => rmSync(outfile));
const status = await main(process.argv.slice(2), root);
// A pipe may not have taken the table yet, and a step that was interrupted may still be waiting.
process.stdout.write("", () => process.stderr.write("", () => process.exit(status)));
