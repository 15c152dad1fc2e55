import { hash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import mime from "mime/lite";
import type { Body, FileSink } from "../net/body.ts";
import { replaceFile } from "../system/files.ts";
import { MAX_INLINE_IMAGE_BYTES } from "../system/limits.ts";

/** Where bodies are kept: downloads, and paid content that nobody has collected. */
export interface Downloads {
  open(receiptId: string, contentType: string | undefined): Promise<FileSink>;
  /** Returns the file's path. */
  save(receiptId: string, contentType: string | undefined, bytes: Uint8Array): string;
  /** Undefined if the file is gone, or is not what was saved. */
  load(path: string, size: number, sha256: string): Body | undefined;
  remove(path: string): void;
}

/** A merchant chooses the type, so only types that a double click cannot run get their extension. */
const PASSIVE_EXTENSIONS = /^(json|txt|csv|md|xml|pdf|png|jpe?g|gif|webp|mp3|mpga|wav|mp4|webm|zip|gz)$/;

export function createDownloads(folder: string, mode: number): Downloads {
  for (const name of readdirSync(folder)) if (name.endsWith(".part")) rmSync(join(folder, name), { force: true });

  const pathOf = (receiptId: string, contentType: string | undefined): string => {
    const extension = mime.getExtension(contentType ?? "") ?? "";
    return join(folder, PASSIVE_EXTENSIONS.test(extension) ? `${receiptId}.${extension}` : receiptId);
  };

  return {
    async open(receiptId, contentType) {
      const path = pathOf(receiptId, contentType);
      const partial = `${path}.part`;
      const file = await open(partial, "wx", mode);
      return {
        write: (chunk) => file.appendFile(chunk),
        async finish() {
          await file.datasync();
          await file.close();
          await rename(partial, path);
          return path;
        },
        async abandon() {
          await file.close();
          await rm(partial, { force: true });
        },
      };
    },
    save(receiptId, contentType, bytes) {
      const path = pathOf(receiptId, contentType);
      replaceFile(path, bytes, mode);
      return path;
    },
    load(path, size, sha256) {
      if (statSync(path, { throwIfNoEntry: false })?.size !== size) return undefined;
      // A large file was synced before it got its name. A small one was not, so a power cut may have left it wrong.
      if (size > MAX_INLINE_IMAGE_BYTES) return { size, sha256, path, bytes: null };
      const bytes = readFileSync(path);
      return hash("sha256", bytes) === sha256 ? { size, sha256, path, bytes } : undefined;
    },
    remove: (path) => rmSync(path, { force: true }),
  };
}
