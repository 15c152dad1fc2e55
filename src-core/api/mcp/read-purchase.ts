import { MAX_INLINE_TEXT_BYTES } from "../../system/limits.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import { keptView } from "../views/kept-view.ts";
import { presentHeaders, readPage, readPageToShow } from "./present-body.ts";

/** A client with no session is known again by a key, which it is given after the receipt's id and this mark. */
export const KEY_MARK = "~";

interface PageQuery {
  receiptId: string;
  offset?: number;
  limit?: number;
}

/** One page of an answer. */
export async function readPurchase(api: AgentApi, { receiptId: given, offset = 0, limit }: PageQuery): Promise<object> {
  const [receiptId = ""] = given.split(KEY_MARK);
  const answer = api.readAgain(receiptId);
  if ("error" in answer) return answer;
  const { size } = answer.body;
  const start = Math.min(offset, size);
  const { bytes, text } = await (limit === undefined
    ? readPageToShow(answer, start)
    : readPage(answer, start, Math.min(limit, MAX_INLINE_TEXT_BYTES)));
  const nextOffset = start + bytes.length < size ? start + bytes.length : null;
  const ending = answer.whole
    ? "That is the end of the answer."
    : "That is all that arrived: the answer broke off here, and is not whole.";
  return {
    ...keptView(given, answer),
    ...presentHeaders(answer.headers),
    offset: start,
    nextOffset,
    charged: "no",
    next: nextOffset === null ? ending : `To read on, call again with offset ${nextOffset}.`,
    ...(text === undefined ? { bodyBase64: bytes.toString("base64") } : { body: text }),
  };
}
