import type { Hex } from "viem";
import type { Address, Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Holding } from "../../observer.ts";

export interface Block {
  number: number;
  hash: Hex;
  /** In seconds. */
  timestamp: number;
}

/** A token's log in which the wallet is the payer. */
export type ChainLog = { token: Address; block: number; txHash: Hex; logIndex: number; blockTime: number | null } & (
  | { kind: "used" | "cancelled"; nonce: Hex }
  | { kind: "transfer"; to: Address; amount: bigint }
);

/** Here `matchesCatalog` is about the token's signing domain and decimals. */
export interface EvmHolding extends Holding {
  permit2Allowance: bigint | null;
  permitNonce: bigint | null;
}

/** Its message is safe to show: it holds neither the endpoint's path, which may be a key, nor the endpoint's words. */
export class RpcError extends Error {
  /** `refused` means that the endpoint answered, and would not do this. */
  readonly kind: "unreachable" | "rate_limited" | "refused";

  constructor(kind: RpcError["kind"], message: string) {
    super(message);
    this.kind = kind;
  }
}

/** One endpoint of one network. Everything here only reads. */
export interface ChainReader {
  /** The endpoint's host. */
  readonly name: string;
  /** Rejects if the endpoint serves another chain. */
  head(): Promise<Block>;
  block(number: number): Promise<Block>;
  /** In chain order. */
  logs(payer: Address, tokens: readonly Address[], fromBlock: number, toBlock: number): Promise<ChainLog[]>;
  /** Null if the endpoint does not keep it. */
  transaction(hash: Hex): Promise<{ to: Address | null; input: Hex } | null>;
  /** Null where the contract gives no answer. */
  noncesUsed(payments: readonly ReservedPayment[], block: number): Promise<(boolean | null)[]>;
  holdings(payer: Address, tokens: readonly Token[], block: number): Promise<EvmHolding[]>;
}
