import { createParser } from "eventsource-parser";
import { parseObject } from "../../invoice/decode.ts";
import { findMcpInvoice, type McpReply } from "../../invoice/mcp-dialects.ts";
import type { PaidRequest } from "../../payment/request.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { MAX_INVOICE_BYTES } from "../../system/limits.ts";
import type { Answer, Broken, HttpCarrier } from "../carrier.ts";
import { isEventStream } from "./read-messages.ts";

const MCP_INVOICE: Refusal = {
  code: "mcp_invoice",
  message:
    "This is a paid MCP server, and it answered with an invoice, which a plain request cannot pay. Ask the owner to add the server to your client with `purser connect CLIENT --server URL`, and then call its tool.",
};

function mayBeMcp({ method, body }: PaidRequest): boolean {
  return method === "POST" && !!body && Buffer.from(body.buffer, body.byteOffset, body.length).includes('"jsonrpc"');
}

/** Reads as far as the JSON-RPC response, or as far as an invoice could reach, and puts back what it read. */
async function peek(answer: Answer): Promise<Answer | Broken> {
  const chunks = answer.body[Symbol.asyncIterator]();
  const [start, decoder]: [Uint8Array[], TextDecoder] = [[], new TextDecoder()];
  const isStream = isEventStream(answer);
  let reply: McpReply | undefined;
  const events = createParser({
    onEvent({ data }) {
      const message = parseObject(Buffer.from(data));
      if (message?.method === undefined) reply ??= message;
      // The tool is at work, and its caller may have to answer before it can go on.
      else if (message.id !== undefined || message.method === "notifications/progress") reply ??= {};
    },
  });
  // An invoice may stand in a result twice.
  for (let size = 0; !reply && size <= 3 * MAX_INVOICE_BYTES; ) {
    const { done, value } = await chunks.next();
    if (done) {
      if (!isStream) reply = parseObject(Buffer.concat(start));
      break;
    }
    start.push(value);
    size += value.length;
    if (isStream) events.feed(decoder.decode(value, { stream: true }));
  }
  if (reply && findMcpInvoice(reply)) return { ...answer.explain(undefined), refusal: MCP_INVOICE, fault: null };
  const body = (async function* () {
    yield* start;
    yield* { [Symbol.asyncIterator]: () => chunks };
  })();
  return { ...answer, body };
}

/** An MCP server's invoice comes with HTTP 200, and would otherwise be taken for a free answer. */
export function noticingMcpInvoices(http: HttpCarrier): HttpCarrier {
  return {
    ...http,
    async send(request, options) {
      const answer = await http.send(request, options);
      return answer.kind === "answer" && !answer.isError && mayBeMcp(request)
        ? peek(answer).catch(answer.explain)
        : answer;
    },
  };
}
