import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Hex } from "viem";
import { readKeyFile } from "../ipc/key-text.ts";
import type { Address } from "../money/catalog.ts";
import { UserError } from "../system/errors.ts";
import { syncFolder } from "../system/files.ts";
import { writeKeyFile } from "./key-file.ts";

export function retiredKeyFile(folder: string, address: Address): string {
  return join(folder, `${address}.key`);
}

/** Resolves once a power cut could not lose the key. */
export async function storeKeyFile(path: string, key: Hex): Promise<void> {
  writeKeyFile(path, key);
  await syncFolder(dirname(path));
}

export async function makeKeyFolder(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await syncFolder(dirname(folder));
}

/** For a key that came from a client's settings, which the owner is about to change. */
export async function keepRetiredKey(folder: string, address: Address, key: Hex): Promise<void> {
  const path = retiredKeyFile(folder, address);
  await makeKeyFolder(folder);
  // A replacement that was cut short may have written it.
  if (!existsSync(path)) await storeKeyFile(path, key);
  else if (readKeyFile(path) !== key) throw new UserError(`${path} holds another key. Move it away, and try again.`);
}
