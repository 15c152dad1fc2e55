import { expect, test } from "vitest";
import { noticingMcpInvoices } from "../../src-core/carriers/mcp/notice-invoice.ts";

test.for([{ id: 1, method: "elicitation/create" }, { method: "notifications/progress" }])(
  "a plain request hears an MCP server's $method before its result",
  async (message) => {
    const event = Buffer.from(`data: ${JSON.stringify(message)}\n\n`);
    const body = (async function* () {
      yield event;
      throw new Error("The server waits for its client.");
    })();
    const head = { headers: { "content-type": "text/event-stream" } };
    const send = async () => ({ kind: "answer", head, body, explain: () => ({ kind: "failure" }) });
    const answer = await noticingMcpInvoices({ send }).send({ method: "POST", body: Buffer.from('{"jsonrpc":"2.0"}') });
    expect((await answer.body?.next())?.value).toEqual(event);
  },
);
