import type { AgentNotices, FetchParams } from "../ipc/agent-methods.ts";
import { RefusedError } from "../ipc/connect.ts";
import type { FetchView } from "../ipc/views.ts";
import { messageOf } from "../system/errors.ts";
import { type AgentConnection, openAgent } from "./connection.ts";
import { errorFor, X402FetchError } from "./errors.ts";
import type { ConnectionOptions } from "./options.ts";

/** How far the core may run ahead of the reader. A body that is known to fit is fetched whole before the call resolves. */
const BUFFER_BYTES = 1024 * 1024;

const BODILESS = [101, 204, 205, 304];

function toResponse({ url, status, headers }: AgentNotices["head"], body: ReadableStream<Uint8Array>): Response {
  const pairs = Object.entries(headers).flatMap(([name, value]) =>
    value.split("\n").map((line): [string, string] => [name, line]),
  );
  const response = new Response(BODILESS.includes(status) ? null : body, {
    status: Math.min(Math.max(status, 200), 599),
    headers: pairs,
  });
  return Object.defineProperty(response, "url", { value: url });
}

/** Has the core make the purchase, and gives its answer as a Response whose body streams from the core. */
export async function paidResponse(
  params: FetchParams,
  options: ConnectionOptions,
  signal: AbortSignal,
  timeoutMs: number,
): Promise<Response> {
  const answer = Promise.withResolvers<Response>();
  let connection: AgentConnection | undefined;
  let head: AgentNotices["head"] | undefined;
  let stage: string | undefined;
  let whole = false;
  let ended = false;
  let controller: ReadableStreamDefaultController<Uint8Array>;
  const body = new ReadableStream<Uint8Array>(
    {
      start(given) {
        controller = given;
      },
      pull: () => void connection?.link.socket.resume(),
      cancel: () => end(),
    },
    new ByteLengthQueuingStrategy({ highWaterMark: BUFFER_BYTES }),
  );

  /** Closing the connection is also how the core learns that the caller has gone. */
  function end(): void {
    ended = true;
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    connection?.link.socket.destroy();
  }
  function fail(error: unknown): void {
    if (ended) return;
    end();
    answer.reject(error);
    controller.error(error);
  }
  function succeed(): void {
    if (ended) return;
    end();
    controller.close();
    resolve();
  }
  // Once the core may have been told that the body arrived, this is its only copy, and a retry would pay again.
  const onAbort = (): void => (whole ? succeed() : fail(signal.reason));
  const timer = setTimeout(() => {
    const hint =
      stage === "approval"
        ? "The owner has not answered yet. Repeat the call; the request waits for an hour."
        : "Repeat the call; that never pays twice.";
    fail(new X402FetchError("ENGINE_TIMEOUT", `No payment was ready within ${timeoutMs} ms. ${hint}`, { hint }));
  }, timeoutMs);
  let resolved = false;
  const resolve = (): void => {
    if (head && !resolved) answer.resolve(toResponse(head, body));
    resolved = true;
  };

  async function run(): Promise<void> {
    connection = await openAgent(options, "library", {
      progress(progress) {
        stage = progress.stage;
        if (stage === "paying") clearTimeout(timer);
      },
      head(received) {
        clearTimeout(timer);
        head = received;
        if (
          head.status !== 402 &&
          !head.result &&
          !(Number(head.headers["content-length"]) <= BUFFER_BYTES) &&
          !BODILESS.includes(head.status)
        )
          resolve();
      },
      chunk({ base64 }) {
        if (ended || head?.status === 402) return;
        controller.enqueue(Buffer.from(base64, "base64"));
        if ((controller.desiredSize ?? 0) >= 0) return;
        connection?.link.socket.pause();
        resolve();
      },
    }).catch((error: unknown) => {
      throw new X402FetchError(
        error instanceof RefusedError && /wallet/.test(error.message) ? "NO_SIGNING_KEY" : "ENGINE_NOT_FOUND",
        messageOf(error),
      );
    });
    if (ended) return end();
    const result: FetchView = await connection.call("fetch", params).catch((error: unknown) => {
      const charged = stage === "paying" ? "maybe" : "no";
      throw new X402FetchError(charged === "no" ? "ENGINE_FAILED" : "SETTLEMENT_FAILED", messageOf(error), { charged });
    });
    if (!head || head.status === 402 || result.bodyBytes === null) throw errorFor(result);
    whole = true;
    connection.link.socket.resume();
    // Before the caller can ask again, or its next call would collect this same content.
    await connection.call("received").catch(() => {});
    succeed();
  }

  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();
  else run().catch(fail);
  return answer.promise;
}
