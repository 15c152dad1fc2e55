import {
  type ContractFunctionParameters,
  domainSeparator,
  type Hex,
  pad,
  parseAbi,
  toEventSelector,
  toHex,
} from "viem";
import * as z from "zod";
import { type Address, lowerAddress, networkOf, type Token } from "../../../money/catalog.ts";
import { CALLS_PER_REQUEST, LAG_TRIES, LATEST_ONLY_CALLS, SECOND } from "../../../system/limits.ts";
import { nullIfRefused, RpcError } from "../../rpc-error.ts";
import type { RpcRequest } from "../../rpc-request.ts";
import { PERMIT2 } from "../contracts.ts";
import { schemeOf } from "../schemes.ts";
import { tokenDomain } from "../token-domain.ts";
import { hasMuteCode, walletCodeCalls } from "../wallet-code.ts";
import { type Answers, type ContractCall, decodeAnswers, encodeCalls } from "./call-batch.ts";
import type { ChainLog, Endpoint, EvmTokenBalance } from "./chain-reader.ts";
import { reserveCalls, reserveTotal } from "./reserve-calls.ts";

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
export const TRANSFER = toEventSelector("Transfer(address,address,uint256)");

export const hex = z
  .string()
  .regex(/^0x[0-9a-f]*$/i)
  .transform((text) => text.toLowerCase() as Hex);
export const quantity = hex.transform(Number).pipe(z.number());
const blockSchema = z.object({ number: quantity, hash: hex, timestamp: quantity });
const transactionSchema = z.object({ to: hex.nullable().default(null), input: hex });
export const logsSchema = z.array(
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

export function toChainLog(log: z.output<typeof logsSchema>[number]): ChainLog {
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

function tokenCalls(payer: Address, token: Token): ContractFunctionParameters[] {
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

function toTokenBalance(
  token: Token,
  [balance, allowance, nonce, domain, decimals, assets]: unknown[],
): EvmTokenBalance {
  const amount = (value: unknown): bigint | null => (typeof value === "bigint" ? value : null);
  const signsByDomain = networkOf(token.network).rail === "evm";
  const checks = [
    ...(domain === undefined || !signsByDomain ? [] : [domain === domainSeparator({ domain: tokenDomain(token) })]),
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

export async function askFor<T>(
  request: RpcRequest,
  schema: z.ZodType<T>,
  method: string,
  params: unknown[],
): Promise<T> {
  const answer = schema.safeParse(await request(method, params));
  if (!answer.success) throw new RpcError("unreachable", `gave no readable answer to ${method}`);
  return answer.data;
}

/** In chain order. */
export async function askForLogs(
  request: RpcRequest,
  filter: { address: readonly Address[]; topics: unknown[] },
  fromBlock: number,
  toBlock: number,
): Promise<z.output<typeof logsSchema>> {
  const range = { fromBlock: toHex(fromBlock), toBlock: toHex(toBlock) };
  const logs = await askFor(request, logsSchema, "eth_getLogs", [{ ...filter, ...range }]);
  return logs
    .filter(({ removed }) => !removed)
    .sort((a, b) => a.blockNumber - b.blockNumber || a.logIndex - b.logIndex);
}

export function createRpcReader(networkId: string, name: string, request: RpcRequest): Endpoint {
  const network = networkOf(networkId);
  const ask = <T>(schema: z.ZodType<T>, method: string, ...params: unknown[]): Promise<T> =>
    askFor(request, schema, method, params);

  function checkChain(chainId: number): void {
    if (chainId !== network.chainId)
      throw new RpcError("unreachable", `serves chain ${chainId}, not ${network.name} (${network.chainId})`);
  }

  let isIdentified = false;
  /** Calls since one was last answered at the block that it named. */
  let unpinned = 0;

  /** An endpoint that keeps refusing a block's number is asked for its latest straight away, and tried again now and then. */
  async function callAll(calls: ContractCall[], block: number): Promise<Answers & { isLatest: boolean }> {
    const call = (tag: string): Promise<Hex> => ask(hex, "eth_call", { data: encodeCalls(calls) }, tag);
    const pins = unpinned < LAG_TRIES || unpinned % LATEST_ONLY_CALLS === 0;
    const pinned = pins ? await call(toHex(block)).catch(nullIfRefused) : null;
    unpinned = pinned ? 0 : unpinned + 1;
    const answers = decodeAnswers(calls, pinned ?? (await call("latest")));
    if (!answers) throw new RpcError("unreachable", "gave no readable answer to eth_call");
    // What answers at an address can change, and another chain would show every payment as unused.
    checkChain(answers.chainId);
    return { ...answers, isLatest: !pinned };
  }

  return {
    name,
    request,
    async head() {
      if (!isIdentified) checkChain(await ask(quantity, "eth_chainId"));
      isIdentified = true;
      return ask(blockSchema, "eth_getBlockByNumber", "latest", false);
    },
    block: (number) => ask(blockSchema.nullable(), "eth_getBlockByNumber", toHex(number), false).catch(nullIfRefused),
    async logs(payer, tokens, fromBlock, toBlock) {
      const topics = [[USED, CANCELLED, TRANSFER], pad(payer as Hex)];
      return (await askForLogs(request, { address: tokens, topics }, fromBlock, toBlock)).map(toChainLog);
    },
    transaction: (hash) => ask(transactionSchema.nullable(), "eth_getTransactionByHash", hash).catch(nullIfRefused),
    async state(payments, block, wallet) {
      const ofTokens = wallet?.tokens.map((token) => ({ token, calls: tokenCalls(wallet.payer, token) })) ?? [];
      const questions = payments.map(({ offer, reservation }) => schemeOf(offer).nonceUsed(offer, reservation));
      const ofWallet = wallet ? walletCodeCalls(wallet.payer) : [];
      const { reserve } = wallet ?? {};
      const taken = reserve?.taken.map(({ nonce }) => nonce) ?? [];
      const ofReserve = reserve ? reserveCalls(reserve.token, reserve.address, taken) : [];
      const unasked = [
        ...ofWallet,
        ...ofReserve,
        ...ofTokens.flatMap(({ calls }) => calls),
        ...questions.map(({ call }) => call),
      ];
      const batches = [];
      do batches.push(await callAll(unasked.splice(0, CALLS_PER_REQUEST), block));
      while (unasked.length > 0);
      const results = batches.flatMap((batch) => batch.results);
      const isMute = hasMuteCode(results.splice(0, ofWallet.length));
      const saved = reserve && reserveTotal(reserve, results.splice(0, ofReserve.length));
      const balances = ofTokens.map(({ token, calls }) => ({
        ...toTokenBalance(token, results.splice(0, calls.length)),
        hasMuteCode: isMute,
        ...(saved && token.address === reserve.token.address && { reserveBalance: saved.balance }),
      }));
      return {
        timestamp: Math.min(...batches.map(({ timestamp }) => timestamp)),
        isLatest: batches.some(({ isLatest }) => isLatest),
        balances,
        reserveTotal: saved?.total,
        used: questions.map(({ read }, index) => (results[index] === undefined ? null : read(results[index]))),
      };
    },
  };
}
