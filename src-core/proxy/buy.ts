import type { ServerResponse } from "node:http";
import type { AgentNotices, BodyNotices, RequestParams } from "../ipc/agent-methods.ts";
import type { Listeners } from "../ipc/rpc.ts";
import type { FetchView } from "../ipc/views.ts";
import type { AgentConnection } from "../library/connection.ts";
import { wasNoInvoice } from "../library/errors.ts";
import { messageOf } from "../system/errors.ts";
import { HandOver } from "./hand-over.ts";
import { CORE_UNAVAILABLE } from "./host-gate.ts";
import type { Reason } from "./refuse.ts";

export interface Buyer {
  connect(listeners?: Listeners<AgentNotices>): Promise<AgentConnection>;
  onApproval(url: string): void;
}

const FOR_ITS_OWN_SITE = ["set-cookie", "alt-svc", "strict-transport-security", "clear-site-data"];

function reasonOf({ denyCode, outcome, next, charged, receiptId, merchantText }: FetchView): Reason {
  return { code: denyCode ?? outcome, message: next, charged, receiptId, merchantText };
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
export async function buy(params: RequestParams, response: ServerResponse, buyer: Buyer): Promise<Reason | undefined> {
  const handOver = new HandOver(response);
  const unavailable = (error: unknown, charged: Reason["charged"]): Reason => ({
    code: CORE_UNAVAILABLE,
    message: `${messageOf(error)} The same request can be repeated without paying twice.`,
    charged,
  });
  // What a 402 says is held back, because it is passed on only if it proves to be no invoice.
  let demand: { head: BodyNotices["head"]; chunks: Buffer[] } | undefined;
  let connection: AgentConnection;
  try {
    connection = await buyer.connect({
      progress: ({ stage }) => stage === "approval" && buyer.onApproval(params.url),
      head(head) {
        if (head.status === 402) demand = { head, chunks: [] };
        else handOver.begin(asAnswerTo(params.url, head));
      },
      chunk(chunk) {
        if (demand) demand.chunks.push(chunk);
        else if (!handOver.write(chunk)) connection.link.socket.pause();
      },
    });
  } catch (error) {
    handOver.release();
    return unavailable(error, "no");
  }

  const { link, call } = connection;
  response.on("drain", () => link.socket.resume());
  try {
    if (handOver.hasLeft) return undefined;
    const fetched = call("fetch", params).catch((error: unknown) => unavailable(error, "maybe"));
    const result = await Promise.race([fetched, handOver.left]);
    if (typeof result === "number") link.send({ jsonrpc: "2.0", method: "given", params: { bytes: result } });
    if (typeof result === "number" || result === null) return undefined;
    if (!response.headersSent) {
      if ("code" in result) return result;
      if (!demand || !wasNoInvoice(result)) return reasonOf(result);
      handOver.begin(asAnswerTo(params.url, demand.head));
      for (const chunk of demand.chunks) handOver.write(chunk);
    }
    if ("code" in result || result.bodyBytes === null) return void handOver.breakOff();
    handOver.end();
    link.socket.resume();
    if ((await handOver.left) !== null) await call("received").catch(() => {});
    return undefined;
  } finally {
    handOver.release();
    // Closing the connection is how the core learns that the caller has gone.
    link.socket.resume().destroySoon();
    await link.closed;
  }
}
