import { NoRoomError } from "../../content/spool.ts";
import type { HeaderMap } from "../../invoice/decode.ts";
import { PrivateAddressError } from "../../net/address.ts";
import type { HttpResponse, Transport } from "../../net/transport.ts";
import type { Target } from "../../payment/payment.ts";
import type { PaidRequest } from "../../payment/request.ts";
import { checkSite, OWNER_ONLY } from "../../policy/check-site.ts";
import { matchesHost, siteOf } from "../../policy/hosts.ts";
import type { Refusal } from "../../policy/refusal.ts";
import type { Clock } from "../../system/clock.ts";
import { codeOf } from "../../system/errors.ts";
import {
  CLOCKS_AGREE_MS,
  HOUR,
  MAX_REDIRECTS,
  MAX_RESPONSE_BYTES,
  MAX_RESPONSE_HEADER_BYTES,
  MAX_RESPONSE_MS,
  SECOND,
} from "../../system/limits.ts";
import type { Broken, SendOptions } from "../carrier.ts";
import type { Jar } from "../cookies.ts";
import { headersFor, redirectOf } from "./redirect.ts";

class TooLargeError extends Error {}

const NEVER_CONNECTED = [
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "ENETUNREACH",
  "EHOSTUNREACH",
  "UND_ERR_CONNECT_TIMEOUT",
];

/** NaN for a response with no date. A cache passes the date on unchanged, and says how long it has held the answer. */
export function dateOf({ date = "", age }: HeaderMap): number {
  return Date.parse(date) + (Number(age) || 0) * SECOND;
}

export interface Arrived {
  target: Target;
  response: HttpResponse;
  redirects: number;
}

/** One request and the redirects that follow it, under the host rules and the limits on time. */
export class Exchange {
  /** Of each response on the way. The first answered the payment, if one was sent. */
  readonly heads: Pick<HttpResponse, "status" | "headers">[] = [];
  firstRedirect: Target | undefined;
  /** It carries a payment, or goes to where a payment was told to find its answer. */
  readonly isPaid: boolean;
  readonly jar: Jar;
  readonly #transport: Transport;
  readonly #clock: Clock;
  readonly #options: SendOptions;
  readonly #controller = new AbortController();
  readonly #cancelOverall: () => void;
  #redirects = 0;
  #host = "";
  #expired: "silence" | "overall" | undefined;

  constructor(transport: Transport, clock: Clock, options: SendOptions, isPaid: boolean) {
    this.isPaid = isPaid;
    this.jar = options.jar;
    this.#transport = transport;
    this.#clock = clock;
    this.#options = options;
    this.#cancelOverall = clock.after(MAX_RESPONSE_MS, () => this.#expire("overall"));
    options.signal?.addEventListener("abort", this.abort);
  }

  readonly abort = (): void => {
    this.end();
    this.#controller.abort();
  };

  end(): void {
    this.#cancelOverall();
    this.#options.signal?.removeEventListener("abort", this.abort);
  }

