import { DEFAULT_PAGE_BYTES, MAX_INLINE_TEXT_BYTES } from "../../system/limits.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import { keptView } from "../views/kept-view.ts";
import { presentHeaders, readPage } from "./present-body.ts";

/** One page of a kept answer. */
export async function readPurchase(
  api: AgentApi,
  { receiptId, offset = 0, limit = DEFAULT_PAGE_BYTES }: { receiptId: string; offset?: number; limit?: number },
): Promise<object> {
  const answer = api.readAgain(receiptId);
  if ("error" in answer) return answer;
  const { size } = answer.body;
  const start = Math.min(offset, size);
  const { bytes, text } = await readPage(answer, start, Math.min(limit, MAX_INLINE_TEXT_BYTES));
  const nextOffset = start + bytes.length < size ? start + bytes.length : null;
  const ending = answer.whole
    ? "That is the end of the answer."
    : "That is all that arrived: the answer broke off here, and is not whole.";
  return {
    ...keptView(receiptId, answer),
    ...presentHeaders(answer.headers),
    offset: start,
    nextOffset,
    ...(text === undefined ? { bodyBase64: bytes.toString("base64") } : { body: text }),
    charged: "no",
    next: nextOffset === null ? ending : `To read on, call again with offset ${nextOffset}.`,
  };
}
