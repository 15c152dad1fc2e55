import type { IncomingMessage } from "node:http";
import { NOT_A_MESSAGE, parseRequest, TOO_LONG } from "../../ipc/lines.ts";
import { MAX_SOCKET_MESSAGE_BYTES, MEMORY_WAIT_MS, SHORT_MESSAGE_BYTES } from "../../system/limits.ts";
import type { Lease } from "../../system/semaphore.ts";
import { type Memory, NO_MEMORY } from "../memory.ts";

type Refused = [status: number, code: string, error: string];

/** A request's body, with the room that it takes in the memory budget. A long one is left on the wire until there is room. */
export async function readBody(
  request: IncomingMessage,
  { requests }: Memory,
  agent: string,
  limit: number,
): Promise<{ body: Buffer; room: Lease | undefined } | "too_large" | "no_room"> {
  const most = Number(request.headers["content-length"] ?? limit);
  if (most > limit) return "too_large";
  const chunks: Buffer[] = [];
  let size = 0;
  let room: Lease | undefined;
  try {
    // The request is left open, so that a refusal can still be sent.
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > most) return "too_large";
      if (size > SHORT_MESSAGE_BYTES) {
        room ??= await requests.take(agent, most, { patienceMs: MEMORY_WAIT_MS });
        if (!room) return "no_room";
      }
      chunks.push(chunk);
    }
    const read = { body: Buffer.concat(chunks.splice(0)), room };
    room?.release(size);
    room = undefined;
    return read;
  } finally {
    room?.release();
    request.resume();
  }
}

/** The same for a body of JSON. */
export async function readMessage(
  request: IncomingMessage,
  memory: Memory,
  agent: string,
  parse = parseRequest,
): Promise<{ message: unknown; room: Lease | undefined } | Refused> {
  const read = await readBody(request, memory, agent, MAX_SOCKET_MESSAGE_BYTES);
  if (read === "too_large") return [413, "too_large", TOO_LONG];
  if (read === "no_room") return [503, "too_many_calls", NO_MEMORY];
  const message = parse(new TextDecoder().decode(read.body));
  if (message !== undefined) return { message, room: read.room };
  read.room?.release();
  return [400, "invalid_request", `The body is not JSON. ${NOT_A_MESSAGE}`];
}
