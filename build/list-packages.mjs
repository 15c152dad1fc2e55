import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { BUNDLED } from "./note-bundled.mjs";

/**
 * The last step of a build: writes the licences of the bundled packages, and a CycloneDX list of all that Purser ships.
 * Bundled packages are devDependencies, so that users do not install them a second time, and no scanner would find them otherwise.
 */

/** @typedef {{ name?: string, version: string, license?: string, dev?: boolean }} Locked */

/** @param {string} path */
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** @type {Record<string, Locked>} */
const locked = readJson("package-lock.json").packages;

/** @param {string} folder */
function noticeOf(folder) {
  const { name, version, license } = readJson(`${folder}/package.json`);
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[sc]e|notice)/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** @param {{ name: string, version: string, license?: string }} manifest */
function componentOf({ name, version, license }) {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  return { type: "library", "bom-ref": purl, name, version, purl, licenses: license && [{ expression: license }] };
}

/** @type {string[]} */
const noted = ["core", "main", "preload", "renderer"].flatMap((bundle) => readJson(`${BUNDLED}/${bundle}.json`));
const bundled = [...new Set(noted)].sort();
writeFileSync("dist/LICENSES.txt", bundled.map(noticeOf).join(`\n\n${"-".repeat(80)}\n\n`));

/** One that is not bundled may be for another system, and so not be installed here. @param {string} folder */
const fromLockfile = (folder) => ({
  name: folder.replace(/^.*node_modules\//, ""),
  .../** @type {Locked} */ (locked[folder]),
});
const runtime = Object.keys(locked).filter((folder) => folder !== "" && !locked[folder]?.dev);
const components = [
  ...bundled.map((folder) => componentOf(readJson(`${folder}/package.json`))),
  ...runtime.map((folder) => componentOf(fromLockfile(folder))),
  // Only the tray runs on it.
  { ...componentOf(fromLockfile("node_modules/electron")), type: "framework", scope: "optional" },
];
const sbom = {
  bomFormat: "CycloneDX",
  specVersion: "1.6",
  version: 1,
  metadata: { component: { ...componentOf(readJson("package.json")), type: "application" } },
  components: [...new Map(components.map((component) => [component.purl, component])).values()],
};
writeFileSync("dist/sbom.cdx.json", `${JSON.stringify(sbom, null, 2)}\n`);
rmSync(BUNDLED, { recursive: true });
