import { existsSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Readers see the old file or the new one, never half of either. */
export function replaceFile(path: string, data: string | Uint8Array, mode = 0o600): void {
  const temporary = `${path}.${process.pid}.part`;
  writeFileSync(temporary, data, { mode });
  renameSync(temporary, path);
}

/** Text as editors save it: UTF-8, or whatever a byte order mark says. */
export function readText(path: string): string {
  return legacyHookDecode(readFileSync(path));
}

/** Rewrites a file that the user keeps. A link to it stays a link, and its permissions stay. */
export function rewriteUserFile(path: string, text: string): void {
  if (existsSync(path)) replaceFile(realpathSync(path), text, statSync(path).mode & 0o777);
  else replaceFile(path, text);
}
