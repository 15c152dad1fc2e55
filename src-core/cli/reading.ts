import type { AgentMethods, AgentNotices } from "../ipc/agent-methods.ts";
import { connectIfRunning } from "../ipc/connect.ts";
import { clientSettingsOf } from "../ipc/environment.ts";
import type { CliMethods } from "../ipc/owner-methods.ts";
import { type Caller, type Listeners, rpcCaller } from "../ipc/rpc.ts";
import type { ServiceQuery, ServicesView } from "../ipc/services.ts";
import type { StatusView } from "../ipc/views.ts";
import { openAgent } from "../library/connection.ts";
import { paths } from "./core-link.ts";

export interface Reading {
  call: Caller<Pick<AgentMethods, "receipts" | "exportPage" | "follow">>;
  status(readBalances?: boolean): Promise<StatusView>;
  find(query: ServiceQuery): Promise<ServicesView>;
  closed: Promise<void>;
}

/** Reads as the owner, who sees everything. A user who can reach only the agents' socket reads as an agent. */
export async function withReading<T>(
  work: (reading: Reading) => Promise<T>,
  listeners: Listeners<Pick<AgentNotices, "event">> = {},
): Promise<T> {
  // This comes first because it starts a core, and finds one in a container that has no `private/`.
  const agent = await openAgent({}, "cli", listeners);
  const owner = await connectIfRunning(paths(), { channel: "cli" }).catch(() => undefined);
  const asOwner = owner && rpcCaller<CliMethods, AgentNotices>(owner.link, listeners);
  const { testOnly, mandate, payfetchDir, agent: name = "cli" } = clientSettingsOf(process.env);
  try {
    return await work({
      call: (asOwner ?? agent.call) as Reading["call"],
      status: (readBalances) =>
        asOwner ? asOwner("status", { testOnly, mandate, payfetchDir, readBalances }) : agent.call("status"),
      find: (query) =>
        asOwner ? asOwner("find", { query, testOnly, mandate, payfetchDir, agent: name }) : agent.call("find", query),
      closed: (owner ?? agent).link.closed,
    });
  } finally {
    agent.link.socket.destroy();
    owner?.link.socket.destroy();
  }
}
