import type { AgentMethods } from "../../ipc/agent-methods.ts";
import type { Link } from "../../ipc/link.ts";
import { SHORT_MESSAGE_BYTES } from "../../system/limits.ts";
import type { AgentApi } from "./agent-api.ts";
import { exportQuery, receiptQuery } from "./arguments.ts";

/** Reading the records, which is the same on both sockets. How much is shown is up to `api`. */
export function readingMethods(link: Link, api: AgentApi): Pick<AgentMethods, "receipts" | "exportPage" | "follow"> {
  let unfollow: (() => void) | undefined;
  void link.closed.then(() => unfollow?.());
  return {
    receipts: (query) => api.receipts(receiptQuery.parse(query)),
    exportPage: (query) => api.exportPage(exportQuery.parse(query)),
    follow() {
      unfollow ??= api.follow((event) => {
        const line = JSON.stringify({ jsonrpc: "2.0", method: "event", params: event });
        // Followers that are behind share a part of the budget, and one that finds it used up is cut off.
        const isBehind = link.socket.writableLength > SHORT_MESSAGE_BYTES;
        const lease = isBehind ? api.memory.results.tryTake("", line.length) : undefined;
        if (isBehind && !lease) link.socket.destroy();
        else link.sendLine(line, () => lease?.release());
      });
    },
  };
}
