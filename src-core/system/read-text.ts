import { readFileSync } from "node:fs";
import { whenFree } from "./busy-file.ts";
import { codeOf, UserError } from "./errors.ts";

/** The encoding that a byte order mark names. Windows PowerShell writes UTF-16 with one. */
export function encodingOf(bytes: Buffer): "utf-8" | "utf-16le" | "utf-16be" {
  const mark = bytes.toString("hex", 0, 2);
  return mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
}

/** Text as editors save it: UTF-8, or whatever a byte order mark says. */
export function readText(path: string): string {
  const bytes = whenFree(path, () => readFileSync(path));
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** The same for a file that the user named. An error calls it `shownAs`, since a path may be a secret given by mistake. */
export function readNamedFile(path: string, shownAs: string): string {
  try {
    return readText(path);
  } catch (error) {
    throw new UserError(`${shownAs} cannot be read (${codeOf(error)}).`);
  }
}
