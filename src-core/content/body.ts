import { createReadStream } from "node:fs";
import type { HeaderMap } from "../invoice/decode.ts";

/** The bytes of an answer, wherever they are. They can be read any number of times. */
export interface Body {
  readonly size: number;
  read(start?: number): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface AnswerHead {
  url: string;
  status: number;
  headers: HeaderMap;
}

export function bodyInMemory(bytes: Uint8Array): Body {
  return { size: bytes.length, read: (start = 0) => (start < bytes.length ? [bytes.subarray(start)] : []) };
}

export function bodyInFile(path: string, size: number): Body {
  return { size, read: (start = 0) => createReadStream(path, { start }) };
}

export async function readBytes(body: Body, start = 0, length = body.size): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body.read(start)) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= length) break;
  }
  return Buffer.concat(chunks, Math.min(size, length));
}
