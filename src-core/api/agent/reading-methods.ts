import type { AgentMethods, AgentNotices } from "../../ipc/agent-methods.ts";
import type { Link } from "../../ipc/link.ts";
import { MAX_SOCKET_MESSAGE_BYTES } from "../../system/limits.ts";
import { notify } from "../rpc-server.ts";
import type { AgentApi } from "./agent-api.ts";
import { receiptQuery } from "./arguments.ts";

/** Reading the records, which is the same on both sockets. How much is shown is up to `api`. */
export function readingMethods(link: Link, api: AgentApi): Pick<AgentMethods, "receipts" | "follow"> {
  let unfollow: (() => void) | undefined;
  void link.closed.then(() => unfollow?.());
  return {
    receipts: (query) => api.receipts(receiptQuery.parse(query)),
    follow() {
      unfollow ??= api.follow((event) => {
        // A follower that has stopped reading must not fill the core's memory.
        if (link.socket.writableLength > MAX_SOCKET_MESSAGE_BYTES) link.socket.destroy();
        else notify<AgentNotices>(link)("event", event);
      });
    },
  };
}
