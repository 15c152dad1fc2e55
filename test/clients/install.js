import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { run, TOOLS } from "../../build/toolchain.mjs";

const PACKAGES = {
  "claude-code": "@anthropic-ai/claude-code@2.1.358",
  codex: "@openai/codex@0.177.4",
  gemini: "@google/gemini-cli@0.72.0",
  opencode: "opencode-ai@1.19.5",
};

/** @param {string} name */
const folderOf = (name) => join(TOOLS, "clients", name.slice(name.startsWith("@") ? 1 : 0).replace("/", "-"));

/** @param {keyof typeof PACKAGES} id @param {string} path */
export const installed = (id, path) => join(folderOf(PACKAGES[id]), "node_modules", path);

/** Their install scripts are not run, so none of their code runs with a network. */
export function installClients() {
  for (const name of Object.values(PACKAGES)) {
    const folder = folderOf(name);
    if (existsSync(folder)) continue;
    console.log(`Installing ${name} in ${folder}`);
    rmSync(`${folder}.part`, { recursive: true, force: true });
    run("npm", "install", "--prefix", `${folder}.part`, "--ignore-scripts", "--no-audit", "--no-fund", name);
    renameSync(`${folder}.part`, folder);
  }
}
