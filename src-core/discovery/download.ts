import type { HttpCarrier, SendOptions } from "../carriers/carrier.ts";
import { readSmallBody } from "../net/body.ts";
import { siteOf } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Clock } from "../system/clock.ts";
import { SECOND } from "../system/limits.ts";
import type { SiteDocument } from "./read-origin.ts";

export interface Missed extends Refusal {
  /** Null if there was no answer. */
  status: number | null;
}

export interface Download extends Pick<SendOptions, "policies" | "admit"> {
  url: string;
  bounds: { bytes: number; ms: number };
  signal: AbortSignal;
}

/** A GET under the same rules on hosts, addresses and redirects as a purchase. It never pays, signs in or lends a cookie. */
export async function download(
  { http, clock }: { http: HttpCarrier; clock: Clock },
  { url, bounds, signal: stopped, policies, admit }: Download,
): Promise<SiteDocument | Missed> {
  const request = http.read({ url, headers: { accept: "application/json" } });
  if ("code" in request) return { ...request, status: null };
  const { host } = siteOf(new URL(url));
  if (stopped.aborted) return { code: "cancelled", message: `${host} was not asked.`, status: null };
  const late = new AbortController();
  const cancel = clock.after(bounds.ms, () => late.abort());
  const broken = ({ refusal }: { refusal: Refusal }): Missed => {
    const timeout: Refusal = { code: "timeout", message: `${host} did not answer within ${bounds.ms / SECOND} s.` };
    return { ...(late.signal.aborted ? timeout : refusal), status: null };
  };
  try {
    const signal = AbortSignal.any([stopped, late.signal]);
    const options: SendOptions = {
      policies,
      admit,
      signal,
      tokens: [],
      jar: http.jars.open(null),
      signIn: async () => undefined,
    };
    const reply = await http.send(request, options);
    if (reply.kind === "failure") return broken(reply);
    if (reply.kind === "invoice")
      return { code: "http_error", message: `${host} asked to be paid for its list.`, status: 402 };
    const { status, retryAt } = reply;
    try {
      if (reply.verdict !== "delivered")
        return {
          code: "http_error",
          message: `${host} answered HTTP ${status}.`,
          status,
          retryAt: retryAt ?? undefined,
        };
      const bytes = await readSmallBody(reply.body, bounds.bytes);
      if (bytes) return { url: reply.target.url, bytes };
      return { code: "response_too_large", message: `${host} sent over ${bounds.bytes / 1024 ** 2} MiB.`, status };
    } catch (error) {
      return broken(reply.explain(error));
    } finally {
      reply.discard();
    }
  } finally {
    cancel();
  }
}
