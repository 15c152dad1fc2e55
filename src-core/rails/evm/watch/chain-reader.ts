import type { Hex } from "viem";
import type { Address, Token } from "../../../money/catalog.ts";
import type { Authorization, ReservedPayment } from "../../../payment/payment.ts";
import type { TokenBalance } from "../../observer.ts";
import type { WatchedReserve } from "../../reserve-rail.ts";
import type { RpcRequest } from "../../rpc-request.ts";

export interface Block {
  number: number;
  hash: Hex;
  /** In seconds. */
  timestamp: number;
}

/** A token's log in which the wallet is the payer. */
export type ChainLog = { token: Address; block: number; txHash: Hex; logIndex: number; blockTime: number | null } & (
  | { kind: "used" | "cancelled"; nonce: Hex }
  | {
      kind: "transfer";
      to: Address;
      /** All that left the wallet. */
      amount: bigint;
      /** The part of that which went to the network, where fees are paid in the token. */
      fee?: bigint;
      /** On a chain whose transfers can carry their payment's nonce. */
      memo?: Hex | null;
      /** It stands for all the transfers of a payment with splits. */
      isSplit?: true;
    }
);

/** Here `matchesCatalog` is about the token's signing domain and decimals. */
export interface EvmTokenBalance extends TokenBalance {
  permit2Allowance: bigint | null;
  permitNonce: bigint | null;
  /** The wallet has code, which gives no answer when it is asked about a signature. */
  hasMuteCode?: boolean;
}

/** As much of a payment as it takes to ask whether its nonce is used. */
export interface NonceQuery extends Pick<ReservedPayment, "id" | "state"> {
  offer: Pick<ReservedPayment["offer"], "transfer" | "token">;
  reservation: Pick<Authorization, "payer" | "nonce" | "validBefore">;
}

/** What contracts said at one block. */
export interface ChainState {
  /** That block's time, in seconds. It need not be the block that was asked for: some endpoints only know their latest. */
  timestamp: number;
  /** The endpoint refused the block that was asked for, so this is its latest, which may be any age. */
  isLatest: boolean;
  balances: EvmTokenBalance[];
  /** Whether each payment's nonce is used. Null where the contract gives no answer. */
  used: (boolean | null)[];
  /** The reserve's balance, with all that the owner has taken out of it through Purser. Only a draw or a theft lowers it. */
  reserveTotal?: bigint;
}

/** One endpoint of one network. Everything here only reads, and rejects if the endpoint serves another chain. */
export interface ChainReader {
  /** The endpoint's host. */
  readonly name: string;
  head(): Promise<Block>;
  /** Null if the endpoint has pruned it, or has yet to see it. */
  block(number: number): Promise<Block | null>;
  /** In chain order. */
  logs(payer: Address, tokens: readonly Address[], fromBlock: number, toBlock: number): Promise<ChainLog[]>;
  /** Null if the endpoint does not keep it. */
  transaction(hash: Hex): Promise<{ to: Address | null; input: Hex } | null>;
  /** With `wallet`, its balances are read too, at the very block of the first nonces. */
  state(
    payments: readonly NonceQuery[],
    block: number,
    wallet?: { payer: Address; tokens: readonly Token[]; reserve?: WatchedReserve },
  ): Promise<ChainState>;
}

/** A reader, with the way to ask its endpoint for anything else. */
export type Endpoint = ChainReader & { request: RpcRequest };
