import { createParser } from "eventsource-parser";
import { createScanner } from "jsonc-parser";
import { asObject, nestsWithin } from "../../invoice/decode.ts";
import type { JsonObject } from "../../invoice/offer.ts";
import { collectIfGrown } from "../../system/collect-garbage.ts";
import { MAX_MCP_CONTAINERS, MAX_MCP_DEPTH, MAX_MCP_REPLY_BYTES, MCP_RESUME_MS } from "../../system/limits.ts";
import type { Answer } from "../carrier.ts";
import { parseExact } from "./parse-exact.ts";

export class MessageTooLargeError extends Error {}

export function isEventStream({ head }: Answer): boolean {
  return /^text\/event-stream/i.test(head.headers["content-type"] ?? "");
}

function hasTooManyContainers(text: string): boolean {
  if (text.length <= MAX_MCP_CONTAINERS) return false;
  const scanner = createScanner(text, true);
  let count = 0;
  while (scanner.getPosition() < text.length && count <= MAX_MCP_CONTAINERS) {
    scanner.scan();
    const start = text[scanner.getTokenOffset()];
    if (start === "{" || start === "[") count++;
  }
  return count > MAX_MCP_CONTAINERS;
}

function messagesIn(text: string): JsonObject[] {
  if (hasTooManyContainers(text)) throw new MessageTooLargeError();
  collectIfGrown();
  const value = parseExact(text);
  if (!nestsWithin(value, MAX_MCP_DEPTH)) throw new MessageTooLargeError();
  return [value]
    .flat()
    .map(asObject)
    .filter((one) => one !== undefined);
}

/**
 * Hands over each message of an answer, and yields for the SDK only what it needs to resume a stream.
 * Its own parsing would round numbers, and has no bound on size or depth.
 */
export async function* readMessages(
  answer: Answer,
  take: (message: JsonObject) => void,
  onEndpoint?: (path: string) => void,
): AsyncGenerator<Uint8Array> {
  const [decoder, isStream] = [new TextDecoder(), isEventStream(answer)];
  let [size, whole, forSdk] = [0, "", ""];
  const events = createParser({
    onEvent({ id, event = "message", data }) {
      size = 0;
      if (id) forSdk += `id: ${id}\ndata: \n\n`;
      if (data && event === "message") messagesIn(data).forEach(take);
      if (event === "endpoint") onEndpoint?.(data);
    },
    onRetry(ms) {
      forSdk += `retry: ${Math.min(Math.max(ms, MCP_RESUME_MS.least), MCP_RESUME_MS.most)}\n\n`;
    },
  });
  for await (const chunk of answer.body) {
    size += chunk.length;
    if (size > MAX_MCP_REPLY_BYTES) throw new MessageTooLargeError();
    const text = decoder.decode(chunk, { stream: true });
    if (isStream) events.feed(text);
    else whole += text;
    if (forSdk) yield Buffer.from(forSdk);
    forSdk = "";
  }
  if (isStream) return;
  messagesIn(whole).forEach(take);
  yield Buffer.from("[]");
}