  /** The merchant wrote any expiry by its own clock. If this machine's is ahead, the chain will show that. */
  merchantNow(headers: HeaderMap): number {
    const [dated, now] = [dateOf(headers), this.#clock.now()];
    return dated > 0 && dated < now - CLOCKS_AGREE_MS ? dated : now;
  }

  /** Waits for the merchant, but no longer than it may stay silent. */
  async listen<T>(work: Promise<T>): Promise<T> {
    const cancel = this.#clock.after(this.#silenceSeconds() * SECOND, () => this.#expire("silence"));
    try {
      return await work;
    } finally {
      cancel();
    }
  }

  /** `proof`, a payment or a sign-in, is sent with the first request only. */
  async follow(request: PaidRequest, from: Target, proof?: HeaderMap): Promise<Arrived | Refusal> {
    const { policies, admit, jar } = this.#options;
    for (let target = from; ; this.#redirects++) {
      const url = new URL(target.url);
      const site = siteOf(url);
      this.#host = site.host;
      const refusal = policies.map((policy) => checkSite(policy, site)).find(Boolean) ?? admit?.(site);
      if (refusal) return refusal;
      const headers = { ...headersFor(target, request.headers), ...(target === from && proof) };
      if (!this.isPaid && jar.mayBorrow) await jar.borrow(url);
      const cookie = jar.isEmpty ? "" : await jar.header(url, headers.cookie);
      const response = await this.listen(
        this.#transport({
          url,
          method: target.method,
          headers: cookie ? { ...headers, cookie } : headers,
          body: target.keepsBody ? request.body : null,
          allowPrivate: policies.every((policy) => matchesHost(policy.allowPrivateTargets, site)),
          signal: this.#controller.signal,
        }),
      );
      this.heads.push(response);
      if (response.headers["set-cookie"] !== undefined) await jar.take(url, response.headers["set-cookie"]);
      const next = redirectOf(target, response);
      // After a payment, a redirect may lead to the result. It may not make the request happen again.
      if (!next || (this.isPaid && next.method !== "GET" && next.method !== "HEAD"))
        return { target, response, redirects: this.#redirects };
      response.discard();
      if (!next.url.startsWith("https:") && (site.secure || !next.url.startsWith("http:"))) {
        return {
          code: "insecure_redirect",
          message: `${site.host} redirects away from ${site.secure ? "https" : "http and https"}, which Purser does not follow.`,
        };
      }
      if (this.#redirects === MAX_REDIRECTS)
        return { code: "too_many_redirects", message: `${site.host} redirects more than ${MAX_REDIRECTS} times.` };
      this.firstRedirect ??= next;
      target = next;
    }
  }

  /** A body runs for as long as bytes keep coming. Time that its reader takes is not the merchant's silence. */
  async *read({ body }: HttpResponse, length: number | null): AsyncGenerator<Uint8Array> {
    if ((length ?? 0) > MAX_RESPONSE_BYTES) throw new TooLargeError();
    const chunks = body[Symbol.asyncIterator]();
    let size = 0;
    for (let next = await this.listen(chunks.next()); !next.done; next = await this.listen(chunks.next())) {
      size += next.value.length;
      if (size > MAX_RESPONSE_BYTES) throw new TooLargeError();
      yield next.value;
    }
    this.end();
  }

  /** Ends the exchange, and names the cause in our words. An error's own message may quote the merchant. */
  explain(error: unknown): Pick<Broken, "refusal" | "fault"> {
    this.abort();
    const host = this.#host;
    const ours = (refusal: Refusal): Pick<Broken, "refusal" | "fault"> => ({ refusal, fault: "purser" });
    const unreached = this.heads.length === 0 ? null : "merchant";
    const code = codeOf(error) ?? "no code";
    if (error instanceof PrivateAddressError) {
      const message = `${host} is a loopback, private or reserved address, which the accepted policy's \`allowPrivateTargets\` does not allow. ${OWNER_ONLY}`;
      return { refusal: { code: "private_target_blocked", rule: "allowPrivateTargets", message }, fault: unreached };
    }
    if (error instanceof TooLargeError)
      return ours({ code: "response_too_large", message: `The answer is over ${MAX_RESPONSE_BYTES / 1024 ** 3} GiB.` });
    if (code === "UND_ERR_HEADERS_OVERFLOW")
      return ours({
        code: "response_too_large",
        message: `The answer's headers are over ${MAX_RESPONSE_HEADER_BYTES / 1024} KiB.`,
      });
    if (error instanceof NoRoomError) return ours({ code: "response_too_large", message: error.message });
    if (this.#expired === "overall")
      return ours({
        code: "timeout",
        message: `${host} did not finish its answer within ${MAX_RESPONSE_MS / HOUR} hours.`,
      });
    if (this.#expired)
      return ours({
        code: "timeout",
        rule: "timeouts.responseSeconds",
        message: `${host} sent nothing for ${this.#silenceSeconds()} s.`,
      });
    const refusal: Refusal = { code: "network_error", message: `The connection to ${host} failed (${code}).` };
    return { refusal, fault: NEVER_CONNECTED.includes(code) ? unreached : "merchant" };
  }

  #silenceSeconds(): number {
    return Math.min(...this.#options.policies.map(({ timeouts }) => timeouts.responseSeconds));
  }

  #expire(limit: "silence" | "overall"): void {
    this.#expired ??= limit;
    this.abort();
  }
}
