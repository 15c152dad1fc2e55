import { spawnSync } from "node:child_process";
import {
  createReadStream,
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
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { draftOf } from "../../src-core/system/draft.ts";
import { replaceFileFrom } from "../../src-core/system/files.ts";
import { removeTree } from "../../src-core/system/remove.ts";
import { needs } from "../rig/needs.js";

const FILES = new URL("../../src-core/system/files.ts", import.meta.url).href;

function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "purser-files-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

test.for(["replaceFile(path, data)", "replaceFileFrom(path, [data])"])(
  "a write that only partly fits fails, keeps the old file and leaves nothing behind: %s",
  (call) => {
    needs("unix");
    const folder = newFolder();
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

test("a source is closed when its draft cannot be opened", async () => {
  const source = createReadStream(new URL(FILES));
  await expect(replaceFileFrom(join(newFolder(), "missing", "copy"), source)).rejects.toThrow("ENOENT");
  expect(source.destroyed).toBe(true);
});

test("a source that fails before its draft is open is heard, and leaves no draft", async () => {
  const folder = newFolder();
  const source = new Readable().destroy(new Error("broke off"));
  await expect(replaceFileFrom(join(folder, "copy"), source)).rejects.toThrow("broke off");
  expect(readdirSync(folder)).toEqual([]);
});

test("a write with `wx` leaves alone the draft of another that is under way", async () => {
  const path = join(newFolder(), "copy");
  writeFileSync(draftOf(path).path, "the other's");
  await expect(replaceFileFrom(path, [Buffer.from("new")], { flag: "wx" })).rejects.toThrow("EEXIST");
  expect(readFileSync(draftOf(path).path, "utf8")).toBe("the other's");
});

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
