import * as z from "zod";
import { parseObject, plainName } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { networkOf } from "../money/catalog.ts";
import { readSmallBody } from "../net/body.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";
import {
  FACILITATOR_RETRY_MS,
  FACILITATOR_TIMEOUT_MS,
  MAX_RPC_RESPONSE_BYTES,
  SECOND,
  WITHDRAWAL_LIFETIME_MS,
} from "../system/limits.ts";
import type { RailDeps } from "./rail.ts";
import { authorizationOf } from "./rpc-request.ts";
import type { Hindrance } from "./withdrawer.ts";

const supported = z.object({ kinds: z.array(z.looseObject({})) });
const settlement = z.object({ success: z.boolean(), errorReason: z.string().nullish() });

/** A withdrawal as an x402 payment, in its rail's own spelling. */
export interface AsPayment {
  payload: JsonObject;
  asset: string;
  payTo: string;
  extra: JsonObject;
}

function hostOf(url: string): string {
  return new URL(url).host;
}

/** The policy's facilitators, which settle a withdrawal as they would an x402 payment. They cannot change its address or amount. */
export class Facilitators {
  readonly #deps: RailDeps;
  /** When each open withdrawal was last handed over, and what came of that. */
  readonly #tries = new Map<string, { at: number; hindrance?: Hindrance }>();

  constructor(deps: RailDeps) {
    this.#deps = deps;
  }

  /** The first that settles on a network, in a way that `isUsable`. The hindrance says why none will do. */
  async find(
    network: string,
    isUsable: (kind: JsonObject) => boolean = () => true,
  ): Promise<{ host: string; kind: JsonObject } | Hindrance> {
    const reasons: string[] = [];
    for (const url of this.#deps.facilitatorUrls()) {
      const kinds = supported.safeParse(await this.#ask(url, "supported")).data?.kinds;
      const kind = kinds?.find(
        (one) => one.x402Version === 2 && one.scheme === "exact" && one.network === network && isUsable(one),
      );
      if (kind) return { host: hostOf(url), kind };
      const why = kinds ? `does not settle on ${networkOf(network).name}` : "gave no usable answer";
      reasons.push(`The facilitator ${hostOf(url)} ${why}.`);
    }
    return {
      problem:
        reasons.join(" ") ||
        'Or name a facilitator, which pays the gas, under "facilitators" in config.json, and accept that edit.',
    };
  }

  lastHindrance(withdrawalId: string): Hindrance | undefined {
    return this.#tries.get(withdrawalId)?.hindrance;
  }

  /** Does nothing if the last try was a moment ago. `prepare` signs the withdrawal and marks it as sent. */
  async handOver(withdrawal: Withdrawal, prepare: () => Promise<AsPayment>): Promise<Hindrance | undefined> {
    const { id, network, amountAtomic: amount, facilitator } = withdrawal;
    const [last, at] = [this.#tries.get(id), this.#deps.clock.monotonic()];
    if (last && at - last.at < FACILITATOR_RETRY_MS) return last.hindrance;
    const url = this.#deps.facilitatorUrls().find((one) => hostOf(one) === facilitator);
    if (!url) return { problem: `The policy no longer names the facilitator ${facilitator}.` };

    const { payload, ...terms } = await prepare();
    const accepted = { scheme: "exact", network, amount, maxTimeoutSeconds: WITHDRAWAL_LIFETIME_MS / SECOND, ...terms };
    const body = {
      x402Version: 2,
      paymentPayload: { x402Version: 2, accepted, payload },
      paymentRequirements: accepted,
    };
    // Its answer decides nothing: only the chain does.
    const answer = settlement.safeParse(await this.#ask(url, "settle", body)).data;
    const why = answer ? `refused it (${plainName(answer.errorReason ?? "")})` : "gave no usable answer";
    const hindrance = answer?.success ? undefined : { problem: `The facilitator ${facilitator} ${why}.` };
    this.#tries.set(id, { at, hindrance });
    return hindrance;
  }

  /** Undefined if there is no answer in JSON. */
  async #ask(base: string, action: string, body?: object): Promise<unknown> {
    const url = new URL(base);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/${action}`;
    try {
      const response = await this.#deps.transport({
        url,
        method: body ? "POST" : "GET",
        headers: { ...(body && { "content-type": "application/json" }), ...authorizationOf(url) },
        body: body ? Buffer.from(JSON.stringify(body)) : null,
        // The owner named it, so it may be one of their own.
        allowPrivate: true,
        signal: AbortSignal.timeout(FACILITATOR_TIMEOUT_MS[body ? "settle" : "supported"]),
      });
      const bytes = await readSmallBody(response.body, MAX_RPC_RESPONSE_BYTES);
      return bytes ? parseObject(bytes) : undefined;
    } catch {
      return undefined;
    }
  }
}
