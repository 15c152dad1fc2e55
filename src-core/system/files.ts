import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { draftOf } from "./draft.ts";
import { codeOf } from "./errors.ts";
import { IS_WINDOWS } from "./platform.ts";

export { readText } from "./read-text.ts";

/** Readers see the old file or the new one, never half of either. */
export function replaceFile(path: string, data: string | Uint8Array, mode = 0o600, waitMs?: number): void {
  const draft = draftOf(path);
  try {
    writeFileSync(draft.path, data, { mode });
    draft.putInPlace(waitMs);
  } catch (error) {
    draft.discard();
    throw error;
  }
}

/** The same for what comes in pieces. The flag `wx` is for a folder in which others could put a link under the draft's name. */
export async function replaceFileFrom(
  path: string,
  source: Iterable<Uint8Array> | AsyncIterable<Uint8Array | string>,
  { mode = 0o600, flag = "w" }: { mode?: number; flag?: "w" | "wx" } = {},
): Promise<void> {
  const draft = draftOf(path);
  // A stream joins small pieces, where `writeFile` would wait for the disk after each.
  const file = createWriteStream(draft.path, { flags: flag, mode });
  // A pipeline that fails does not wait for this, and Windows cannot remove a file that is open.
  const closed = new Promise<void>((resolve) => file.once("close", resolve));
  try {
    await pipeline(source, file).finally(() => closed);
    draft.putInPlace();
  } catch (error) {
    // A file that `wx` found under the draft's name may be another write's.
    if (codeOf(error) !== "EEXIST") draft.discard();
    throw error;
  }
}

/** Rewrites a file that the user keeps. A link to it stays a link, and its permissions stay. */
export function rewriteUserFile(path: string, text: string): void {
  if (existsSync(path)) replaceFile(realpathSync(path), text, statSync(path).mode & 0o777);
  else replaceFile(path, text);
}

/** Resolves once a file would survive a power cut. */
export async function syncFile(path: string, flags = "r+"): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}

/** The same for a rename in this folder. Windows cannot open a folder, and journals its renames. */
export async function syncFolder(path: string): Promise<void> {
  if (!IS_WINDOWS) await syncFile(path, "r");
}

export async function hashFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return hash.digest("hex");
}
