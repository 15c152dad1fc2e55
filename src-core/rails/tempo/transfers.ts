import { decodeFunctionData, type Hex, pad, toEventSelector } from "viem";
import * as z from "zod";
import { type Address, lowerAddress } from "../../money/catalog.ts";
import { LAG_TRIES } from "../../system/limits.ts";
import type { Transfer } from "../evm/watch/evidence.ts";
import { askFor, askForLogs, hex, toChainLog } from "../evm/watch/rpc-reader.ts";
import { nullIfRefused } from "../rpc-error.ts";
import type { RpcRequest } from "../rpc-request.ts";
import { FEE_MANAGER } from "./system-addresses.ts";
import { tokenAbi } from "./token-abi.ts";

export const TRANSFER_EVENT = toEventSelector(tokenAbi[1]);
const MEMO_EVENT = toEventSelector(tokenAbi[2]);

const transactionSchema = z.object({
  calls: z.array(z.object({ input: hex.nullish(), data: hex.nullish() })).nullish(),
});

/** Whom a transaction set out to pay, if each of its calls is a transfer with a memo. */
async function intentsOf(request: RpcRequest, txHash: Hex): Promise<Pick<Transfer, "to" | "memo">[]> {
  const ask = () => askFor(request, transactionSchema.nullable(), "eth_getTransactionByHash", [txHash]);
  let transaction: z.output<typeof transactionSchema> | null = null;
  // A backend that lags has yet to see it, and Purser's own fee would then look like a theft.
  for (let tries = 0; !transaction && tries < LAG_TRIES; tries++) transaction = await ask().catch(nullIfRefused);
  try {
    return (transaction?.calls ?? []).map((call) => {
      const [to, , memo] = decodeFunctionData({ abi: tokenAbi, data: call.input ?? call.data ?? "0x" }).args;
      return { to: lowerAddress(to), memo };
    });
  } catch {
    return [];
  }
}

/** One transaction's transfers in one token. The fee is logged last, and becomes part of the first. */
function withFee(transfers: Transfer[]): Transfer[] {
  const [first, last] = [transfers[0], transfers.at(-1)];
  if (!first || last?.to !== FEE_MANAGER) return transfers;
  if (first === last) return [{ ...last, fee: last.amount }];
  return [{ ...first, amount: first.amount + last.amount, fee: last.amount }, ...transfers.slice(1, -1)];
}

/** All that left a wallet in these blocks, each transfer with its memo and its fee. */
export async function readTransfers(
  request: RpcRequest,
  payer: Address,
  tokens: readonly Address[],
  fromBlock: number,
  toBlock: number,
): Promise<Transfer[]> {
  const topics = [[TRANSFER_EVENT, MEMO_EVENT], pad(payer as Hex)];
  const logs = await askForLogs(request, { address: tokens, topics }, fromBlock, toBlock);
  const found: Transfer[] = [];
  for (const own of Map.groupBy(logs, (log) => `${log.transactionHash} ${log.address}`).values()) {
    // A memo is logged straight after its transfer.
    const memoAfter = (index: number): Hex | null =>
      own[index + 1]?.topics[0] === MEMO_EVENT ? (own[index + 1]?.topics[3] ?? null) : null;
    const transfers = withFee(
      own.flatMap((log, index) =>
        log.topics[0] === TRANSFER_EVENT ? { ...(toChainLog(log) as Transfer), memo: memoAfter(index) } : [],
      ),
    ).filter(({ amount }) => amount > 0n);
    // A payment that failed logs only its fee, and one that the chain diverted logs another payee. Each still cost money.
    const unnamed = transfers.find(({ memo }) => memo === null);
    const intents = unnamed ? await intentsOf(request, unnamed.txHash) : [];
    const areAligned = intents.length === transfers.length || unnamed?.fee === unnamed?.amount;
    found.push(
      ...transfers.map((one, place) => (areAligned && one.memo === null ? { ...one, ...intents[place] } : one)),
    );
  }
  return found;
}
