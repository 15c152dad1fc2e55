import type { ServerResponse } from "node:http";
import { FOR_ITS_OWN_SITE, Outgoing } from "../api/program/outgoing.ts";
import type { Reason } from "../api/program/refuse.ts";
import type { AgentNotices, BodyNotices, FetchParams } from "../ipc/agent-methods.ts";
import type { Listeners } from "../ipc/rpc.ts";
import type { AgentConnection } from "../library/connection.ts";
import { SocketRecipient } from "../library/socket-recipient.ts";
import { messageOf } from "../system/errors.ts";
import { CORE_UNAVAILABLE } from "./host-gate.ts";

export interface Buyer {
  connect(listeners?: Listeners<AgentNotices>): Promise<AgentConnection>;
  onApproval(url: string): void;
}

function unavailable(error: unknown, charged: Reason["charged"]): Reason {
  const message = `${messageOf(error)} The same request can be repeated without paying twice.`;
  return { code: CORE_UNAVAILABLE, message, charged };
}

/** The core follows redirects, which the program does not see. It would keep another site's cookies and orders as the merchant's. */
function asAnswerTo(url: string, head: BodyNotices["head"]): BodyNotices["head"] {
  if (URL.parse(head.url)?.origin === new URL(url).origin) return head;
  const headers = Object.entries(head.headers).filter(([name]) => !FOR_ITS_OWN_SITE.includes(name));
  return { ...head, headers: Object.fromEntries(headers) };
}

/**
 * Has the core make a request again, and pay for it. The core fetches its own invoice, and is told nothing of the one that
 * the proxy saw. Resolves once the core knows what the program got, or with the reason why it gets nothing.
 */
export async function buy(params: FetchParams, response: ServerResponse, buyer: Buyer): Promise<Reason | undefined> {
  const recipient = new SocketRecipient();
  const outgoing = new Outgoing(response, recipient);
  let connection: AgentConnection;
  try {
    connection = await buyer.connect({
      progress: ({ stage }) => stage === "approval" && buyer.onApproval(params.url),
      head: (head) => outgoing.begin(asAnswerTo(params.url, head)),
      chunk: (chunk) => outgoing.write(chunk) || connection.link.socket.pause(),
    });
  } catch (error) {
    return unavailable(error, "no");
  }

  response.on("drain", () => connection.link.socket.resume());
  const result = await recipient.fetch(connection, params).catch((error: unknown) => unavailable(error, "maybe"));
  return result && outgoing.conclude(result);
}
