import { lstatSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "./errors.ts";

/** On Windows, `rmSync` of Node 23 to 24.13 removes nothing and reports nothing when a path has an accent, as many users' folders do. */

/** It need not be there. A folder is an error. */
export function removeFile(path: string): void {
  try {
    unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}

/** Removes a file, or a folder with all that is in it. Links are not followed. Only for places where nobody else can write. */
export function removeTree(path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    for (const name of readdirSync(path)) removeTree(join(path, name));
    rmdirSync(path);
  } else removeFile(path);
}
