import { randomBytes } from "node:crypto";
import { pad, toEventSelector, toHex } from "viem";
import { formatToken } from "../../src-core/money/usd.ts";
import { authorizationState, signTransfer } from "../../src-core/rails/evm/eip3009.ts";
import { RelayerClient } from "../../src-core/rails/relayer-client.ts";
import { transferAsPayment } from "../../src-core/rails/relayers.ts";
import { UserError } from "../../src-core/system/errors.ts";
import { LAG_BLOCKS } from "../../src-core/system/limits.ts";
import { mismatchOf, onToken, openEndpoint, transport } from "./endpoint.js";
import { check, keepTrying } from "./wait.js";

/** Time for several relayers' turns. */
const TRANSFER_SECONDS = 300;
/** How long the chain has to show a transfer, before the next relayer is asked. */
const TURN_SECONDS = { claimed: 30, refused: 2 };
const AUTHORIZATION_USED = toEventSelector("AuthorizationUsed(address,bytes32)");
/** Nothing has moved yet, so an endpoint that is down need not be waited for. */
const FIRST_ANSWER_SECONDS = 20;

/** The test network, as the judge of every step. It refuses an endpoint that serves any other chain or token. */
export async function openChain(settings) {
  const { network, token, rpcUrl, relayers } = settings;
  const endpoint = openEndpoint(rpcUrl);
  const waitSeconds = Math.min(settings.waitSeconds, FIRST_ANSWER_SECONDS);
  const mismatch = await keepTrying({ ...settings, waitSeconds }, () => mismatchOf(endpoint, network, [token]));
  if (mismatch) throw new UserError(`${mismatch} Only test money is moved, so nothing was signed.`);

  let newest = 0;
  /** A load balancer's nodes differ, so an answer that is older than an earlier one does not count. */
  async function read(calls) {
    const { chainId, timestamp, results } = await endpoint.call(calls);
    check(chainId === network.chainId && !results.includes(undefined), "The endpoint gave no usable answer.");
    check(timestamp >= newest, "The endpoint is behind.");
    newest = timestamp;
    return results;
  }

  async function balances(addresses) {
    const amounts = await read(Object.values(addresses).map((address) => onToken(token, "balanceOf", address)));
    return Object.fromEntries(Object.keys(addresses).map((name, at) => [name, amounts[at]]));
  }

  const reaches = (seconds) =>
    keepTrying(settings, async () => {
      await read([]);
      check(newest >= seconds, "The chain's time has not moved on.");
    });

  /** Only for the table: the nonce has already shown that the transfer was made. */
  async function transactionOf({ from, nonce }) {
    const toBlock = await endpoint.ask("eth_blockNumber");
    const range = { fromBlock: toHex(Math.max(0, toBlock - LAG_BLOCKS)), toBlock };
    const topics = [AUTHORIZATION_USED, pad(from), nonce];
    return (await endpoint.ask("eth_getLogs", { address: token.address, topics, ...range }))[0]?.transactionHash;
  }

  /**
   * Sends test USDC with no gas, and resolves with the transaction. The signature names the test network's chain id and token,
   * both from Purser's catalog and not from an endpoint, so it is worth nothing on a network where the same key has real money.
   */
  async function transfer(account, payTo, amountAtomic) {
    const [payer, nonce] = [account.address, toHex(randomBytes(32))];
    await reaches(0);
    const moves = { from: payer, to: payTo, amountAtomic: String(amountAtomic) };
    const terms = { ...moves, nonce, validAfter: 0, validBefore: newest + TRANSFER_SECONDS };
    const signed = await signTransfer(token, terms, account.signTypedData);
    const isMadeWithin = (seconds) =>
      keepTrying({ ...settings, waitSeconds: Math.min(seconds, settings.waitSeconds) }, async () => {
        check((await read([authorizationState(token, payer, nonce)]))[0], "It is unused.");
        return true;
      }).catch(() => false);
    const problems = [];
    for (const relayer of relayers.map((url) => new RelayerClient(transport, url))) {
      settings.signal.throwIfAborted();
      const refusal = await relayer.settle(network.id, transferAsPayment(token, signed));
      // One that says no may have sent it all the same.
      if (await isMadeWithin(refusal ? TURN_SECONDS.refused : TURN_SECONDS.claimed))
        return transactionOf(signed.authorization).catch(() => undefined);
      problems.push((refusal ?? relayer.blocker("said that it had sent it")).problem);
    }
    throw new Error([`The chain shows no transfer of ${formatToken(amountAtomic, token)}.`, ...problems].join(" "));
  }

  return {
    transfer,
    /** Of `{ name: address }`, by the same names. */
    balances: (addresses) => keepTrying(settings, () => balances(addresses)),
    /** Waits until what has been seen is deep, by when other people's nodes have it too. */
    deepens: () => reaches(newest + network.depthSeconds),
    /** Runs `work`, and waits until each balance has changed by just its amount in `changes`, or else not at all. */
    async moves(addresses, changes, work) {
      const before = await keepTrying(settings, () => balances(addresses));
      const result = await work();
      await keepTrying(settings, async () => {
        for (const [name, balance] of Object.entries(await balances(addresses))) {
          const [seen, due] = [balance - before[name], changes[name] ?? 0n].map((one) => formatToken(one, token));
          check(seen === due, `The ${name}'s balance changed by ${seen}, and not by ${due}.`);
        }
      });
      return result;
    },
  };
}
