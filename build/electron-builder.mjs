import { rmSync } from "node:fs";
import { join } from "node:path";
import { RELEASE } from "./stage.mjs";

export const APP = `${RELEASE}/app`;
export const CORE = `${RELEASE}/core`;

/** @param {string} from @param {string} extension */
const launchers = (from, extension) =>
  ["purser", "purser-mcp"].map((name) => ({ from: `build/launchers/${from}`, to: `bin/${name}${extension}` }));

/** @type {import("electron-builder").Configuration} */
export const CONFIG = {
  appId: "app.purser.tray",
  productName: "Purser",
  // biome-ignore lint/suspicious/noTemplateCurlyInString: electron-builder fills these in
  artifactName: "purser-${version}-${os}-${arch}.${ext}",
  directories: { app: APP, output: RELEASE, buildResources: "build/icons" },
  icon: "build/icons/icon.png",
  // The archive holds the tray alone. The core lies beside it as plain files, where MCP clients can start it.
  files: ["**/*", "!node_modules"],
  extraResources: [
    { from: CORE, to: "core" },
    { from: `${CORE}/node_modules`, to: "core/node_modules" },
  ],
  // A runtime that is copied from a folder brings Electron's sample app along.
  afterPack: ({ appOutDir, packager }) =>
    rmSync(join(packager.getResourcesDir(appOutDir), "default_app.asar"), { force: true }),
  npmRebuild: false,
  publish: null,
  electronLanguages: ["en-US", "en"],
  electronFuses: {
    // The core and `purser-mcp` run on it, so that the user needs no Node.
    runAsNode: true,
    // There are no cookies, and this would ask for the keychain at each start.
    enableCookieEncryption: false,
    enableNodeOptionsEnvironmentVariable: false,
    enableNodeCliInspectArguments: false,
    enableEmbeddedAsarIntegrityValidation: true,
    onlyLoadAppFromAsar: true,
    grantFileProtocolExtraPrivileges: false,
    resetAdHocDarwinSignature: true,
  },
  mac: {
    target: "dmg",
    category: "public.app-category.finance",
    extendInfo: { LSUIElement: true },
    extraResources: launchers("unix.sh", ""),
  },
  win: { target: "nsis", extraResources: launchers("windows.cmd", ".cmd") },
  linux: {
    target: "tar.gz",
    executableName: "purser-tray",
    category: "Finance",
    extraResources: launchers("unix.sh", ""),
  },
};
