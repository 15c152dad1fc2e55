import { lstatSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "./errors.ts";

/**
 * Removes a file, or a folder with all that is in it, if it is there. Links are not followed.
 * On Windows, `rmSync` of Node 23 to 24.13 removes nothing and reports nothing when the path has an accent, as many users' folders do.
 */
export function remove(path: string): void {
  try {
    if (lstatSync(path).isDirectory()) {
      for (const name of readdirSync(path)) remove(join(path, name));
      rmdirSync(path);
    } else unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}
