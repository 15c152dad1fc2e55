import type { FetchParams } from "../ipc/agent-methods.ts";
import { RefusedError } from "../ipc/connect.ts";
import { messageOf } from "../system/errors.ts";
import { openAgent } from "./connection.ts";
import { errorFor, X402FetchError } from "./errors.ts";
import { Incoming } from "./incoming.ts";
import type { ConnectionOptions } from "./options.ts";

/** Has the core make the purchase, and gives its answer as a Response whose body streams from the core. */
export function paidResponse(
  params: FetchParams,
  options: ConnectionOptions,
  request: Request,
  timeoutMs: number,
): Promise<Response> {
  const { signal } = request;
  let stage: string | undefined;
  let whole = false;
  const incoming = new Incoming(() => {
    clearTimeout(timer);
    // This holds the Request to the end. Once one is collected, its signal no longer follows the caller's.
    request.signal.removeEventListener("abort", onAbort);
  });
  // Once the core may have been told that the body arrived, a retry would pay again, so the caller gets it.
  const onAbort = (): void =>
    whole
      ? incoming.succeed()
      : incoming.fail(signal.reason, signal.reason?.name === "TimeoutError" ? "timeout" : "close");
  const timer = setTimeout(() => {
    const hint =
      stage === "approval"
        ? "The owner has not answered yet. Repeat the call; the request waits for an hour."
        : "Repeat the call; that never pays twice.";
    incoming.fail(
      new X402FetchError("ENGINE_TIMEOUT", `No payment was ready within ${timeoutMs} ms. ${hint}`, { hint }),
    );
  }, timeoutMs);

  async function run(): Promise<void> {
    const connection = await openAgent(options, "library", {
      ...incoming.listeners,
      progress(progress) {
        stage = progress.stage;
        if (stage === "paying") clearTimeout(timer);
      },
      head(head) {
        clearTimeout(timer);
        incoming.listeners.head?.(head);
      },
    }).catch((error: unknown) => {
      const isWallet = error instanceof RefusedError && /wallet/.test(error.message);
      throw new X402FetchError(isWallet ? "NO_SIGNING_KEY" : "ENGINE_NOT_FOUND", messageOf(error));
    });
    const { recipient } = incoming;
    incoming.link = connection.link;
    const result = await recipient.fetch(connection, params).catch((error: unknown) => {
      const charged = stage === "paying" ? "maybe" : "no";
      throw new X402FetchError(charged === "no" ? "ENGINE_FAILED" : "SETTLEMENT_FAILED", messageOf(error), { charged });
    });
    if (!result || incoming.isOver) return;
    if (!incoming.head || incoming.head.status === 402 || result.bodyBytes === null) {
      recipient.leave("timeout");
      throw errorFor(result);
    }
    whole = true;
    // Before the caller can ask again, or its next call would be given this same answer.
    await recipient.received();
    incoming.succeed();
  }

  signal.addEventListener("abort", onAbort);
  if (signal.aborted) onAbort();
  else run().catch((error: unknown) => incoming.failAtEnd(error));
  return incoming.response;
}
