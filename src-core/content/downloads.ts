import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import mime from "mime/lite";
import { newId } from "../payment/new-id.ts";
import type { Body } from "./body.ts";

/** Copies a body to where agents can read it, and resolves with its path: undefined if the disk will not take it. */
export type SaveDownload = (
  receiptId: string,
  contentType: string | undefined,
  body: Body,
) => Promise<string | undefined>;

/** A merchant chooses the type, so only types that a double click cannot run get their extension. */
export const PASSIVE_EXTENSIONS = /^(json|txt|csv|md|xml|pdf|png|jpe?g|gif|webp|mp3|mpga|wav|mp4|webm|zip|gz)$/;

/** A download is the caller's own copy. Deleting one, or the whole folder, loses nothing that Purser keeps. */
export function createDownloads(folder: string, isShared: boolean): SaveDownload {
  for (const name of readdirSync(folder)) if (name.endsWith(".part")) rmSync(join(folder, name), { force: true });

  return async (receiptId, contentType, body) => {
    const extension = mime.getExtension(contentType ?? "") ?? "";
    const path = join(folder, PASSIVE_EXTENSIONS.test(extension) ? `${receiptId}.${extension}` : receiptId);
    const partial = join(folder, `${newId()}.part`);
    try {
      mkdirSync(folder, { recursive: true, mode: isShared ? 0o2750 : 0o700 });
      await writeFile(partial, body.read(), { flag: "wx", mode: isShared ? 0o640 : 0o600 });
      await rename(partial, path);
      return path;
    } catch {
      await rm(partial, { force: true }).catch(() => {});
      return undefined;
    }
  };
}
