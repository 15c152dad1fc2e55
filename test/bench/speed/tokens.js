import { join } from "node:path";
import { IS_LINUX } from "../../../build/toolchain.mjs";
import { runOffline } from "../../clients/offline.js";

export function tokens() {
  if (IS_LINUX) runOffline(process.execPath, join(import.meta.dirname, "count-tokens.js"));
  else console.log("Tokens are counted on Linux only.");
}
