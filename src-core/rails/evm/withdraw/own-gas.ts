import { encodeFunctionData, erc20Abi, getAddress, type Hex, keccak256 } from "viem";
import { networkOf, type Token } from "../../../money/catalog.ts";
import { isOpen, type Withdrawal, type WithdrawalEnd } from "../../../payment/withdrawal.ts";
import { GAS_PERCENT } from "../../../system/limits.ts";
import { describeFailure } from "../../failover.ts";
import type { Blocker, Dispatch, GasLack, Parties, Route } from "../../withdrawer.ts";
import type { Endpoint } from "../watch/chain-reader.ts";
import { findTransfer, type TransactionDetail } from "./detail.ts";
import { feeInToken, formatGas } from "./gas-coin.ts";
import type { Node, TransactionReceipt, TransactionRequest } from "./node.ts";

/** A withdrawal for which the wallet pays the gas. */

export interface GasQuote {
  route: Route;
  /** All in wei. `mostFee` allows for the price to rise. */
  balance: bigint;
  fee: bigint;
  mostFee: bigint;
}

function percentOf(value: bigint, percent: bigint): bigint {
  return (value * percent) / 100n;
}

function callOf(token: Token | null, to: string, amount: bigint): TransactionRequest {
  if (!token) return { to: to as Hex, value: amount };
  const data = encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to as Hex, amount] });
  return { to: token.address as Hex, data };
}

/** `earlier` are the wallet's other withdrawals: an endpoint that lags may give a nonce that one of them has used. */
export async function quoteGas(
  node: Node,
  { network, from, to }: Parties,
  token: Token | null,
  amount: bigint,
  earlier: readonly Withdrawal[],
): Promise<GasQuote> {
  const [balance, price, estimate, dataFee, nonce, hasBaseFee] = await Promise.all([
    node.gasBalance(from, token),
    node.gasPrice(),
    node.estimateGas(from, callOf(token, to, amount)),
    node.dataFee(),
    node.nonce(from),
    node.hasBaseFee(),
  ]);
  const used = earlier
    .filter((one) => one.finding && !one.facilitator)
    .map(({ detail }) => detail as TransactionDetail);
  const gasPrice = percentOf(price, GAS_PERCENT.price);
  let gas = percentOf(estimate, GAS_PERCENT.limit);
  // Two withdrawals that share a nonce must never be the same transaction, or both would count as settled.
  const taken = new Set(earlier.filter(isOpen).map(({ detail }) => detail.gas));
  while (taken.has(String(gas))) gas++;
  const fee = gas * gasPrice + dataFee;
  const mostFee = percentOf(fee, GAS_PERCENT.most);
  const detail: TransactionDetail = {
    fromBlock: node.head.number,
    accountNonce: Math.max(nonce, ...used.map(({ accountNonce }) => accountNonce + 1)),
    ...(hasBaseFee && { type: "eip1559" }),
    gas: String(gas),
    gasPrice: String(gasPrice),
    maxGasPrice: String(percentOf(gasPrice, GAS_PERCENT.most)),
    hashes: [],
  };
  const route = {
    facilitator: null,
    detail,
    fee: formatGas(fee, network),
    feeInTokenAtomic: feeInToken(token, mostFee),
  };
  return { route, balance, fee, mostFee };
}

export function lackOf(wei: bigint, network: string, wallet: string): GasLack {
  return { amount: formatGas(wei, network), wallet: getAddress(wallet), network };
}

function endOf(withdrawal: Withdrawal, { txHash, block, succeeded, feeWei, logs }: TransactionReceipt): WithdrawalEnd {
  const { token, amountAtomic } = withdrawal;
  // Some tokens refuse a transfer without failing its transaction.
  const moved = succeeded && (!token || findTransfer(withdrawal, logs) !== undefined);
  const finding = {
    block,
    txHash,
    takenAtomic: String((moved ? BigInt(amountAtomic) : 0n) + feeInToken(token, feeWei)),
  };
  if (moved) return { type: "settled", finding };
  const failure = succeeded
    ? "Its transaction went through, and shows no transfer of that amount. Look at it in the explorer."
    : "The token refused the transfer. The money may have left the wallet in some other way first.";
  return { type: "failed", failure, finding };
}

export class OwnGas {
  /** The last version of each open withdrawal, so that waiting for a block asks the signer nothing. */
  readonly #signed = new Map<string, { gasPrice: bigint; transaction: Hex }>();
  /** The newest block when a withdrawal's nonce was first seen to be used. */
  readonly #usedBy = new Map<string, number>();

