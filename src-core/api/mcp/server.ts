import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { CallToolResult, RequestId } from "@modelcontextprotocol/sdk/types.js";
import type * as z from "zod";
import type { Log } from "../../system/log.ts";
import { VERSION } from "../../system/version.ts";
import type { AgentApi, AgentCall } from "../agent/agent-api.ts";
import { toLimit } from "../agent/arguments.ts";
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
export function createMcpServer({ api, log, sending }: McpSession): McpServer {
  const server = new McpServer({ name: "purser", title: "Purser", version: VERSION }, { instructions: INSTRUCTIONS });
  const guarded = async (work: () => Promise<CallToolResult>): Promise<CallToolResult> => {
    try {
      return await work();
    } catch (error) {
      return { content: [{ type: "text", text: JSON.stringify({ error: explainError(error, log) }) }], isError: true };
    }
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
        const { fields, image, isWhole } = await presentBody(response, responseMode === "file", () =>
          api.saveDownload(receipt.id, response.headers["content-type"], response.body),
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

  server.registerTool("read_purchase", TOOLS.read_purchase, (input) =>
    guarded(async () => answer(await readPurchase(api, input))),
  );

  server.registerTool("request_budget", TOOLS.request_budget, (input, { signal }) =>
    guarded(async () => answer(await api.requestBudget({ ...input, signal }))),
  );

  server.registerTool("spend_status", TOOLS.spend_status, () => guarded(async () => answer(await api.status())));

  server.registerTool("list_receipts", TOOLS.list_receipts, (query) =>
    guarded(async () => answer(await api.receipts(query))),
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
