import { encodeFunctionData, getAddress, type Hex, parseAbi, parseSignature } from "viem";
import { type Address, networkOf, TOKENS, type Token } from "../../money/catalog.ts";
import type { ReserveTransfer } from "../../payment/reserve.ts";
import { CALLS_PER_REQUEST } from "../../system/limits.ts";
import type { ReserveRail, ReserveReading } from "../reserve-rail.ts";
import { RpcError } from "../rpc-error.ts";
import { signTransfer, spellAuthorization } from "./eip3009.ts";
import { type Answers, type ContractCall, decodeAnswers, encodeCalls } from "./watch/call-batch.ts";
import type { ChainLog, Endpoint } from "./watch/chain-reader.ts";
import { balanceCall, reserveCalls } from "./watch/reserve-calls.ts";
import { askFor, hex } from "./watch/rpc-reader.ts";
import { type Node, onAnyNode } from "./withdraw/node.ts";

const abi = parseAbi([
  "function transferWithAuthorization(address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce, uint8 v, bytes32 r, bytes32 s)",
]);

async function callAll({ endpoint, network }: Node, calls: ContractCall[]): Promise<Answers> {
  const answer = await askFor(endpoint.request, hex, "eth_call", [{ data: encodeCalls(calls) }, "latest"]);
  const answers = decodeAnswers(calls, answer);
  if (answers?.chainId !== networkOf(network).chainId || answers.results.includes(undefined))
    throw new RpcError("unreachable", "gave no readable answer about the reserve");
  return answers;
}

/** The balance and the first nonces are from one block. Only the check of a new phrase asks about more. */
async function read(node: Node, token: Token, account: Address, nonces: string[]): Promise<ReserveReading> {
  const calls = reserveCalls(token, account, nonces);
  const batches: Answers[] = [];
  while (calls.length > 0) batches.push(await callAll(node, calls.splice(0, CALLS_PER_REQUEST)));
  const [balance, ...states] = batches.flatMap(({ results }) => results);
  const seconds = (batches[0] as Answers).timestamp;
  if (seconds < node.head.timestamp - networkOf(node.network).depthSeconds)
    throw new RpcError("unreachable", "answers from old blocks");
  const used = new Set(nonces.filter((_, index) => states[index] === true));
  return { seconds, block: node.head.number, balance: balance as bigint, used };
}

/** The token logs that a nonce is used, and then its transfer. */
function findIn(logs: ChainLog[], { nonce }: ReserveTransfer): Awaited<ReturnType<ReserveRail["find"]>> {
  const index = logs.findIndex((log) => log.kind !== "transfer" && log.nonce === nonce);
  const [use, log] = [logs[index], logs[index + 1]];
  if (use?.kind === "cancelled") return null;
  if (log?.kind !== "transfer" || log.txHash !== use?.txHash) return undefined;
  return { to: log.to, amountAtomic: String(log.amount), finding: { block: log.block, txHash: log.txHash } };
}

/** A reserve's transfers are EIP-3009 authorizations, like any payment's. */
export function createReserveRail(endpoints: (network: string) => Endpoint[]): ReserveRail {
  return {
    read: (token, account, noncesAt) =>
      onAnyNode(token.network, endpoints, (node) => read(node, token, account, noncesAt(node.head.timestamp))),

    isInUse: (network, account) =>
      onAnyNode(network, endpoints, async (node) => {
        const tokens = TOKENS.filter((token) => token.network === network);
        const signs = await Promise.all([
          node.nonce(account),
          node.gasBalance(account, null),
          node.hasCode(account),
          ...tokens.map((token) => node.read(balanceCall(token, account))),
        ]);
        return signs.some(Boolean);
      }),

    find: (transfer, blocks) =>
      onAnyNode(transfer.token.network, endpoints, async (node) =>
        findIn(await node.logs(transfer.from, transfer.token.address, ...blocks), transfer),
      ).catch(() => undefined),

    sign: async (token, transfer, sign) => (await signTransfer(token, transfer, sign)).signature,

    asRelayed: (transfer) => ({ signature: transfer.signature, authorization: spellAuthorization(transfer) }),

    asCall({ token, signature, from, to, amountAtomic, validAfter, validBefore, nonce }) {
      const { r, s, yParity } = parseSignature(signature as Hex);
      const moves = [from as Hex, to as Hex, BigInt(amountAtomic), BigInt(validAfter), BigInt(validBefore)] as const;
      return {
        to: getAddress(token.address),
        data: encodeFunctionData({ abi, args: [...moves, nonce as Hex, 27 + yParity, r, s] }),
      };
    },
  };
}