  /** `rivals` are all the wallet's withdrawals with this one's nonce, oldest first. Only the newest open one is sent. */
  async advance(
    node: Node,
    endpoints: readonly Endpoint[],
    withdrawal: Withdrawal,
    rivals: readonly Withdrawal[],
    dispatch: Dispatch,
  ): Promise<WithdrawalEnd | Blocker | undefined> {
    const { id, from, detail } = withdrawal;
    if ((await node.nonce(from)) <= (detail as TransactionDetail).accountNonce) {
      this.#usedBy.delete(id);
      if (rivals.findLast(isOpen)?.id !== id) return { problem: "A later withdrawal is taking its place." };
      return this.#send(node, endpoints, withdrawal, dispatch);
    }
    this.#signed.delete(id);
    const usedBy = this.#usedBy.get(id) ?? node.head.number + 1;
    this.#usedBy.set(id, usedBy);
    return this.#findEnd(node, withdrawal, rivals, usedBy);
  }

  async #findEnd(
    node: Node,
    withdrawal: Withdrawal,
    rivals: readonly Withdrawal[],
    usedBy: number,
  ): Promise<WithdrawalEnd | undefined> {
    const { from, token, heldAtomic } = withdrawal;
    const { hashes, gasPrice, fromBlock } = withdrawal.detail as TransactionDetail;
    const deep = await node.deep();
    const receiptOf = async (some: Hex[]): Promise<TransactionReceipt | undefined> =>
      (await Promise.all(some.map((hash) => node.receipt(hash, BigInt(gasPrice))))).find(Boolean);
    const receipt = await receiptOf(hashes);
    if (receipt) return receipt.block <= deep.number ? endOf(withdrawal, receipt) : undefined;
    if (usedBy > deep.number) return undefined;
    // An endpoint may have dropped an old receipt. To call a transfer failed when it was made would invite a second one.
    const logs = token && hashes.length > 0 ? await node.logs(from, token.address, fromBlock, usedBy) : [];
    const transfer = findTransfer(withdrawal, logs);
    if (transfer)
      return { type: "settled", finding: { block: transfer.block, txHash: transfer.txHash, takenAtomic: heldAtomic } };
    const others = rivals.flatMap(({ id, detail }) =>
      id === withdrawal.id ? [] : (detail as TransactionDetail).hashes,
    );
    const failure = (await receiptOf(others))
      ? "Your other withdrawal took its place, so this one moved nothing."
      : "Another transaction from the same key took its place. Unless that was yours, the key has leaked.";
    return { type: "failed", failure, finding: null };
  }

  async #send(
    node: Node,
    endpoints: readonly Endpoint[],
    { id, network, from, to, token, amountAtomic, detail: stored }: Withdrawal,
    { sign, markAsSent }: Dispatch,
  ): Promise<Blocker | undefined> {
    const detail = stored as TransactionDetail;
    const [gas, offered, most] = [BigInt(detail.gas), BigInt(detail.gasPrice), BigInt(detail.maxGasPrice)];
    const call = callOf(token, to, BigInt(amountAtomic));
    const [price, balance] = await Promise.all([node.gasPrice(), node.gasBalance(from, token)]);
    // With the margin on top, a price that has passed the offer is also high enough to replace it in a node's queue.
    const wanted = price > offered ? percentOf(price, GAS_PERCENT.price) : offered;
    const lacking = gas * wanted + (call.value ?? 0n) - balance;
    const gasPrice = wanted <= most && lacking <= 0n ? wanted : offered;

    let signed = this.#signed.get(id);
    if (signed?.gasPrice !== gasPrice) {
      const { chainId } = networkOf(network);
      // With the tip as high as the cap, both types cost the same, and a higher price replaces a waiting one in the same way.
      const fees = detail.type
        ? { type: detail.type, maxFeePerGas: gasPrice, maxPriorityFeePerGas: gasPrice }
        : { type: "legacy" as const, gasPrice };
      const transaction = await sign({ transaction: { ...fees, chainId, nonce: detail.accountNonce, gas, ...call } });
      const hashes = [...new Set([...detail.hashes, keccak256(transaction)])];
      await markAsSent({ ...detail, gasPrice: String(gasPrice), hashes });
      signed = { gasPrice, transaction };
      this.#signed.set(id, signed);
    }
    const failures = await broadcast(endpoints, signed.transaction);
    if (wanted > most)
      return {
        problem:
          "Gas has become much dearer. It goes through when the price falls again, or withdraw anew in its place.",
      };
    if (lacking > 0n) return { problem: "Gas has become dearer.", gas: lackOf(2n * lacking, network, from) };
    // A node also refuses a transaction that it already has.
    if (failures.length < endpoints.length || (await node.endpoint.transaction(keccak256(signed.transaction))))
      return undefined;
    return {
      problem: `No endpoint takes its transaction: ${failures.join("; ")}. Add another to rpcUrl, or withdraw anew in its place.`,
    };
  }
}

/** To every endpoint, since any of them may be read-only. It names its chain, so no other can take it. */
async function broadcast(endpoints: readonly Endpoint[], transaction: Hex): Promise<string[]> {
  const failures = endpoints.map((endpoint) =>
    endpoint.request("eth_sendRawTransaction", [transaction]).then(
      () => [],
      (error: unknown) => [describeFailure(endpoint, error)],
    ),
  );
  return (await Promise.all(failures)).flat();
}
