import { type ContractFunctionParameters, encodeFunctionData, type Hex, parseAbi, toHex } from "viem";
import * as z from "zod";
import { type Address, networkOf, type Token } from "../../../money/catalog.ts";
import { explainFailure, withFailover } from "../../failover.ts";
import { nullIfRefused } from "../../rpc-error.ts";
import { BlockFinder } from "../watch/block-finder.ts";
import type { Block, ChainLog, Endpoint } from "../watch/chain-reader.ts";
import { LogRanges } from "../watch/log-ranges.ts";
import { balanceCall } from "../watch/reserve-calls.ts";
import { askFor, hex, logsSchema, quantity, toChainLog } from "../watch/rpc-reader.ts";
import { GAS_DECIMALS, hasNoGasCoin } from "./gas-coin.ts";

export interface TransactionRequest {
  to: Hex;
  data?: Hex;
  value?: bigint;
}

export interface TransactionReceipt {
  txHash: Hex;
  block: number;
  succeeded: boolean;
  feeWei: bigint;
  /** Those with the shape of a token's, whatever they are about. */
  logs: ChainLog[];
}

const amount = hex.transform((text) => (text === "0x" ? 0n : BigInt(text)));
const receiptSchema = z.object({
  blockNumber: quantity,
  status: quantity,
  gasUsed: amount,
  effectiveGasPrice: amount.nullish(),
  logs: z.array(z.unknown()),
});

/** Base and Celo add a fee for publishing a transaction, which this contract quotes. Elsewhere the address is empty. */
const GAS_PRICE_ORACLE = "0x420000000000000000000000000000000000000f";
const oracleAbi = parseAbi(["function getL1FeeUpperBound(uint256 unsignedTxSize) view returns (uint256)"]);
/** More than a token transfer has. */
const TRANSACTION_BYTES = 200n;

function likelyCause(reasons: readonly string[]): string {
  const refusesTransfer = reasons.every((reason) => reason.endsWith("refused eth_estimateGas"));
  return refusesTransfer ? " The token may be paused, or may have blocked one of the two addresses." : "";
}

/** Does the work on the first of a network's endpoints that can. It rejects in words for the owner. */
export function onAnyNode<T>(
  network: string,
  endpoints: (network: string) => Endpoint[],
  work: (node: Node) => Promise<T>,
): Promise<T> {
  const onOne = async (endpoint: Endpoint): Promise<T> => work(new Node(network, endpoint, await endpoint.head()));
  return withFailover(endpoints(network), onOne).catch(explainFailure(network, likelyCause));
}

/** What a withdrawal asks of one endpoint, whose chain id has been checked. */
export class Node {
  readonly network: string;
  readonly endpoint: Endpoint;
  readonly head: Block;
  readonly blocks: BlockFinder;

  constructor(network: string, endpoint: Endpoint, head: Block) {
    this.network = network;
    this.endpoint = endpoint;
    this.head = head;
    this.blocks = new BlockFinder(endpoint, head);
  }

  deep(): Promise<Block> {
    return this.blocks.deep(networkOf(this.network).depthSeconds);
  }

  /** What the account has to pay for a transfer of this token with, in wei. */
  async gasBalance(account: Address, token: Token | null): Promise<bigint> {
    if (!token || !hasNoGasCoin(this.network)) return this.#ask(amount, "eth_getBalance", account, "latest");
    const data = encodeFunctionData(balanceCall(token, account));
    const balance = await this.#ask(amount, "eth_call", { to: token.address, data }, "latest");
    return balance * 10n ** BigInt(GAS_DECIMALS - token.decimals);
  }

  gasPrice(): Promise<bigint> {
    return this.#ask(amount, "eth_gasPrice");
  }

  async hasBaseFee(): Promise<boolean> {
    const block = z.object({ baseFeePerGas: hex.nullish() });
    return (await this.#ask(block, "eth_getBlockByNumber", "latest", false)).baseFeePerGas != null;
  }

  /** How many of the account's transactions are in blocks, which is the nonce of its next. */
  nonce(account: Address): Promise<number> {
    return this.#ask(quantity, "eth_getTransactionCount", account, "latest");
  }

  async hasCode(account: Address): Promise<boolean> {
    return (await this.#ask(hex, "eth_getCode", account, "latest")) !== "0x";
  }

  estimateGas(from: Address, { to, data, value = 0n }: TransactionRequest): Promise<bigint> {
    return this.#ask(amount, "eth_estimateGas", { from, to, data, value: toHex(value) });
  }

  /** Null if the contract has no such function. */
  async read(call: ContractFunctionParameters): Promise<bigint | null> {
    const [to, data] = [call.address, encodeFunctionData(call)];
    const answer = await this.#ask(hex, "eth_call", { to, data }, "latest").catch(nullIfRefused);
    return answer === null || answer === "0x" ? null : BigInt(answer);
  }

  async dataFee(): Promise<bigint> {
    const quote = { abi: oracleAbi, functionName: "getL1FeeUpperBound", args: [TRANSACTION_BYTES] };
    return (await this.read({ address: GAS_PRICE_ORACLE, ...quote })) ?? 0n;
  }

  async receipt(txHash: Hex, gasPrice: bigint): Promise<TransactionReceipt | undefined> {
    const receipt = await this.#ask(receiptSchema.nullable(), "eth_getTransactionReceipt", txHash);
    if (!receipt) return undefined;
    return {
      txHash,
      block: receipt.blockNumber,
      succeeded: receipt.status === 1,
      feeWei: receipt.gasUsed * (receipt.effectiveGasPrice ?? gasPrice),
      logs: receipt.logs.flatMap((log) => logsSchema.safeParse([log]).data ?? []).map(toChainLog),
    };
  }

  logs(account: Address, token: Address, fromBlock: number, toBlock: number): Promise<ChainLog[]> {
    return new LogRanges(this.endpoint).all(account, [token], [fromBlock, toBlock]);
  }

  #ask<T>(schema: z.ZodType<T>, method: string, ...params: unknown[]): Promise<T> {
    return askFor(this.endpoint.request, schema, method, params);
  }
}
