import { EventEmitter, on } from "node:events";
import type { RequestParams } from "../ipc/agent-methods.ts";
import { CORE_GONE } from "../ipc/lines.ts";
import type { ServiceQuery, ServicesView } from "../ipc/services.ts";
import type { AuditEvent, QuoteResultView, ReceiptQuery, ReceiptsView, StatusView } from "../ipc/views.ts";
import { UserError } from "../system/errors.ts";
import { openAgent, withAgent } from "./connection.ts";
import { Incoming } from "./incoming.ts";
import type { ConnectionOptions } from "./options.ts";

export interface QuoteRequest extends Pick<RequestParams, "method" | "headers" | "payWith" | "maxAmountUsd" | "user"> {
  body?: string | Uint8Array;
}

export interface PurserClient {
  /** The price, and the verdict that paying would get. It never pays. */
  quote(url: string, request?: QuoteRequest): Promise<QuoteResultView>;
  /** The kept answer of a purchase, free. A paid Response names its receipt in the header `Purser-Receipt`. */
  content(receiptId: string): Promise<Response>;
  /** Paid services that match some words. The words stay on this machine. */
  find(query: string, options?: Omit<ServiceQuery, "query">): Promise<ServicesView>;
  status(): Promise<StatusView>;
  receipts(query?: ReceiptQuery): Promise<ReceiptsView>;
  /** Each record as the ledger writes it, from when this resolves. It ends with `break` or the signal, and throws if the core stops. */
  events(options?: { signal?: AbortSignal }): Promise<AsyncIterable<AuditEvent>>;
}

export function createClient(options: ConnectionOptions = {}): PurserClient {
  const agent = "library";
  return {
    quote: (url, { body, ...request } = {}) =>
      withAgent(options, agent, (call) =>
        call("quote", {
          ...request,
          url,
          bodyBase64: body === undefined ? undefined : Buffer.from(body).toString("base64"),
        }),
      ),
    async content(receiptId) {
      const incoming: Incoming = new Incoming(() => incoming.link?.socket.destroy());
      const { link, call } = await openAgent(options, agent, incoming.listeners);
      incoming.link = link;
      call("content", { receiptId }).then(
        ({ complete, bodyBytes }) =>
          complete
            ? incoming.succeed()
            : incoming.failAtEnd(new UserError(`This answer broke off after ${bodyBytes} bytes, and is not whole.`)),
        (error: unknown) => incoming.fail(error),
      );
      return incoming.response;
    },
    find: (query, narrowing) => withAgent(options, agent, (call) => call("find", { ...narrowing, query })),
    status: () => withAgent(options, agent, (call) => call("status")),
    receipts: (query = {}) => withAgent(options, agent, (call) => call("receipts", query)),
    async events({ signal } = {}) {
      const core = new EventEmitter();
      const arrived = on(core, "event", { close: ["close"] });
      const { link, call } = await openAgent(options, agent, { event: (event) => core.emit("event", event) });
      const stop = (): void => void link.socket.destroy();
      signal?.addEventListener("abort", stop, { once: true });
      void link.closed.then(() => core.emit("close"));
      await call("follow");
      if (signal?.aborted) stop();
      return (async function* () {
        try {
          for await (const [event] of arrived) if (!signal?.aborted) yield event;
          if (!signal?.aborted) throw new UserError(CORE_GONE);
        } finally {
          stop();
        }
      })();
    },
  };
}
