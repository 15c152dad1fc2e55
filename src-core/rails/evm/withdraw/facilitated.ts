import { randomBytes } from "node:crypto";
import { encodeFunctionData, getAddress, type Hex, zeroHash } from "viem";
import * as z from "zod";
import { parseObject, plainName } from "../../../invoice/decode.ts";
import { networkOf, type Token } from "../../../money/catalog.ts";
import { readSmallBody } from "../../../net/body.ts";
import type { Withdrawal, WithdrawalEnd } from "../../../payment/withdrawal.ts";
import {
  CLOCK_SKEW_SECONDS,
  FACILITATOR_RETRY_MS,
  FACILITATOR_TIMEOUT_MS,
  MAX_RPC_RESPONSE_BYTES,
  SECOND,
  WITHDRAWAL_LIFETIME_MS,
} from "../../../system/limits.ts";
import type { RailDeps } from "../../rail.ts";
import type { Dispatch, Hindrance, Parties, Route } from "../../withdrawer.ts";
import { authorizationState, signTransfer } from "../eip3009.ts";
import { authorizationOf } from "../watch/rpc-request.ts";
import { type FacilitatedDetail, findTransfer } from "./detail.ts";
import type { Node } from "./node.ts";

const supported = z.object({ kinds: z.array(z.looseObject({})) });
const settlement = z.object({ success: z.boolean(), errorReason: z.string().nullish() });

function hostOf(url: string): string {
  return new URL(url).host;
}

/** Null for a token that has no such authorizations. */
async function isUsed(node: Node, token: Token, from: string, nonce: Hex): Promise<boolean | null> {
  const call = authorizationState(token, from, nonce);
  const answer = await node.read(call.address, encodeFunctionData(call));
  return answer === null ? null : answer !== 0n;
}

/** A withdrawal that a facilitator settles as it would an x402 payment. It cannot change the address or the amount. */
export class Facilitated {
  readonly #deps: RailDeps;
  /** When each open withdrawal was last handed over, and what came of that. */
  readonly #tries = new Map<string, { at: number; hindrance?: Hindrance }>();

  constructor(deps: RailDeps) {
    this.#deps = deps;
  }

  /** The hindrance says why no facilitator will do. */
  async route(node: Node, { network, from }: Parties, token: Token): Promise<Route | Hindrance> {
    if (token.onlyTransfer || (await isUsed(node, token, from, zeroHash)) === null)
      return { problem: `No facilitator can move this network's ${token.symbol}.` };
    const reasons: string[] = [];
    for (const url of this.#deps.facilitatorUrls()) {
      const kinds = supported.safeParse(await this.#ask(url, "supported")).data?.kinds;
      if (kinds?.some((kind) => kind.x402Version === 2 && kind.scheme === "exact" && kind.network === network)) {
        const seconds = [node.head.timestamp, Math.floor(this.#deps.clock.now() / SECOND)];
        const detail: FacilitatedDetail = {
          fromBlock: node.head.number,
          nonce: `0x${randomBytes(32).toString("hex")}`,
          validAfter: Math.min(...seconds) - CLOCK_SKEW_SECONDS,
          validBefore: Math.max(...seconds) + WITHDRAWAL_LIFETIME_MS / SECOND,
        };
        return { facilitator: hostOf(url), detail, fee: null, feeInTokenAtomic: 0n };
      }
      const why = kinds ? `does not settle on ${networkOf(network).name}` : "gave no usable answer";
      reasons.push(`The facilitator ${hostOf(url)} ${why}.`);
    }
    return {
      problem:
        reasons.join(" ") ||
        'Or name a facilitator, which pays the gas, under "facilitators" in config.json, and accept that edit.',
    };
  }

  async advance(
    node: Node,
    withdrawal: Withdrawal,
    dispatch: Dispatch,
  ): Promise<WithdrawalEnd | Hindrance | undefined> {
    const { id, from, amountAtomic } = withdrawal;
    const [token, { fromBlock, nonce, validBefore }] = [
      withdrawal.token as Token,
      withdrawal.detail as FacilitatedDetail,
    ];
    const deep = await node.deep();
    const used = await isUsed(node, token, from, nonce);
    if (used === null) return { problem: `${node.endpoint.name} does not say whether it went through.` };
    if (!used && node.head.timestamp < validBefore) return this.#handOver(withdrawal, dispatch);
    const lastTry = this.#tries.get(id)?.hindrance;
    if (!used && deep.timestamp <= validBefore) return lastTry;

    // The logs are read for an unused nonce too, since a backend that lags would call it unused.
    const lastBlock = deep.timestamp > validBefore ? await node.blocks.after(validBefore) : deep.number;
    const logs = await node.logs(from, token.address, fromBlock, Math.min(lastBlock, deep.number));
    const transfer = findTransfer(withdrawal, logs);
    if (transfer)
      return {
        type: "settled",
        finding: { block: transfer.block, txHash: transfer.txHash, takenAtomic: amountAtomic },
      };
    const failed = (failure: string): WithdrawalEnd => ({ type: "failed", failure, finding: null });
    if (logs.some((log) => log.kind !== "transfer" && log.nonce === nonce))
      return failed("It was cancelled with the wallet's key. Unless you did that, the key has leaked.");
    if (!used) return failed(`It expired before it was settled. ${lastTry?.problem ?? ""}`.trim());
    return deep.timestamp > validBefore
      ? { problem: `${node.endpoint.name} does not give its transfer. Add an endpoint that has old logs to rpcUrl.` }
      : undefined;
  }

  async #handOver(withdrawal: Withdrawal, { sign, markAsSent }: Dispatch): Promise<Hindrance | undefined> {
    const { id, network, from, to, amountAtomic, facilitator } = withdrawal;
    const [token, detail] = [withdrawal.token as Token, withdrawal.detail as FacilitatedDetail];
    const [last, at] = [this.#tries.get(id), this.#deps.clock.monotonic()];
    if (last && at - last.at < FACILITATOR_RETRY_MS) return last.hindrance;
    const url = this.#deps.facilitatorUrls().find((one) => hostOf(one) === facilitator);
    if (!url) return { problem: `The policy no longer names the facilitator ${facilitator}.` };

    const terms = { token, payTo: to, amountAtomic: BigInt(amountAtomic) };
    const payload = await signTransfer(terms, { ...detail, payer: from }, sign);
    await markAsSent(detail);
    const accepted = {
      scheme: "exact",
      network,
      amount: amountAtomic,
      asset: getAddress(token.address),
      payTo: getAddress(to),
      maxTimeoutSeconds: WITHDRAWAL_LIFETIME_MS / SECOND,
      extra: { name: token.name, version: token.version },
    };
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
