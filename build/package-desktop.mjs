import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "electron-builder";
import { APP, CONFIG, CORE } from "./electron-builder.mjs";
import { packageDeb } from "./package-deb.mjs";
import { RELEASE, stageDist, stageNativeModules } from "./stage.mjs";
import { IS_LINUX } from "./toolchain.mjs";

/** Builds the desktop app for the system that this runs on. */

// `dist/tray` is the app, and a chunk such as `dist/tray-HASH.js` belongs to the command line.
stageDist(APP, /^dist\/(?!tray(\/|$))/);
stageDist(CORE, /^dist\/(tray|types)$/);
stageNativeModules(CORE);

const electronDist = process.env.ELECTRON_OVERRIDE_DIST_PATH ?? "node_modules/electron/dist";
const electronVersion = readFileSync(join(electronDist, "version"), "utf8").trim().replace(/^v/, "");
// Or electron-builder downloads its own.
if (existsSync("/usr/bin/7zz")) process.env.ELECTRON_BUILDER_7ZIP_PATH = "/usr/bin/7zz";
// The default level takes minutes longer, to save little.
process.env.ELECTRON_BUILDER_COMPRESSION_LEVEL = "3";
await build({ config: { ...CONFIG, electronDist, electronVersion } });
if (IS_LINUX) packageDeb(join(RELEASE, process.arch === "x64" ? "linux-unpacked" : `linux-${process.arch}-unpacked`));
for (const folder of [APP, CORE]) rmSync(folder, { recursive: true });
