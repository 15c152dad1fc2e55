import type { Hex } from "viem";
import {
  type ContractFunctionParameters,
  createClient,
  custom,
  domainSeparator,
  pad,
  parseAbi,
  toEventSelector,
  toHex,
} from "viem";
import { multicall } from "viem/actions";
import * as z from "zod";
import { type Address, lowerAddress, type Network, type Token } from "../../../money/catalog.ts";
import { NONCES_PER_CALL, SECOND } from "../../../system/limits.ts";
import { PERMIT2 } from "../contracts.ts";
import { schemeOf } from "../schemes.ts";
import { tokenDomain } from "../token-domain.ts";
import { type Block, type ChainLog, type ChainReader, type EvmHolding, RpcError } from "./chain-reader.ts";
import type { RpcRequest } from "./rpc-request.ts";

const tokenAbi = parseAbi([
  "function balanceOf(address) view returns (uint256)",
  "function allowance(address, address) view returns (uint256)",
  "function nonces(address) view returns (uint256)",
  "function DOMAIN_SEPARATOR() view returns (bytes32)",
  "function decimals() view returns (uint8)",
  "function convertToAssets(uint256) view returns (uint256)",
]);

/** All three name the payer in their first topic, so one request finds them all. */
const USED = toEventSelector("AuthorizationUsed(address,bytes32)");
const CANCELLED = toEventSelector("AuthorizationCanceled(address,bytes32)");
const TRANSFER = toEventSelector("Transfer(address,address,uint256)");

const hex = z
  .string()
  .regex(/^0x[0-9a-f]*$/i)
  .transform((text) => text.toLowerCase() as Hex);
const quantity = hex.transform(Number).pipe(z.number());
const blockSchema = z.object({ number: quantity, hash: hex, timestamp: quantity });
const transactionSchema = z.object({ to: hex.nullable().default(null), input: hex });
const logsSchema = z.array(
  z.object({
    address: hex,
    topics: z.tuple([hex, hex, hex], hex),
    data: hex,
    blockNumber: quantity,
    blockTimestamp: quantity.nullish(),
    transactionHash: hex,
    logIndex: quantity,
    removed: z.boolean().nullish(),
  }),
);

function toChainLog(log: z.output<typeof logsSchema>[number]): ChainLog {
  const [event, , subject] = log.topics;
  const blockTime = log.blockTimestamp ? log.blockTimestamp * SECOND : null;
  const place = {
    token: log.address,
    block: log.blockNumber,
    txHash: log.transactionHash,
    logIndex: log.logIndex,
    blockTime,
  };
  if (event === TRANSFER)
    return { ...place, kind: "transfer", to: lowerAddress(`0x${subject.slice(-40)}`), amount: BigInt(log.data) };
  return { ...place, kind: event === USED ? "used" : "cancelled", nonce: subject };
}

function holdingCalls(payer: Address, token: Token): ContractFunctionParameters[] {
  const call = (functionName: string, ...args: unknown[]): ContractFunctionParameters => ({
    address: token.address as Hex,
    abi: tokenAbi,
    functionName,
    args,
  });
  const share = 10n ** BigInt(token.decimals);
  return [
    call("balanceOf", payer),
    call("allowance", payer, PERMIT2),
    call("nonces", payer),
    call("DOMAIN_SEPARATOR"),
    call("decimals"),
    call("convertToAssets", share),
  ];
}

function toHolding(token: Token, [balance, allowance, nonce, domain, decimals, assets]: unknown[]): EvmHolding {
  const amount = (value: unknown): bigint | null => (typeof value === "bigint" ? value : null);
  const checks = [
    ...(domain === undefined ? [] : [domain === domainSeparator({ domain: tokenDomain(token) })]),
    ...(decimals === undefined ? [] : [decimals === token.decimals]),
  ];
  return {
    balance: amount(balance),
    permit2Allowance: amount(allowance),
    permitNonce: amount(nonce),
    matchesCatalog: checks.length > 0 ? checks.every(Boolean) : null,
    assetsPerShare: token.vault ? amount(assets) : null,
  };
}

export function createRpcReader(network: Network, name: string, request: RpcRequest): ChainReader {
  async function ask<T>(schema: z.ZodType<T>, method: string, ...params: unknown[]): Promise<T> {
    const answer = schema.safeParse(await request(method, params));
    if (!answer.success) throw new RpcError("unreachable", `gave no readable answer to ${method}`);
    return answer.data;
  }

  /** Many calls in one eth_call. It brings its own multicall contract, so it works on any chain. Undefined is a revert. */
  async function callAll(contracts: ContractFunctionParameters[], block: number): Promise<unknown[]> {
    // viem reports a failed request as a failure of each call, which would read as a revert.
    let failure: unknown;
    const remember = (error: unknown): never => {
      failure = error;
      throw error;
    };
    const provider = {
      request: ({ method, params }: { method: string; params: unknown[] }) =>
        ask(hex, method, ...params).catch(remember),
    };
    const client = createClient({ ccipRead: false, transport: custom(provider, { retryCount: 0 }) });
    const answers = await multicall(client, { contracts, blockNumber: BigInt(block), deployless: true, batchSize: 0 });
    if (failure) throw failure;
    return answers.map(({ result }) => result);
  }

  const block = (tag: string): Promise<Block> => ask(blockSchema, "eth_getBlockByNumber", tag, false);

  return {
    name,
    async head() {
      // Asked every time: what answers at an address can change, and another chain would show every payment as unused.
      const [chainId, head] = await Promise.all([ask(quantity, "eth_chainId"), block("latest")]);
      if (chainId !== network.chainId)
        throw new RpcError("unreachable", `serves chain ${chainId}, not ${network.name} (${network.chainId})`);
      return head;
    },
    block: (number) => block(toHex(number)),
    async logs(payer, tokens, fromBlock, toBlock) {
      const filter = {
        address: tokens,
        fromBlock: toHex(fromBlock),
        toBlock: toHex(toBlock),
        topics: [[USED, CANCELLED, TRANSFER], pad(payer as Hex)],
      };
      const logs = (await ask(logsSchema, "eth_getLogs", filter)).filter(({ removed }) => !removed).map(toChainLog);
      return logs.sort((a, b) => a.block - b.block || a.logIndex - b.logIndex);
    },
    transaction: (hash) =>
      ask(transactionSchema.nullable(), "eth_getTransactionByHash", hash).catch((error: unknown) => {
        if (error instanceof RpcError && error.kind === "refused") return null;
        throw error;
      }),
    async noncesUsed(payments, blockNumber) {
      const used: (boolean | null)[] = [];
      for (let start = 0; start < payments.length; start += NONCES_PER_CALL) {
        const questions = payments
          .slice(start, start + NONCES_PER_CALL)
          .map(({ offer, reservation }) => schemeOf(offer).nonceUsed(offer, reservation));
        const answers = await callAll(
          questions.map(({ call }) => call),
          blockNumber,
        );
        used.push(...questions.map(({ read }, index) => (answers[index] === undefined ? null : read(answers[index]))));
      }
      return used;
    },
    async holdings(payer, tokens, blockNumber) {
      const calls = tokens.map((token) => holdingCalls(payer, token));
      const answers = await callAll(calls.flat(), blockNumber);
      return tokens.map((token, index) => toHolding(token, answers.splice(0, calls[index]?.length)));
    },
  };
}
