import { mkdirSync, writeFileSync } from "node:fs";

/** Where each bundler leaves its list for list-packages.mjs. */
export const BUNDLED = "dist/bundled";

/** Notes the packages that a bundle took code from, by their paths in the lockfile. @param {string} bundle @param {string[]} files */
export function noteBundled(bundle, files) {
  const root = process.cwd().replaceAll("\\", "/");
  const folders = files.flatMap(
    (file) =>
      /node_modules\/(?:.*\/node_modules\/)?(?:@[^/]+\/)?[^/]+/.exec(file.replaceAll("\\", "/").replace(root, "")) ??
      [],
  );
  mkdirSync(BUNDLED, { recursive: true });
  writeFileSync(`${BUNDLED}/${bundle}.json`, JSON.stringify([...new Set(folders)]));
}
