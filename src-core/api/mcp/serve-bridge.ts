import { createMcpCarrier, requestOf } from "../../carriers/mcp/carrier.ts";
import { digitsOr, parseExact } from "../../carriers/mcp/parse-exact.ts";
import { Upstream } from "../../carriers/mcp/upstream.ts";
import { asObject } from "../../invoice/decode.ts";
import type { McpReply } from "../../invoice/mcp-dialects.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { PAYABLE_METHODS } from "../../ipc/agent-methods.ts";
import type { RemoteServer } from "../../ipc/hello.ts";
import { parseRequest } from "../../ipc/lines.ts";
import type { Link } from "../../ipc/link.ts";
import type { Refusal } from "../../policy/refusal.ts";
import { collectIfGrown } from "../../system/collect-garbage.ts";
import { MAX_OPEN_REQUESTS, MAX_UNREAD_BYTES, SMALL_RESULT_BYTES } from "../../system/limits.ts";
import type { AgentApi } from "../agent/agent-api.ts";
import type { Core } from "../core.ts";
import { explainError } from "../rpc-server.ts";
import { BridgePause } from "./bridge-pause.ts";
import { refusalReply, replyFor } from "./bridge-reply.ts";
import { ClientLink } from "./client-link.ts";
import { reportProgress } from "./progress.ts";
import { replyTurns } from "./reply-turns.ts";

const CHARGES_TO_CONNECT =
  "The server asks for payment before any tool is called. Purser pays only for a tool, a resource or a prompt.";

/** Stands in front of a remote MCP server for one client. Everything passes through, and what may cost goes by way of a purchase. */
export function serveBridge(
  link: Link,
  core: Core,
  server: RemoteServer,
  apiFor: (clientName: () => string | undefined) => AgentApi,
): void {
  const client = new ClientLink(link, apiFor);
  const open = new Map<unknown, { cancel: AbortController; progressToken: unknown }>();

  function fromServer(message: JsonObject): void {
    pause.noteFromServer(message);
    const token = message.method === "notifications/progress" && asObject(message.params)?.progressToken;
    // A paid call goes on after its caller has been answered, and a client takes progress for that as a fault.
    const isStale =
      token !== false && ![...open.values()].some(({ progressToken }) => digitsOr(progressToken) === digitsOr(token));
    // Notices are not held in memory for a client that has stopped reading.
    if (!isStale && link.socket.writableLength <= MAX_UNREAD_BYTES) client.send(message);
  }
  const upstream = new Upstream(
    { ...server, http: core.http, takeTurn: replyTurns(link, core.memory.replies, core.clock), onMessage: fromServer },
    core.rules,
  );

  const pause = new BridgePause(upstream, () => client.api.checkPause());

  /** A client that pings would take a refusal for a dead server, and drop it. */
  function answerPaused(request: JsonObject, { code: denyCode, message: next }: Refusal): void {
    const reply =
      request.method === "ping" ? { result: {} } : refusalReply(request, next, { denyCode, next, charged: "no" });
    client.send({ jsonrpc: "2.0", id: request.id, ...reply });
  }

  async function pass(request: JsonObject, signal: AbortSignal): Promise<McpReply> {
    const sent = await upstream.pass(request, signal);
    if (sent.kind === "reply") return sent.reply;
    const [denyCode, next] =
      sent.kind === "failure" ? [sent.refusal.code, sent.refusal.message] : ["unsupported_terms", CHARGES_TO_CONNECT];
    return refusalReply(request, next, { denyCode, next, charged: "no" });
  }

  async function buy(request: JsonObject, signal: AbortSignal, progressToken: unknown): Promise<McpReply> {
    const id = request.id as string;
    // The server's own count follows, and has to be higher.
    const tell = (count: number, message: string): void =>
      fromServer({
        jsonrpc: "2.0",
        method: "notifications/progress",
        params: { progressToken, progress: count / 1e6, message },
      });
    let waiting: ReturnType<typeof reportProgress> | undefined;
    const result = await client.api
      .fetch({
        ...requestOf(upstream, request),
        carrier: createMcpCarrier(upstream, request, core.clock),
        inSession: () => upstream.isInSession,
        caller: "model",
        mode: "pay",
        waitsIfFree: true,
        signal,
        onProgress(progress) {
          waiting?.stop();
          waiting = progress.stage === "approval" && progressToken !== undefined ? reportProgress(tell) : undefined;
          waiting?.update(progress);
        },
      })
      .finally(() => waiting?.stop());
    try {
      const size = result.response?.body.size ?? 0;
      if (size > SMALL_RESULT_BYTES) await client.leaseOf(id)?.roomForResult(size);
      collectIfGrown();
      const reply = await replyFor(request, result);
      if (signal.aborted) result.handover.lost();
      else client.deliveries.add(id, result.handover);
      return reply;
    } catch (error) {
      result.handover.lost();
      throw error;
    }
  }

  async function answer(request: JsonObject): Promise<void> {
    const [cancel, progressToken] = [new AbortController(), asObject(asObject(request.params)?._meta)?.progressToken];
    open.set(request.id, { cancel, progressToken });
    const reply = await (PAYABLE_METHODS.includes(request.method) ? buy : pass)(
      request,
      cancel.signal,
      progressToken,
    ).catch((error: unknown) => {
      const message = explainError(error, core.log);
      return refusalReply(request, message, { error: message, charged: "maybe" });
    });
    if (cancel.signal.aborted) return;
    open.delete(request.id);
    collectIfGrown();
    client.send({ jsonrpc: "2.0", id: request.id, ...reply });
  }

  let notices = 0;
  client.listen(
    (message) => {
      if (message.method === "notifications/cancelled") {
        const id = asObject(message.params)?.requestId;
        open.get(id)?.cancel.abort();
        open.delete(id);
        return;
      }
      const paused = pause.check(message);
      if (message.method !== undefined && message.id != null)
        void (paused ? answerPaused(message, paused) : answer(message));
      // A call with no id is answered by nobody, and some servers would still run it.
      else if (!paused && !PAYABLE_METHODS.includes(message.method) && notices < MAX_OPEN_REQUESTS) {
        notices++;
        void upstream.pass(message).then(() => notices--);
      }
    },
    (line) => parseExact(line, parseRequest),
  );
  void link.closed.then(() => {
    for (const { cancel } of open.values()) cancel.abort();
    return upstream.close();
  });
}
