import { parseExact } from "../../carriers/mcp/parse-exact.ts";
import { readBytes } from "../../content/body.ts";
import { asObject } from "../../invoice/decode.ts";
import { findMcpInvoice, type McpReply } from "../../invoice/mcp-dialects.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { askedIn } from "../../ipc/lines.ts";
import type { Result } from "../../purchase/call.ts";
import { fetchView } from "../views/result-view.ts";
import { shortFetchView } from "./short-view.ts";

/** Where a client finds what was paid. A server's own value there is dropped. */
const PAYMENT_KEY = "purser/payment";

/** A result as the client's revision of MCP writes it, whichever client it was bought for. */
function inRevision(request: JsonObject, result: JsonObject): JsonObject {
  return askedIn(request).revision === undefined ? result : { resultType: "complete", ...result };
}

/** Purser's own answer. A model reads a tool's result, where a protocol error may be shown only to the user. */
export function refusalReply(request: JsonObject, message: string, view: object): McpReply {
  if (request.method !== "tools/call") return { error: { code: -32000, message, data: view } };
  return { result: inRevision(request, { content: [{ type: "text", text: JSON.stringify(view) }], isError: true }) };
}

/** The server's answer as it gave it, with a note where the model has to know more. Otherwise Purser's own. */
export async function replyFor(request: JsonObject, purchase: Result): Promise<McpReply> {
  const { headers: _, ...view } = fetchView(purchase);
  const reply = purchase.response && (parseExact(String(await readBytes(purchase.response.body))) as McpReply);
  if (!reply || findMcpInvoice(reply)) return refusalReply(request, view.next, shortFetchView(view));

  const { outcome, receiptId, charged, payment, replayed, ageSeconds, next } = view;
  const paid = payment && { outcome, receiptId, charged, amountUsd: payment.amountUsd, replayed, ageSeconds };
  if (reply.error)
    return {
      error: paid
        ? { ...reply.error, data: { ...asObject(reply.error.data), [PAYMENT_KEY]: { ...paid, next } } }
        : reply.error,
    };
  const { _meta, ...result } = reply.result ?? {};
  const meta = (paid || _meta) && { _meta: { ...asObject(_meta), [PAYMENT_KEY]: paid ?? undefined } };
  const needsNote = paid && (replayed || outcome !== "paid_delivered") && Array.isArray(result.content);
  const note = { type: "text", text: JSON.stringify({ purser: { ...paid, next } }) };
  const content = needsNote && { content: [...(result.content as unknown[]), note] };
  return { result: inRevision(request, { ...result, ...content, ...(meta as object) }) };
}
