import type { ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { drained } from "../../ipc/lines.ts";

/** Resolves with whether the last byte was written before the client went away. */
export function wasWritten(response: ServerResponse): Promise<boolean> {
  return finished(response).then(
    () => true,
    () => false,
  );
}

/** `body` is a value, or the pieces of its JSON, which are made as fast as the client reads them. */
export async function reply(
  response: ServerResponse,
  status: number,
  body: object | AsyncIterable<string>,
): Promise<boolean> {
  if (response.destroyed) return false;
  response.writeHead(status, {
    "content-type": "application/json; charset=utf-8",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  // Asked first: a response that is ended after its client has gone looks finished.
  const written = wasWritten(response);
  if (Symbol.asyncIterator in body) {
    for await (const piece of body) {
      if (!response.destroyed && !response.write(piece)) await drained(response);
      if (response.destroyed) return false;
    }
    response.end();
  } else response.end(JSON.stringify(body));
  return written;
}
