import type { Flaw, Invoice } from "../invoice/offer.ts";
import { readInvoice } from "../invoice/read-invoice.ts";
import { readSmallBody } from "../net/body.ts";
import type { Target } from "../payment/payment.ts";
import { checkAutoDeny } from "../policy/check-site.ts";
import type { Site } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import { COLLECT_WINDOW_MS, MAX_INVOICE_BYTES } from "../system/limits.ts";
import { type Attempt, LEFT } from "./attempt.ts";
import type { CallResponse } from "./call.ts";
import type { PurchaseDeps, Rules } from "./deps.ts";
import { Exchange } from "./exchange.ts";
import type { PaidRequest } from "./request.ts";

export interface Invoiced {
  kind: "invoice";
  target: Target;
  invoice: Invoice | Flaw;
  at: number;
  redirects: number;
}

export type Probed =
  | Invoiced
  | {
      kind: "free";
      target: Target;
      status: number;
      contentType: string | null;
      response: CallResponse | null;
      at: number;
      redirects: number;
    }
  | { kind: "refused"; refusal: Refusal };

interface Probe {
  result: Promise<Probed>;
  exchange: Exchange;
  /** The call that is waiting for it now. */
  attempt: Attempt;
  forget?: () => void;
}

/** The first, unpaid request. One that outlasts its call is kept for the same call to pick up. */
export class Probes {
  readonly #deps: PurchaseDeps;
  readonly #parked = new Map<string, Probe>();

  constructor(deps: PurchaseDeps) {
    this.#deps = deps;
  }

  /** `onFree` is called as soon as the answer is known not to be an invoice. */
  async run(attempt: Attempt, request: PaidRequest, rules: Rules, onFree: () => void): Promise<Probed | typeof LEFT> {
    const { agent, mode, signal } = attempt.call;
    const name = `${mode} ${request.requestHash} ${request.headersHash} ${agent}`;
    const parked = this.#parked.get(name);
    const probe = parked ?? this.#start(attempt, request, rules, onFree);
    this.#parked.delete(name);
    probe.forget?.();
    probe.attempt = attempt;

    const probed = await attempt.until(probe.result);
    if (probed === LEFT) {
      if (signal.aborted || this.#parked.has(name)) this.#drop(probe);
      else this.#park(name, probe);
    } else if (parked && probed.kind === "free" && probed.response) {
      probed.response.ageMs = this.#deps.clock.now() - probed.at;
    }
    return probed;
  }

  close(): void {
    for (const probe of this.#parked.values()) this.#drop(probe);
    this.#parked.clear();
  }

  #park(name: string, probe: Probe): void {
    this.#parked.set(name, probe);
    probe.forget = this.#deps.clock.after(COLLECT_WINDOW_MS, () => {
      this.#parked.delete(name);
      this.#drop(probe);
    });
  }

  #drop({ exchange, result, forget }: Probe): void {
    forget?.();
    exchange.deadline.abort();
    void result.then((probed) => {
      if (probed.kind === "free" && probed.response?.body.path) this.#deps.downloads.remove(probed.response.body.path);
    });
  }

  #start(attempt: Attempt, request: PaidRequest, rules: Rules, onFree: () => void): Probe {
    const { ledger, clock } = this.#deps;
    const exchange = new Exchange(this.#deps, rules, request);
    const check = (site: Site): Refusal | undefined => {
      const until = ledger.merchants.autoDeniedUntil(site.host, clock.now());
      return rules.policies.map((policy) => checkAutoDeny(policy, site, until)).find(Boolean);
    };

    const fetch = async (): Promise<Probed> => {
      const from = { url: request.url, method: request.method, keepsBody: true, keepsCredentials: true };
      const answer = await exchange.follow({ from, check });
      if ("code" in answer) return { kind: "refused", refusal: answer };
      const { target, response, redirects } = answer;
      const { status, headers } = response;
      if (status === 402) {
        // An invoice in the header is whole even if the body is not.
        const body = await readSmallBody(response.body, MAX_INVOICE_BYTES).catch((error: unknown) => {
          if (headers["payment-required"] === undefined) throw error;
          return null;
        });
        const callerAuthorizes = target.keepsCredentials && request.headers.authorization !== undefined;
        const at = clock.now();
        return {
          kind: "invoice",
          target,
          invoice: readInvoice({ headers, body, callerAuthorizes }, rules.tokens, at),
          at,
          redirects,
        };
      }
      onFree();
      const free = { kind: "free", target, status, contentType: headers["content-type"] ?? null, redirects } as const;
      if (attempt.call.mode === "quote") {
        response.discard();
        return { ...free, response: null, at: clock.now() };
      }
      const head = { url: target.url, status, headers };
      const body = await exchange.download(
        response,
        attempt.receipt.id,
        (progress) => probe.attempt.call.onProgress?.(progress),
        attempt.call.stream?.(head),
      );
      return { ...free, response: { ...head, body, ageMs: null }, at: clock.now() };
    };

    const result = fetch()
      .catch((error: unknown): Probed => ({ kind: "refused", refusal: exchange.explain(error) }))
      .finally(() => exchange.deadline.clear());
    const probe: Probe = { result, exchange, attempt };
    return probe;
  }
}
