import { STATUS_ONLY_MS } from "../system/limits.ts";
import type { Departure } from "../system/shapes.ts";

/**
 * How an event stream stood for a caller that left it. It is `moving` if the caller had `[DONE]`, had an event in the last
 * second, or was behind in reading. Otherwise the caller was waiting: for the first event, or for the next.
 */
export type StreamState = "moving" | "before_events" | "between_events";

/** `stalled` is abandoned for a short while only, since the caller may as well have pressed Stop during a pause. */
export type Left = "received" | "stalled" | "abandoned";

export function wantedOnlyStatus(method: string, sinceHeadersMs: number): boolean {
  return method !== "GET" && sinceHeadersMs <= STATUS_ONLY_MS;
}

/**
 * What a program's leaving makes of a successful answer that it has not acknowledged: the table of "When a program leaves" in
 * docs/reference/payments.md. It is decided once, then. `stream` is undefined for an answer that is no event stream.
 */
export function judgeLeaving(method: string, { how, sinceHeadersMs }: Departure, stream?: StreamState): Left {
  if (how === "had_all") return "received";
  if (sinceHeadersMs === null || how === "timeout") return "abandoned";
  if (stream === "before_events") return "abandoned";
  if (stream === "between_events") return "stalled";
  if (stream === "moving") return "received";
  return how === "cancel" || wantedOnlyStatus(method, sinceHeadersMs) ? "received" : "abandoned";
}
