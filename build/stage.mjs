import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };

export const RELEASE = "release";

/** Of better-sqlite3, what is needed to run it. */
const NATIVE_PARTS = /^(package\.json|LICENSE.*|lib|prebuilds)$/;

/** Starts a folder afresh, with a package.json and these parts of dist/. @param {string} folder @param {RegExp} leaveOut */
export function stageDist(folder, leaveOut) {
  const { name, version, description, license, type, main } = manifest;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "package.json"),
    JSON.stringify({ name, version, description, license, type, main }, null, 2),
  );
  cpSync("LICENSE", join(folder, "LICENSE"));
  cpSync("dist", join(folder, "dist"), {
    recursive: true,
    filter: (path) => !leaveOut.test(path.replaceAll("\\", "/")),
  });
}

/** Adds the package's dependencies, with their binaries for every system. @param {string} folder */
export function stageNativeModules(folder) {
  for (const name of Object.keys(manifest.dependencies)) {
    const source = join("node_modules", name);
    cpSync(source, join(folder, source), {
      recursive: true,
      filter: (path) => path === source || NATIVE_PARTS.test(path.slice(source.length + 1).split(/[/\\]/)[0] ?? ""),
    });
  }
}
