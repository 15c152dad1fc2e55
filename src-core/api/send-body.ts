import type { Unreadable } from "../content/read-again.ts";
import type { KeptAnswer } from "../content/store.ts";
import type { BodyNotices } from "../ipc/agent-methods.ts";
import type { Link } from "../ipc/link.ts";
import type { KeptView } from "../ipc/views.ts";
import type { CallResponse } from "../purchase/call.ts";
import { UserError } from "../system/errors.ts";
import { SECOND } from "../system/limits.ts";
import { notify } from "./rpc-server.ts";
import { keptView } from "./views/kept-view.ts";

/** What has been sent of a response. */
export interface Sent {
  head?: BodyNotices["head"];
  bytes: number;
}

/** A program reads no note, so headers say what the response is. */
export function headOf(
  { url, status, headers, body, ageMs }: CallResponse,
  receiptId: string,
  isWhole: boolean,
): BodyNotices["head"] {
  const replayed = ageMs !== null && { "purser-replayed": "true", age: String(Math.floor(ageMs / SECOND)) };
  // Only Purser says what was charged. A 402 was not paid for, and may be the refusal of a Purser further on.
  const merchants = Object.entries(headers).filter(([name]) => status === 402 || !name.startsWith("purser-"));
  return {
    url,
    status,
    headers: { ...Object.fromEntries(merchants), ...replayed, "purser-receipt": receiptId },
    ...(isWhole && { size: body.size }),
  };
}

/** Sends a response as a `head` notice and `chunk` notices, as fast as the other side reads. */
export async function sendBody(
  link: Link,
  response: CallResponse,
  receiptId: string,
  isWhole: boolean,
  sent: Sent = { bytes: 0 },
): Promise<void> {
  sent.head = headOf(response, receiptId, isWhole);
  // Bytes that are already here leave in one write with the head.
  link.socket.cork();
  process.nextTick(() => link.socket.uncork());
  notify<BodyNotices>(link)("head", sent.head);
  for await (const chunk of response.body.read()) {
    if (link.socket.destroyed) return;
    sent.bytes += chunk.length;
    if (!link.sendBytes("chunk", chunk)) await link.drained();
  }
}

/** Sends a kept answer, or throws why it cannot be read. */
export async function sendKept(link: Link, receiptId: string, answer: KeptAnswer | Unreadable): Promise<KeptView> {
  if ("error" in answer) throw new UserError(answer.next);
  const view = keptView(receiptId, answer);
  await sendBody(link, { ...answer, ageMs: view.ageSeconds * SECOND }, receiptId, answer.whole);
  return view;
}
