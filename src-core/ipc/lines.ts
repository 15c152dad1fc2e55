import type { Readable } from "node:stream";
import { MAX_SOCKET_MESSAGE_BYTES } from "../system/limits.ts";

export const CORE_GONE =
  "Purser's core stopped before it answered. Repeat the same call: that is safe, and never pays twice.";

export const TOO_LONG = `A message is over ${MAX_SOCKET_MESSAGE_BYTES / 1024 / 1024} MiB.`;

/** Calls `onLine` for each line. One past the limit is dropped as it arrives, which readline cannot do. */
export function readLines(stream: Readable, onLine: (line: string) => void, onTooLong: () => void): void {
  let parts: Buffer[] = [];
  let size = 0;
  const add = (part: Buffer): void => {
    const fitted = size <= MAX_SOCKET_MESSAGE_BYTES;
    size += part.length;
    if (size <= MAX_SOCKET_MESSAGE_BYTES) parts.push(part);
    else if (fitted) {
      parts = [];
      onTooLong();
    }
  };
  stream.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, start)) {
      add(chunk.subarray(start, end));
      const line = Buffer.concat(parts).toString();
      [parts, size, start] = [[], 0, end + 1];
      if (line.trim() !== "") onLine(line);
    }
    if (start < chunk.length) add(chunk.subarray(start));
  });
}

export function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
