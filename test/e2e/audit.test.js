import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };

const ROOT = join(import.meta.dirname, "../..");
const { components } = JSON.parse(readFileSync(join(ROOT, "dist/sbom.cdx.json"), "utf8"));

/** Runs the audit against a registry on loopback. With no advisories given, it serves no audits. */
async function audit(advisories) {
  let asked;
  const registry = createServer(async (request, response) => {
    if (!advisories || !request.url.endsWith("/advisories/bulk")) return response.writeHead(404).end("{}");
    asked = JSON.parse(gunzipSync(await buffer(request)));
    response.end(JSON.stringify(advisories));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  const cache = mkdtempSync(join(tmpdir(), "purser-npm-"));
  onTestFinished(() => {
    registry.close();
    rmSync(cache, { recursive: true });
  });
  const flags = [`--registry=http://127.0.0.1:${registry.address().port}`, "--noproxy=127.0.0.1", `--cache=${cache}`];
  return new Promise((resolve) =>
    execFile(process.execPath, ["build/audit.mjs", ...flags, "--no-update-notifier"], { cwd: ROOT }, (error, stdout) =>
      resolve({ passed: !error, stdout, asked }),
    ),
  );
}

test("the SBOM has each package that the source imports and those under them, and no tool", () => {
  const imported = ["src-core", "src-main", "src-renderer", "mcp-entry"]
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(ROOT, folder, file)))
    .filter((path) => /\.tsx?$/.test(path))
    .flatMap((path) => [...readFileSync(path, "utf8").matchAll(/^import (?!type)[^"]*"((?:@[\w-]+\/)?\w[^/"]*)/gm)])
    .map(([, name]) => name)
    .filter((name) => !isBuiltin(name) && !(name in manifest.peerDependencies));
  const listed = components.map(({ name }) => name);

  expect(imported).toEqual(expect.arrayContaining(["viem", "react", "electron", "better-sqlite3"]));
  expect([...new Set([...imported, "scheduler", "node-addon-api"])].filter((name) => !listed.includes(name))).toEqual(
    [],
  );
  expect(listed.filter((name) => /^(vitest|esbuild|typescript|express|@x402\/)/.test(name))).toEqual([]);
});

test("the audit asks about exactly the packages that are shipped", async () => {
  const { passed, asked } = await audit({});

  const pairs = Object.entries(asked).flatMap(([name, versions]) => versions.map((version) => `${name} ${version}`));
  expect(pairs.sort()).toEqual(components.map(({ name, version }) => `${name} ${version}`).sort());
  expect(passed).toBe(true);
});

test("an advisory for a bundled package fails the audit", async () => {
  const advisory = { id: 1, title: "A made-up flaw", url: "https://advisories.example/1", severity: "high" };
  const { passed, stdout } = await audit({ undici: [{ ...advisory, vulnerable_versions: "*" }] });

  expect([passed, stdout]).toEqual([false, expect.stringContaining(advisory.title)]);
});

test("a registry that serves no audits is not taken for a clean result", async () => {
  expect((await audit()).passed).toBe(false);
});
