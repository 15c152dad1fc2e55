import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult, RequestId } from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import { UserError } from "../../system/errors.ts";
import { SMALL_RESULT_BYTES } from "../../system/limits.ts";
import type { Log } from "../../system/log.ts";
import { VERSION } from "../../system/version.ts";
import type { AgentApi, AgentCall } from "../agent/agent-api.ts";
import { toLimit } from "../agent/arguments.ts";
import type { Holding } from "../memory.ts";
import { explainError } from "../rpc-server.ts";
import { fetchView, quoteResultView } from "../views/result-view.ts";
import type { Delivery } from "./deliveries.ts";
import { presentBody, presentHeaders } from "./present-body.ts";
import { reportProgress } from "./progress.ts";
import { readPurchase } from "./read-purchase.ts";
import { INSTRUCTIONS, TOOLS } from "./tools.ts";

export interface McpSession {
  api: AgentApi;
  log: Log;
  sending(requestId: RequestId, delivery: Delivery): void;
  /** Undefined once the request is answered or given up. */
  holdingOf(requestId: RequestId): Holding | undefined;
}

/** Refusals are answers. Only a call that was made wrongly is an error. */
const CALLER_ERRORS = ["invalid_request", "intent_conflict"];

const NOT_SAVED = "The disk has no room for a copy of the body. If it was paid for, read it with read_purchase.";

function answer(view: object, isError = false): CallToolResult {
  return {
    content: [{ type: "text", text: JSON.stringify(view) }],
    structuredContent: view as Record<string, unknown>,
    ...(isError && { isError }),
  };
}

function callOf(input: z.infer<typeof TOOLS.payment_quote.inputSchema>): Omit<AgentCall, "mode" | "signal"> {
  const { url, method, headers, body, payWith, maxAmountUsd, tokenAddress, chain = "solana" } = input;
  return {
    url,
    method,
    headers,
    body,
    payWith,
    caller: "model",
    limits: { maxMicroUsd: toLimit(maxAmountUsd) },
    screen: tokenAddress ? { tokenAddress, chain } : undefined,
  };
}

/** One for each connection. */
export function createMcpServer({ api, log, sending, holdingOf }: McpSession): McpServer {
  const server = new McpServer({ name: "purser", title: "Purser", version: VERSION }, { instructions: INSTRUCTIONS });
  const guarded = async (work: () => Promise<CallToolResult>): Promise<CallToolResult> => {
    try {
      return await work();
    } catch (error) {
      return { content: [{ type: "text", text: JSON.stringify({ error: explainError(error, log) }) }], isError: true };
    }
  };
  /** A large result is built only when there is room to hold it until its client reads it. */
  const roomForResult = async (requestId: RequestId): Promise<void> => {
    if (!(await holdingOf(requestId)?.roomForResult())) throw new UserError("The call was given up.");
  };

  server.registerTool("paid_fetch", TOOLS.paid_fetch, (input, { signal, requestId, sendNotification, _meta }) =>
    guarded(async () => {
      const progressToken = _meta?.progressToken;
      const progress =
        progressToken === undefined
          ? undefined
          : reportProgress((count, message) => {
              sendNotification({
                method: "notifications/progress",
                params: { progressToken, progress: count, message },
              }).catch(() => {});
            });
      const { intentId, reason, dryRun, responseMode } = input;
      const result = await api
        .fetch({
          ...callOf(input),
          intentId,
          reason,
          mode: dryRun ? "dry" : "pay",
          signal,
          onProgress: progress?.update,
        })
        .finally(progress?.stop);
      const { response, handover, receipt } = result;
      const view = fetchView(result);
      if (!response || signal.aborted) {
        handover.lost();
        return answer(view, CALLER_ERRORS.includes(receipt.denyCode ?? ""));
      }
      try {
        if (response.body.size > SMALL_RESULT_BYTES) await roomForResult(requestId);
        const { fields, image, isWhole } = await presentBody(response, responseMode === "file", () =>
          api.saveDownload(result, response),
        );
        if (isWhole && !signal.aborted) sending(requestId, handover);
        else handover.lost();
        const next = isWhole ? view.next : `${view.next} ${NOT_SAVED}`;
        const answered = answer({ ...view, ...presentHeaders(response.headers), ...fields, next });
        return image ? { ...answered, content: [...answered.content, image] } : answered;
      } catch (error) {
        handover.lost();
        throw error;
      }
    }),
  );

  server.registerTool("payment_quote", TOOLS.payment_quote, (input, { signal }) =>
    guarded(async () => {
      const result = await api.fetch({ ...callOf(input), mode: "quote", signal });
      return answer(quoteResultView(result), CALLER_ERRORS.includes(result.receipt.denyCode ?? ""));
    }),
  );

  server.registerTool("read_purchase", TOOLS.read_purchase, (input, { requestId }) =>
    guarded(() => roomForResult(requestId).then(async () => answer(await readPurchase(api, input)))),
  );

  server.registerTool("spend_status", TOOLS.spend_status, () => guarded(async () => answer(await api.status())));

  server.registerTool("list_receipts", TOOLS.list_receipts, (query, { requestId }) =>
    guarded(() => roomForResult(requestId).then(async () => answer(await api.receipts(query)))),
  );

  server.registerTool("approve_pending", TOOLS.approve_pending, ({ action = "list", approvalId = null }) =>
    guarded(async () => {
      if (action === "list") return answer({ approvals: api.approvals() });
      const next = "Only the owner can approve or deny, in the Purser tray. Tell them that a payment is waiting there.";
      return answer({ ok: false, error: "approver_not_enabled", action, approvalId, next });
    }),
  );

  return server;
}
