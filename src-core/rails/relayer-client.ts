import * as z from "zod";
import { parseObject, plainName } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { networkOf } from "../money/catalog.ts";
import { readSmallBody } from "../net/body.ts";
import type { HttpResponse, Transport } from "../net/transport.ts";
import { knownRelayerAt, relayerLabel } from "../system/known-relayers.ts";
import {
  FACILITATOR_TIMEOUT_MS,
  MAX_RELAYER_REDIRECTS,
  MAX_RPC_RESPONSE_BYTES,
  SECOND,
  WITHDRAWAL_LIFETIME_MS,
} from "../system/limits.ts";
import { authorizationOf } from "./rpc-request.ts";
import type { Blocker } from "./withdrawer.ts";

const supported = z.object({ kinds: z.array(z.looseObject({})) });
const settlement = z.object({ success: z.boolean(), errorReason: z.string().nullish() });

const WANTS_ACCOUNT = "does not serve this wallet without an account";
const RAN_OUT = "has no free transfers left for now";
const BY_STATUS: Readonly<Record<number, string>> = {
  401: WANTS_ACCOUNT,
  402: RAN_OUT,
  403: WANTS_ACCOUNT,
  429: RAN_OUT,
};

/** x402.org has redirected its facilitator to www.x402.org. The owner agreed to tell that relayer, so no other site is followed to. */
function redirectWithinSite(from: URL, { status, headers }: HttpResponse): URL | undefined {
  const to = (status === 307 || status === 308) && headers.location && URL.parse(headers.location, from.href);
  const siteOf = ({ origin }: URL): string => origin.replace("//www.", "//");
  return to && siteOf(to) === siteOf(from) ? to : undefined;
}

/** A signed transfer as an x402 payment, in its rail's own spelling. */
export interface AsPayment {
  payload: JsonObject;
  amount: string;
  asset: string;
  payTo: string;
  extra: JsonObject;
}

/** Speaks x402's facilitator protocol to one relayer. Whatever the relayer does, nothing here rejects. */
export class RelayerClient {
  readonly url: string;
  readonly host: string;
  readonly #transport: Transport;

  constructor(transport: Transport, url: string) {
    this.#transport = transport;
    this.url = url;
    this.host = new URL(url).host;
  }

  blocker(whatItDid: string): Blocker {
    return { problem: `The relayer ${relayerLabel(this.host)} ${whatItDid}.` };
  }

  /** Its ways to settle a plain transfer, on any network. Asking tells it nothing of the wallet. */
  async kinds(): Promise<{ kinds: JsonObject[] } | Blocker> {
    const { json, otherwise } = await this.#ask("supported");
    const kinds = supported
      .safeParse(json)
      .data?.kinds.filter((one) => one.x402Version === 2 && one.scheme === "exact");
    return kinds ? { kinds } : this.blocker(otherwise);
  }

  /** How it settles on one network. */
  async kindOn(
    network: string,
    isUsable: (kind: JsonObject) => boolean = () => true,
  ): Promise<{ kind: JsonObject } | Blocker> {
    const offer = await this.kinds();
    if ("problem" in offer) return offer;
    const kind = offer.kinds.find((one) => one.network === network && isUsable(one));
    return kind ? { kind } : this.blocker(`does not serve ${networkOf(network).name}`);
  }

  /** Undefined if it says that it has sent the transfer, which only the chain can confirm. */
  async settle(network: string, { payload, ...terms }: AsPayment): Promise<Blocker | undefined> {
    const accepted = { scheme: "exact", network, maxTimeoutSeconds: WITHDRAWAL_LIFETIME_MS / SECOND, ...terms };
    const paymentPayload = { x402Version: 2, accepted, payload };
    const { json, otherwise } = await this.#ask("settle", {
      x402Version: 2,
      paymentPayload,
      paymentRequirements: accepted,
    });
    const answer = settlement.safeParse(json).data;
    if (answer?.success) return undefined;
    return this.blocker(answer?.errorReason ? `refused it (${plainName(answer.errorReason)})` : otherwise);
  }

  /** `otherwise` is what to say of the relayer if `json` is of no use. */
  async #ask(action: "supported" | "settle", body?: object): Promise<{ json?: unknown; otherwise: string }> {
    const [known, standIn] = [knownRelayerAt(this.url), process.env.PURSER_RELAYER_STAND_IN];
    const signal = AbortSignal.timeout(FACILITATOR_TIMEOUT_MS[action]);
    try {
      const url = new URL(known && standIn ? `${standIn}/${known.name}` : this.url);
      url.pathname = `${url.pathname.replace(/\/$/, "")}/${action}`;
      const response = await this.#send(url, body, signal);
      const bytes = await readSmallBody(response.body, MAX_RPC_RESPONSE_BYTES);
      return { json: bytes && parseObject(bytes), otherwise: BY_STATUS[response.status] ?? "gave no usable answer" };
    } catch {
      return { otherwise: signal.aborted ? "did not answer in time" : "cannot be reached" };
    }
  }

  async #send(url: URL, body: object | undefined, signal: AbortSignal, redirects = 0): Promise<HttpResponse> {
    const response = await this.#transport({
      url,
      method: body ? "POST" : "GET",
      headers: { ...(body && { "content-type": "application/json" }), ...authorizationOf(url) },
      body: body ? Buffer.from(JSON.stringify(body)) : null,
      // The owner named it, so it may be one of their own.
      allowPrivate: true,
      signal,
    });
    const next = redirects < MAX_RELAYER_REDIRECTS && redirectWithinSite(url, response);
    if (!next) return response;
    response.discard();
    return this.#send(next, body, signal, redirects + 1);
  }
}
