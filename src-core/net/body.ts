import { createHash } from "node:crypto";
import { MAX_INLINE_IMAGE_BYTES, MAX_RESPONSE_BYTES } from "../system/limits.ts";

/** A whole response body. A small one is in memory, and may be in a file too; a large one is only in a file. */
export type Body = { size: number; sha256: string } & (
  | { bytes: Uint8Array; path: string | null }
  | { bytes: null; path: string }
);

export interface FileSink {
  write(chunk: Uint8Array): Promise<void>;
  /** Returns the file's path. */
  finish(): Promise<string>;
  abandon(): Promise<void>;
}

export class TooLargeError extends Error {}

/** Reads a body to its end in flat memory. If it fails, no part of it stays on disk. */
export async function receiveBody(
  source: AsyncIterable<Uint8Array>,
  openFile: () => Promise<FileSink>,
  onChunk: (chunk: Uint8Array) => void | Promise<void>,
  maxBytes = MAX_RESPONSE_BYTES,
): Promise<Body> {
  const hash = createHash("sha256");
  const pending: Uint8Array[] = [];
  let [size, written] = [0, 0];
  let file: FileSink | undefined;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > maxBytes) throw new TooLargeError();
      hash.update(chunk);
      pending.push(chunk);
      await onChunk(chunk);
      if (size - written <= MAX_INLINE_IMAGE_BYTES) continue;
      file ??= await openFile();
      for (const part of pending.splice(0)) await file.write(part);
      written = size;
    }
    const sha256 = hash.digest("hex");
    if (!file) return { size, sha256, bytes: Buffer.concat(pending), path: null };
    await file.write(Buffer.concat(pending));
    return { size, sha256, bytes: null, path: await file.finish() };
  } catch (error) {
    await file?.abandon();
    throw error;
  }
}

/** Null for a body over `maxBytes`, which is not read further. */
export async function readSmallBody(source: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | null> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
