import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./toolchain.mjs";

/** Runs `npm audit` on the packages in the build's SBOM and no others, as a project whose lockfile has only those. */

/** @type {{ components: { name: string, version: string }[] }} */
const { components } = JSON.parse(readFileSync("dist/sbom.cdx.json", "utf8"));

/** @type {Record<string, string>} */
const dependencies = {};
/** @type {Record<string, object>} */
const packages = { "": { dependencies } };
for (const { name, version } of components) {
  // A second version of a package needs another name beside the first.
  const alias = Object.hasOwn(dependencies, name) ? `${name}-${version}` : name;
  dependencies[alias] = alias === name ? version : `npm:${name}@${version}`;
  packages[`node_modules/${alias}`] = { name, version };
}

const folder = mkdtempSync(join(tmpdir(), "purser-audit-"));
process.once("exit", () => {
  process.chdir(tmpdir());
  rmSync(folder, { recursive: true, force: true });
});
process.chdir(folder);
writeFileSync("package.json", JSON.stringify({ dependencies }));
writeFileSync("package-lock.json", JSON.stringify({ lockfileVersion: 3, packages }));
console.log(`Auditing the ${components.length} packages in dist/sbom.cdx.json`);
// Set to be offline, npm would ask nobody and find nothing.
run("npm", "audit", "--prefix=.", "--no-offline", ...process.argv.slice(2));
