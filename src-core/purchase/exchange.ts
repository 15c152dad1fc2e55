import type { HeaderMap } from "../invoice/decode.ts";
import { PrivateAddressError } from "../net/address.ts";
import { type Body, receiveBody, TooLargeError } from "../net/body.ts";
import { Deadline } from "../net/deadline.ts";
import { headersFor, redirectOf } from "../net/redirect.ts";
import type { HttpResponse } from "../net/transport.ts";
import type { Target } from "../payment/payment.ts";
import { checkSite, OWNER_ONLY } from "../policy/check-site.ts";
import { matchesHost, type Site, siteOf } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { codeOf } from "../system/errors.ts";
import { MAX_REDIRECTS, MAX_RESPONSE_BYTES, MAX_RESPONSE_HEADER_BYTES, SECOND } from "../system/limits.ts";
import type { BodySink, Progress } from "./call.ts";
import type { PurchaseDeps, Rules } from "./deps.ts";
import type { PaidRequest } from "./request.ts";

export interface Answer {
  target: Target;
  response: HttpResponse;
  redirects: number;
}

const NEVER_CONNECTED = [
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "ENETUNREACH",
  "EHOSTUNREACH",
  "UND_ERR_CONNECT_TIMEOUT",
];

export function neverConnected(error: unknown): boolean {
  return NEVER_CONNECTED.includes(codeOf(error) ?? "");
}

export interface Trip {
  from: Target;
  /** Sent with the first request only. */
  payment?: HeaderMap;
  /** A further check on each site, before it is contacted. */
  check?(site: Site): Refusal | undefined;
  onResponse?(response: HttpResponse): void;
  onRedirect?(next: Target): void;
}

/** One request and the redirects that follow it, under the host rules and one deadline. */
export class Exchange {
  readonly deadline: Deadline;
  readonly #deps: PurchaseDeps;
  readonly #rules: Rules;
  readonly #request: PaidRequest;
  #host = "";

  constructor(deps: PurchaseDeps, rules: Rules, request: PaidRequest) {
    this.#deps = deps;
    this.#rules = rules;
    this.#request = request;
    this.deadline = new Deadline(
      deps.clock,
      Math.min(...rules.policies.map(({ timeouts }) => timeouts.responseSeconds)) * SECOND,
    );
  }

  async follow({ from, payment, check, onResponse, onRedirect }: Trip): Promise<Answer | Refusal> {
    const { policies } = this.#rules;
    let target = from;
    for (let redirects = 0; ; redirects++) {
      const url = new URL(target.url);
      const site = siteOf(url);
      this.#host = site.host;
      const refusal = policies.map((policy) => checkSite(policy, site)).find(Boolean) ?? check?.(site);
      if (refusal) return refusal;
      const response = await this.#deps.transport({
        url,
        method: target.method,
        headers: { ...headersFor(target, this.#request.headers), ...(redirects === 0 && payment) },
        body: target.keepsBody ? this.#request.body : null,
        allowPrivate: policies.every((policy) => matchesHost(policy.allowPrivateTargets, site)),
        signal: this.deadline.signal,
      });
      onResponse?.(response);
      const next = redirectOf(target, response);
      // After a payment, a redirect may lead to the result. It may not make the request happen again.
      if (!next || (payment && next.method !== "GET" && next.method !== "HEAD")) return { target, response, redirects };
      response.discard();
      if (!next.url.startsWith("https:") && (site.secure || !next.url.startsWith("http:"))) {
        return {
          code: "insecure_redirect",
          message: `${site.host} redirects away from ${site.secure ? "https" : "http and https"}, which Purser does not follow.`,
        };
      }
      if (redirects === MAX_REDIRECTS)
        return { code: "too_many_redirects", message: `${site.host} redirects more than ${MAX_REDIRECTS} times.` };
      onRedirect?.(next);
      target = next;
    }
  }

  download(
    { headers, body }: HttpResponse,
    receiptId: string,
    onProgress: (progress: Progress) => void,
    sink?: BodySink,
  ): Promise<Body> {
    const total = Number(headers["content-length"]) || null;
    if ((total ?? 0) > MAX_RESPONSE_BYTES && this.#request.method !== "HEAD") throw new TooLargeError();
    let bytes = 0;
    return receiveBody(
      body,
      () => this.#deps.downloads.open(receiptId, headers["content-type"]),
      (chunk) => {
        bytes += chunk.length;
        this.deadline.received(chunk.length);
        onProgress({ stage: "download", bytes, total });
        const wait = sink?.(chunk);
        return wait ? this.deadline.excuse(wait) : undefined;
      },
    );
  }

  /** Names the cause in our words. An error's own message may quote the merchant. */
  explain(error: unknown): Refusal {
    const host = this.#host;
    const { expired } = this.deadline;
    this.deadline.abort();
    if (error instanceof PrivateAddressError) {
      const message = `${host} is a loopback, private or reserved address, which the policy does not allow. ${OWNER_ONLY}`;
      return { code: "private_target_blocked", rule: "allowPrivateTargets", message };
    }
    if (error instanceof TooLargeError)
      return { code: "response_too_large", message: `The answer is over ${MAX_RESPONSE_BYTES / 1024 ** 3} GiB.` };
    if (expired)
      return {
        code: "timeout",
        rule: "timeouts.responseSeconds",
        message: `${host} did not finish its answer in time.`,
      };
    const code = codeOf(error) ?? "no code";
    if (code === "UND_ERR_HEADERS_OVERFLOW")
      return {
        code: "response_too_large",
        message: `The answer's headers are over ${MAX_RESPONSE_HEADER_BYTES / 1024} KiB.`,
      };
    if (code === "ENOSPC" || code === "EFBIG" || code === "EDQUOT")
      return { code: "network_error", message: "The answer could not be saved: the disk is full." };
    return { code: "network_error", message: `The connection to ${host} failed (${code}).` };
  }
}
