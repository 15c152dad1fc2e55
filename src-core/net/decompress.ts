import { pipeline, type Readable, type Transform } from "node:stream";
import zlib from "node:zlib";
import type { HeaderMap } from "../invoice/decode.ts";

/** Not deflate: servers disagree on what it means, and content that cannot be decoded would be paid for and lost. */
export const ACCEPT_ENCODING = "gzip, br";

const MAX_ENCODINGS = 3;

const DECODERS = new Map<string, () => Transform>([
  ["gzip", zlib.createUnzip],
  ["x-gzip", zlib.createUnzip],
  ["deflate", zlib.createUnzip],
  ["br", zlib.createBrotliDecompress],
]);

/** A body in an encoding that was not asked for is passed on as it came, with its Content-Encoding. */
export function decompress(headers: HeaderMap, body: Readable): { headers: HeaderMap; body: Readable } {
  const { "content-encoding": encoding, "content-length": _, ...decodedHeaders } = headers;
  if (encoding === undefined) return { headers, body };
  const names = encoding
    .toLowerCase()
    .split(",")
    .map((name) => name.trim())
    .filter((name) => name !== "" && name !== "identity");
  const decoders = names.flatMap((name) => DECODERS.get(name) ?? []).reverse();
  if (decoders.length < names.length || names.length > MAX_ENCODINGS) return { headers, body };
  // Errors reach the reader through the last stream.
  return {
    headers: decodedHeaders,
    body: decoders.reduce((source, create) => pipeline(source, create(), () => {}), body),
  };
}
