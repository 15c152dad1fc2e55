import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const FILES = new URL("../../src-core/system/files.ts", import.meta.url).href;

test.runIf(process.platform !== "win32").for(["replaceFile(path, data)", "replaceFileFrom(path, [data])"])(
  "a write that only partly fits fails, keeps the old file and leaves nothing behind: %s",
  (call) => {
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
