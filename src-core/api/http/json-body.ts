import { isUtf8 } from "node:buffer";
import type { Body } from "../../content/body.ts";

/** A body in pieces that can each be encoded alone. `endOf` says how much of some bytes can. */
async function* piecesOf(body: Body, endOf: (bytes: Buffer) => number): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of body.read()) {
    const bytes =
      rest.length > 0 ? Buffer.concat([rest, chunk]) : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const end = endOf(bytes);
    rest = bytes.subarray(end);
    yield bytes.subarray(0, end);
  }
  yield rest;
}

/** In UTF-8 a character of several bytes begins with one from 0xc0 up, and has at most three more. */
function beforeLastCharacter(bytes: Buffer): number {
  const last = bytes.subarray(-3);
  const start = last.findLastIndex((byte) => byte >= 0xc0);
  return start < 0 ? bytes.length : bytes.length - last.length + start;
}

/** Base64 needs no padding for whole groups of three bytes. */
function afterWholeGroups({ length }: Buffer): number {
  return length - (length % 3);
}

async function isText(body: Body): Promise<boolean> {
  for await (const piece of piecesOf(body, beforeLastCharacter)) if (!isUtf8(piece)) return false;
  return true;
}

/** The JSON of `fields` with `body` or `bodyBase64` added, a piece at a time, so that the body is never in memory whole. */
export async function jsonWithBody(fields: object, body: Body): Promise<AsyncIterable<string>> {
  const name = (await isText(body)) ? "body" : "bodyBase64";
  return (async function* () {
    yield `${JSON.stringify(fields).slice(0, -1)},"${name}":"`;
    for await (const piece of piecesOf(body, name === "body" ? beforeLastCharacter : afterWholeGroups))
      yield name === "body" ? JSON.stringify(piece.toString()).slice(1, -1) : piece.toString("base64");
    yield '"}';
  })();
}
