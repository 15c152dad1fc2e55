import { chmodSync, copyFileSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { LOWEST_NODE } from "../src-core/system/supported-node.mjs";
import { noteBundled } from "./note-bundled.mjs";

/** Bundles the core, the command line, the library and the relay into dist/. It runs on Node 20 too, as `npm ci` may. */

/** @type {import("esbuild").BuildOptions} */
const common = {
  bundle: true,
  platform: "node",
  outdir: "dist",
  logLevel: "warning",
  metafile: true,
  // Less to read and to keep in memory. Names stay, so that a stack in the log can be followed.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  // Native code, of which the last two are never loaded, and an SDK that few users need.
  external: ["better-sqlite3", "@coinbase/cdp-sdk", "pg-native", "@napi-rs/nice"],
  alias: {
    // Its CommonJS build cannot be bundled.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    "node:process": "./build/global-process.mjs",
  },
};

mkdirSync("dist", { recursive: true });
for (const name of readdirSync("dist")) if (/\.c?js$/.test(name)) rmSync(`dist/${name}`);

const builds = await Promise.all([
  build({
    ...common,
    entryPoints: {
      daemon: "src-core/cli/daemon.ts",
      cli: "src-core/cli/main.ts",
      index: "src-core/library/index.ts",
      server: "src-core/library/server.ts",
      "reader-thread": "src-core/reader/thread.ts",
      "index-thread": "src-core/discovery/index-thread.ts",
      "recovery-thread": "src-core/wallet/recovery/thread.ts",
      "keychain-helper": "src-core/wallet/keychain-helper.ts",
      // piscina starts each thread from the `worker.js` in its `__dirname`.
      worker: join(dirname(createRequire(import.meta.url).resolve("piscina")), "worker.js"),
    },
    format: "esm",
    target: `node${LOWEST_NODE}`,
    // Every chunk lies in dist/ itself, so `import.meta.dirname` is the same folder in all of them.
    splitting: true,
    define: { __dirname: "import.meta.dirname" },
    // `__filename` is for a user's bundler that makes CommonJS of the library.
    banner: {
      js: 'import { createRequire as createNodeRequire } from "node:module"; const require = createNodeRequire(import.meta.url ?? __filename);',
    },
  }),
  build({
    ...common,
    entryPoints: { fetch: "src-core/cli/main-fetch.ts" },
    format: "cjs",
    target: `node${LOWEST_NODE}`,
    define: { "import.meta.dirname": "__dirname" },
    supported: { "dynamic-import": false },
    outExtension: { ".js": ".cjs" },
  }),
  build({
    ...common,
    entryPoints: { purser: "src-core/cli/launch.ts", "purser-mcp": "mcp-entry/main.ts" },
    format: "cjs",
    target: "node12.22",
    supported: { "dynamic-import": true, "node-colon-prefix-require": true },
    outExtension: { ".js": ".cjs" },
    inject: ["src-core/system/exit-on-old-node.ts"],
    banner: { js: "#!/usr/bin/env node" },
  }),
]);

for (const name of ["purser", "purser-mcp"]) chmodSync(`dist/${name}.cjs`, 0o755);

// keytar looks for these beside the file that it is bundled into. As a dependency it could not be installed by a Windows user
// whose folder has an accent, since its install script calls `cpSync`, which fails there.
const PREBUILDS = "node_modules/@github/keytar/prebuilds";
for (const system of readdirSync(PREBUILDS)) {
  mkdirSync(`dist/prebuilds/${system}`, { recursive: true });
  copyFileSync(`${PREBUILDS}/${system}/keytar.node`, `dist/prebuilds/${system}/keytar.node`);
}

const { outputFiles } = await build({
  ...common,
  entryPoints: ["src-core/api/mcp/describe-server.ts"],
  format: "esm",
  write: false,
});
const { describeServer } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0]?.text ?? "")}`);
writeFileSync("dist/mcp-server.json", JSON.stringify(await describeServer()));

const metafiles = builds.flatMap(({ metafile }) => metafile ?? []);
const taken = metafiles.flatMap(({ outputs }) => Object.values(outputs)).flatMap(({ inputs }) => Object.keys(inputs));
// A package that only passes on others' exports, as @solana/kit does, leaves no code, and advisories may still name it.
const imported = metafiles
  .flatMap(({ inputs }) => Object.entries(inputs))
  .flatMap(([file, { imports }]) => (file.includes("node_modules/") ? [] : imports.map(({ path }) => path)));
noteBundled("core", [...taken, ...imported]);
