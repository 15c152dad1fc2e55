import type { McpRoute } from "../../carriers/mcp/exchange.ts";
import type { Link } from "../../ipc/link.ts";
import { type Clock, waitAtMost } from "../../system/clock.ts";
import { LARGE_MCP_REPLIES, MAX_UNREAD_BYTES, MEMORY_WAIT_MS } from "../../system/limits.ts";
import { Semaphore } from "../../system/semaphore.ts";

/** An answer may have been paid for, so if a queue stands still it goes on without its turn. */
const PATIENCE = { patienceMs: MEMORY_WAIT_MS };

/**
 * Long answers are read from a server no faster than their client reads them. They wait for that in a queue of the
 * client's own, so that a slow client takes none of the turns that all clients share.
 */
export function replyTurns(link: Link, shared: Semaphore, clock: Clock): McpRoute["takeTurn"] {
  const own = new Semaphore(LARGE_MCP_REPLIES, clock);
  return async () => {
    const ownTurn = await own.take("", 1, PATIENCE);
    if (link.socket.writableLength > MAX_UNREAD_BYTES) await waitAtMost(clock, MEMORY_WAIT_MS, link.drained());
    const sharedTurn = await shared.take("", 1, PATIENCE);
    return () => {
      sharedTurn?.release();
      ownTurn?.release();
    };
  };
}
