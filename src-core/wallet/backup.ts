import type { Hex } from "viem";
import { removeFile } from "../system/remove.ts";
import { writeKeyFile } from "./key-file.ts";
import { exportSecondKey } from "./second-key.ts";

/** Purser makes the second key again from the first. Another wallet app cannot, so it gets a file of its own. */
export function writeBackup(path: string, key: Hex, withSecond: boolean): void {
  writeKeyFile(path, key);
  try {
    if (withSecond) writeKeyFile(`${path}.solana`, exportSecondKey(key));
  } catch (error) {
    // The owner is told that it failed, and would not know that a copy of the key was left there.
    removeFile(path);
    throw error;
  }
}
