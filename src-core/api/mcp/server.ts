import { type CallToolResult, McpServer, type RequestId } from "@modelcontextprotocol/server";
import { UserError } from "../../system/errors.ts";
import { SMALL_RESULT_BYTES } from "../../system/limits.ts";
import type { Log } from "../../system/log.ts";
import { VERSION } from "../../system/version.ts";
import type { AgentApi, AgentCall } from "../agent/agent-api.ts";
import { toLimit } from "../agent/arguments.ts";
import type { MemoryLease } from "../memory.ts";
import { explainError } from "../rpc-server.ts";
import { fetchView, quoteResultView } from "../views/result-view.ts";
import type { Delivery } from "./deliveries.ts";
import { modelView } from "./model-view.ts";
import { bodyText } from "./object-body.ts";
import { presentBody, presentHeaders } from "./present-body.ts";
import { reportProgress } from "./progress.ts";
import { KEY_MARK, readPurchase } from "./read-purchase.ts";
import { shortAnswerView, shortFetchView, shortQuoteView, shortReceiptsView } from "./short-view.ts";
import { INSTRUCTIONS, type RequestArguments, TOOLS } from "./tools.ts";

export interface McpSession {
  api: AgentApi;
  log: Log;
  /** What the client program calls itself, whatever the agent is named. */
  clientName?: string;
  /** For a client with no session: what it has to show in order to read on. */
  readKey?: string;
  /** A client that was set up for payfetch gets payfetch's fields, which only the full results have. */
  fullByDefault?: boolean;
  sending(requestId: RequestId, delivery: Delivery): void;
  /** Undefined once the request is answered or given up. */
  leaseOf(requestId: RequestId): MemoryLease | undefined;
}

/** Refusals are answers. Only a call that was made wrongly is an error. */
const CALLER_ERRORS = ["invalid_request", "intent_conflict"];

/** Codex shows its model only `structuredContent` where a result has it. So an image goes without, and the tool promises none. */
const HIDES_IMAGES = "codex-mcp-client";

const NOT_SAVED = "The disk has no room for a copy of the body. If it was paid for, read it with read_purchase.";

function answer(view: object, isError = false): CallToolResult {
  return {
    content: [{ type: "text", text: JSON.stringify(view) }],
    structuredContent: view as Record<string, unknown>,
    ...(isError && { isError }),
  };
}

function callOf(input: RequestArguments): Omit<AgentCall, "mode" | "signal"> {
  const { url, method, headers, body, bodyBase64, payWith, maxAmountUsd, tokenAddress, chain = "solana" } = input;
  return {
    url,
    method,
    headers,
    body: bodyBase64 === undefined ? bodyText(body, method, headers) : Buffer.from(bodyBase64, "base64"),
    payWith,
    caller: "model",
    limits: { maxMicroUsd: toLimit(maxAmountUsd) },
    screen: tokenAddress ? { tokenAddress, chain } : undefined,
  };
}

function howToReadOn({ api, readKey }: McpSession, receiptId: string, offset: number): string {
  const start = "`bodyPreview` is only the start. For the rest,";
  if ("error" in api.readAgain(receiptId)) return `${start} open \`bodyPath\`.`;
  const id = readKey ? `receiptId "${receiptId}${KEY_MARK}${readKey}"` : "this receiptId";
  return `${start} call read_purchase with ${id} and offset ${offset}, which is free, or open \`bodyPath\`.`;
}

/** One for each connection. */
export function createMcpServer(session: McpSession): McpServer {
  const { api, log, sending, leaseOf, fullByDefault = false } = session;
  const server = new McpServer(
    { name: "purser", title: "Purser", version: VERSION },
    { instructions: INSTRUCTIONS, capabilities: { tools: { listChanged: false } } },
  );
  const guarded = async (work: () => Promise<CallToolResult>): Promise<CallToolResult> => {
    try {
      return await work();
    } catch (error) {
      return { content: [{ type: "text", text: JSON.stringify({ error: explainError(error, log) }) }], isError: true };
    }
  };
  /** A large result is built only when there is room to hold it until its client reads it. */
  const roomForResult = async (requestId: RequestId): Promise<void> => {
    if (!(await leaseOf(requestId)?.roomForResult())) throw new UserError("The call was given up.");
  };

  const hidesImages = session.clientName === HIDES_IMAGES;
  const paidFetch = { ...TOOLS.paid_fetch, ...(hidesImages && { outputSchema: undefined }) };
  server.registerTool("paid_fetch", paidFetch, (input, { mcpReq: { signal, id: requestId, notify, _meta } }) =>
    guarded(async () => {
      const progressToken = _meta?.progressToken;
      const progress =
        progressToken === undefined
          ? undefined
          : reportProgress((count, message) => {
              notify({
                method: "notifications/progress",
                params: { progressToken, progress: count, message },
              }).catch(() => {});
            });
      const { intentId, reason, dryRun, responseMode, full = fullByDefault } = input;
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
      const verdict = full ? modelView(view) : shortFetchView(view);
      if (!response || signal.aborted) {
        handover.lost();
        return answer(verdict, CALLER_ERRORS.includes(receipt.denyCode ?? ""));
      }
      try {
        if (response.body.size > SMALL_RESULT_BYTES) await roomForResult(requestId);
        const { fields, nextOffset, image, isWhole } = await presentBody(response, responseMode, () =>
          api.saveDownload(result, response),
        );
        if (isWhole && !signal.aborted) sending(requestId, handover);
        else handover.lost();
        const more = isWhole ? nextOffset && howToReadOn(session, receipt.id, nextOffset) : NOT_SAVED;
        const answered = answer({
          ...verdict,
          ...(more && { next: `${view.next} ${more}` }),
          ...(full ? presentHeaders(response.headers) : shortAnswerView(view, receipt.method, "body" in fields)),
          ...(nextOffset && { nextOffset }),
          ...fields,
        });
        if (!image) return answered;
        const content = [...answered.content, image];
        return hidesImages ? { content } : { ...answered, content };
      } catch (error) {
        handover.lost();
        throw error;
      }
    }),
  );

  server.registerTool("payment_quote", TOOLS.payment_quote, (input, { mcpReq: { signal } }) =>
    guarded(async () => {
      const result = await api.fetch({ ...callOf(input), mode: "quote", signal });
      const view = quoteResultView(result);
      const { full = fullByDefault } = input;
      return answer(full ? view : shortQuoteView(view), CALLER_ERRORS.includes(result.receipt.denyCode ?? ""));
    }),
  );

  server.registerTool("find_services", TOOLS.find_services, (query, { mcpReq: { signal } }) =>
    guarded(async () => answer(await api.find(query, signal))),
  );

  server.registerTool("read_purchase", TOOLS.read_purchase, (input, { mcpReq: { id: requestId } }) =>
    guarded(() => roomForResult(requestId).then(async () => answer(await readPurchase(api, input)))),
  );

  server.registerTool("request_budget", TOOLS.request_budget, (input, { mcpReq: { signal } }) =>
    guarded(async () => answer(await api.requestBudget({ ...input, signal }))),
  );

  server.registerTool("spend_status", TOOLS.spend_status, () => guarded(async () => answer(await api.status())));

  server.registerTool("list_receipts", TOOLS.list_receipts, (input, { mcpReq: { id: requestId } }) =>
    guarded(async () => {
      const { full = fullByDefault, ...query } = input;
      await roomForResult(requestId);
      const list = await api.receipts(query);
      return answer(full ? list : shortReceiptsView(list, api.agent()));
    }),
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
