import { createReadStream } from "node:fs";
import * as z from "zod";
import type { AgentMethods, AgentNotices } from "../../ipc/agent-methods.ts";
import type { Link } from "../../ipc/link.ts";
import { findNetwork } from "../../money/catalog.ts";
import type { CallResult, Handover } from "../../purchase/call.ts";
import { UserError } from "../../system/errors.ts";
import { MAX_SOCKET_MESSAGE_BYTES, STALLED_READER_MS } from "../../system/limits.ts";
import type { Log } from "../../system/log.ts";
import { notify, serveRpc } from "../rpc-server.ts";
import { fetchView, quoteResultView } from "../views/result-view.ts";
import type { AgentApi, AgentCall } from "./agent-api.ts";
import { purchaseArguments, receiptQuery, requestArguments, toLimit } from "./arguments.ts";

const requestParams = z.strictObject({
  ...requestArguments,
  bodyBase64: z.string().optional(),
  dailyBudgetUsd: z.number().nonnegative().optional(),
  network: z.string().refine(findNetwork, "Not a network that Purser knows").optional(),
  secureOnly: z.boolean().optional(),
});
const fetchParams = requestParams.extend(purchaseArguments);

function callOf(params: z.infer<typeof requestParams>): Omit<AgentCall, "mode" | "signal"> {
  const { url, method, headers, payWith, bodyBase64, maxAmountUsd, dailyBudgetUsd, network, secureOnly } = params;
  const onlyNetwork = network === undefined ? undefined : findNetwork(network)?.id;
  const limits = {
    maxMicroUsd: toLimit(maxAmountUsd),
    agentDailyMicroUsd: toLimit(dailyBudgetUsd) ?? undefined,
    onlyNetwork,
    secureOnly,
  };
  return {
    url,
    method,
    headers,
    payWith,
    body: bodyBase64 === undefined ? undefined : Buffer.from(bodyBase64, "base64"),
    limits,
  };
}

/** The agent socket for the library and the command line. */
export function serveAgentRpc(link: Link, api: AgentApi, log: Log): void {
  const tell = notify<AgentNotices>(link);
  const gone = new AbortController();
  let fetching = false;
  let handover: Handover | undefined;
  let unfollow: (() => void) | undefined;
  void link.closed.then(() => {
    gone.abort();
    handover?.lost();
    unfollow?.();
  });

  const sink = (chunk: Uint8Array): Promise<void> | undefined => {
    if (gone.signal.aborted) return undefined;
    return tell("chunk", { base64: Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString("base64") })
      ? undefined
      : link.drained();
  };

  async function sendBody(result: CallResult): Promise<void> {
    if (!result.response) return;
    const { url, status, headers, body } = result.response;
    tell("head", { url, status, headers, result: fetchView(result) });
    for await (const chunk of body.bytes ? [body.bytes] : createReadStream(body.path)) {
      if (gone.signal.aborted) return;
      await sink(chunk as Uint8Array);
    }
  }

  const methods: AgentMethods = {
    async fetch(input) {
      const { intentId, reason, dryRun, ...params } = fetchParams.parse(input);
      // Body notices name no call, and closing is how a call is cancelled.
      if (fetching) throw new UserError("One connection carries one fetch.");
      fetching = true;
      let streamed = false;
      const result = await api.fetch({
        ...callOf(params),
        intentId,
        reason,
        mode: dryRun ? "dry" : "pay",
        signal: gone.signal,
        patient: true,
        onProgress: ({ stage }) => stage !== "download" && tell("progress", { stage }),
        stream(head) {
          streamed = true;
          tell("head", head);
          return (chunk) => {
            const drained = sink(chunk);
            // A merchant will not wait for ever. With the reader gone, the download goes on to disk.
            const timer = drained && setTimeout(() => link.socket.destroy(), STALLED_READER_MS);
            return drained?.finally(() => clearTimeout(timer));
          };
        },
      });
      handover = result.handover;
      if (gone.signal.aborted) handover.lost();
      else if (!streamed) await sendBody(result);
      return fetchView(result);
    },
    // The caller goes on when this is answered, so a crash after that must not forget it.
    async received() {
      const committed = handover?.received(false);
      handover = undefined;
      await committed;
    },
    quote: async (input) =>
      quoteResultView(
        await api.fetch({ ...callOf(requestParams.parse(input)), mode: "quote", signal: gone.signal, patient: true }),
      ),
    status: () => api.status(),
    receipts: (query) => api.receipts(receiptQuery.parse(query)),
    approvals: () => api.approvals(),
    pause: () => api.pause(),
    follow() {
      unfollow ??= api.follow((event) => {
        // A follower that has stopped reading must not fill the core's memory.
        if (link.socket.writableLength > MAX_SOCKET_MESSAGE_BYTES) link.socket.destroy();
        else tell("event", event);
      });
    },
  };
  serveRpc(link, methods, log);
}
