import { spawnSync } from "node:child_process";
import {
  globSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { removeTree } from "../../src-core/system/remove.ts";
import { needs } from "../rig/needs.js";

const FILES = new URL("../../src-core/system/files.ts", import.meta.url).href;

test.for(["replaceFile(path, data)", "replaceFileFrom(path, [data])"])(
  "a write that only partly fits fails, keeps the old file and leaves nothing behind: %s",
  (call) => {
    needs("unix");
    const folder = mkdtempSync(join(tmpdir(), "purser-files-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const path = join(folder, "config.json");
    writeFileSync(path, "old");
    const script = `const files = await import(${JSON.stringify(FILES)});
      const [path, data] = [process.argv[1], Buffer.alloc(100_000)];
      await files.${call};`;
    const node = [process.execPath, "--experimental-strip-types", "--input-type=module", "-e", script, path];
    // As a disk that fills up does, the limit lets the first write succeed in part.
    const { stderr } = spawnSync("sh", ["-c", 'ulimit -f 8 && exec "$@"', "sh", ...node], { encoding: "utf8" });

    expect(stderr).toContain("EFBIG");
    expect(readdirSync(folder)).toEqual(["config.json"]);
    expect(readFileSync(path, "utf8")).toBe("old");
  },
);

test("a folder with an accent is removed whole, and what a link in it points to stays", () => {
  const home = mkdtempSync(join(tmpdir(), "purser-remove-"));
  const at = (...parts) => join(home, ...parts);
  for (const folder of ["café/inner", "other"]) mkdirSync(at(folder), { recursive: true });
  for (const file of ["café/inner/clé", "other/kept"]) writeFileSync(at(file), "");
  needs("links");
  symlinkSync(at("other"), at("café/link"), "junction");
  removeTree(at("café"));
  removeTree(at("café"));
  expect([readdirSync(home), readdirSync(at("other"))]).toEqual([["other"], ["kept"]]);
  removeTree(home);
});

test("the product never calls Node's rmSync or cpSync, which fail on Windows where a path has an accent", () => {
  const sources = globSync("{src-core,src-main,mcp-entry}/**/*.ts");
  expect(sources.length).toBeGreaterThan(100);
  expect(sources.filter((file) => /\b(rm|cp)Sync\(/.test(readFileSync(file, "utf8")))).toEqual([]);
});
