import { writeFileSync } from "node:fs";
import { codeOf, UserError } from "../system/errors.ts";

/** Never over another file, which might be another key. */
export function writeKeyFile(path: string, key: string): void {
  try {
    writeFileSync(path, `${key}\n`, { flag: "wx", mode: 0o600, flush: true });
  } catch (error) {
    if (codeOf(error) === "EEXIST")
      throw new UserError(`${path} exists, and a key is never written over a file. Choose another name.`);
    throw new UserError(`${path} cannot be written (${codeOf(error)}).`);
  }
}
