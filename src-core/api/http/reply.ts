import type { ServerResponse } from "node:http";
import { finished } from "node:stream/promises";

/** Resolves with whether the last byte was written before the client went away. */
export function wasWritten(response: ServerResponse): Promise<boolean> {
  return finished(response).then(
    () => true,
    () => false,
  );
}

export function reply(response: ServerResponse, status: number, body: object): Promise<boolean> {
  if (response.destroyed) return Promise.resolve(false);
  response.writeHead(status, {
    "content-type": "application/json; charset=utf-8",
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
  });
  response.end(JSON.stringify(body));
  return wasWritten(response);
}
