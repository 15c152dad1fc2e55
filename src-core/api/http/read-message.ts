import type { IncomingMessage } from "node:http";
import { NOT_A_MESSAGE, parseRequest, TOO_LONG } from "../../ipc/lines.ts";
import type { Lease } from "../../system/budget.ts";
import { MAX_SOCKET_MESSAGE_BYTES, MEMORY_WAIT_MS, SHORT_MESSAGE_BYTES } from "../../system/limits.ts";
import { type Memory, NO_MEMORY } from "../memory.ts";

type Refused = [status: number, code: string, error: string];

/** A request's JSON, with the room that it takes in the memory budget. A long one is left on the wire until there is room. */
export async function readMessage(
  request: IncomingMessage,
  { requests }: Memory,
  agent: string,
  parse = parseRequest,
): Promise<{ message: unknown; room: Lease | undefined } | Refused> {
  const most = Number(request.headers["content-length"] ?? MAX_SOCKET_MESSAGE_BYTES);
  if (most > MAX_SOCKET_MESSAGE_BYTES) return [413, "too_large", TOO_LONG];
  const chunks: Buffer[] = [];
  let size = 0;
  let room: Lease | undefined;
  try {
    // The request is left open, so that a refusal can still be sent.
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > most) return [413, "too_large", TOO_LONG];
      if (size > SHORT_MESSAGE_BYTES) {
        room ??= await requests.take(agent, most, { patienceMs: MEMORY_WAIT_MS });
        if (!room) return [503, "too_many_calls", NO_MEMORY];
      }
      chunks.push(chunk);
    }
    const message = parse(new TextDecoder().decode(Buffer.concat(chunks.splice(0))));
    if (message === undefined) return [400, "invalid_request", `The body is not JSON. ${NOT_A_MESSAGE}`];
    const read = { message, room };
    room?.release(size);
    room = undefined;
    return read;
  } finally {
    room?.release();
    request.resume();
  }
}
