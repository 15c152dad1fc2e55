import { randomBytes } from "node:crypto";
import { type Hex, zeroHash } from "viem";
import { networkOf, type Token } from "../../../money/catalog.ts";
import { hasExpired } from "../../../payment/lapse.ts";
import type { Withdrawal, WithdrawalEnd } from "../../../payment/withdrawal.ts";
import { CLOCK_SKEW_SECONDS, SECOND, WITHDRAWAL_LIFETIME_MS } from "../../../system/limits.ts";
import type { RailDeps } from "../../rail.ts";
import type { AsPayment } from "../../relayer-client.ts";
import { Relayers, transferAsPayment, whileOpen, withWaysOut } from "../../relayers.ts";
import type { Blocker, Dispatch, GasLack, Parties, Route } from "../../withdrawer.ts";
import { authorizationState, signTransfer } from "../eip3009.ts";
import { type FacilitatedDetail, findTransfer } from "./detail.ts";
import type { Node } from "./node.ts";

/** Null for a token that has no such authorizations. */
async function isUsed(node: Node, token: Token, from: string, nonce: Hex): Promise<boolean | null> {
  const answer = await node.read(authorizationState(token, from, nonce));
  return answer === null ? null : answer !== 0n;
}

/** A withdrawal that a relayer settles as it would an x402 payment. It cannot change the address or the amount. */
export class Facilitated {
  readonly #deps: RailDeps;
  readonly #relayers: Relayers;

  constructor(deps: RailDeps) {
    this.#deps = deps;
    this.#relayers = new Relayers(deps);
  }

  /** The blocker says why no relayer will do. `lacks` is the gas with which the wallet would need none. */
  async route(node: Node, { network, from }: Parties, token: Token, lacks?: GasLack): Promise<Route | Blocker> {
    if (token.onlyTransfer || (await isUsed(node, token, from, zeroHash)) === null)
      return { problem: `No relayer can move ${token.symbol} on ${networkOf(network).name}.`, gas: lacks };
    const found = await this.#relayers.find(network, this.#deps.withdrawals(network, from));
    if ("problem" in found) return withWaysOut(found, network, lacks);
    const seconds = [node.head.timestamp, Math.floor(this.#deps.clock.now() / SECOND)];
    const detail: FacilitatedDetail = {
      fromBlock: node.head.number,
      nonce: `0x${randomBytes(32).toString("hex")}`,
      validAfter: Math.min(...seconds) - CLOCK_SKEW_SECONDS,
      validBefore: Math.max(...seconds) + WITHDRAWAL_LIFETIME_MS / SECOND,
      ...(lacks && { lacks }),
    };
    return { facilitator: found.host, detail, fee: null, feeInTokenAtomic: 0n };
  }

  async advance(node: Node, withdrawal: Withdrawal, dispatch: Dispatch): Promise<WithdrawalEnd | Blocker | undefined> {
    const { id, network, from, amountAtomic } = withdrawal;
    const [token, { fromBlock, nonce, validBefore, lacks }] = [
      withdrawal.token as Token,
      withdrawal.detail as FacilitatedDetail,
    ];
    const deep = await node.deep();
    const used = await isUsed(node, token, from, nonce);
    if (used === null) return { problem: `${node.endpoint.name} does not say whether it went through.` };
    if (!used && node.head.timestamp < validBefore) return this.#handOver(withdrawal, dispatch);
    const isOver = hasExpired({ validBefore }, deep.timestamp);
    if (!used && !isOver) return withWaysOut(this.#relayers.failuresAt(id), network, lacks);

    // The logs are read for an unused nonce too, since a backend that lags would call it unused.
    const lastBlock = isOver ? await node.blocks.after(validBefore) : deep.number;
    const logs = await node.logs(from, token.address, fromBlock, Math.min(lastBlock, deep.number));
    const transfer = findTransfer(withdrawal, logs);
    if (transfer)
      return {
        type: "settled",
        facilitator: this.#relayers.senderOf(id) ?? withdrawal.facilitator,
        finding: { block: transfer.block, txHash: transfer.txHash, takenAtomic: amountAtomic },
      };
    if (logs.some((log) => log.kind !== "transfer" && log.nonce === nonce)) {
      const failure = "It was cancelled with the wallet's key. Unless you did that, the key has leaked.";
      return { type: "failed", failure, finding: null };
    }
    if (!used) return this.#relayers.expiryOf(withdrawal, lacks);
    return isOver
      ? { problem: `${node.endpoint.name} does not give its transfer. Add an endpoint that has old logs to rpcUrl.` }
      : undefined;
  }

  async #handOver(withdrawal: Withdrawal, { sign, markAsSent }: Dispatch): Promise<Blocker | undefined> {
    const { id, network, facilitator, from, to, amountAtomic } = withdrawal;
    const [token, detail] = [withdrawal.token as Token, withdrawal.detail as FacilitatedDetail];
    const prepare = async (): Promise<AsPayment> => {
      const transfer = await signTransfer(token, { ...detail, from, to, amountAtomic }, sign);
      await markAsSent(detail);
      return transferAsPayment(token, transfer);
    };
    const refusal = await this.#relayers.relay({ key: id, network, first: facilitator, prepare });
    return refusal && whileOpen(refusal, network, detail.lacks);
  }
}
