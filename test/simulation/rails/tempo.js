import { deserialize } from "ox/tempo/TxEnvelopeTempo";
import { decodeFunctionData, pad, toHex } from "viem";
import { networkOf, TOKENS } from "../../../src-core/money/catalog.ts";
import { EvmObserver } from "../../../src-core/rails/evm/watch/evm-observer.ts";
import { credential } from "../../../src-core/rails/tempo/credential.ts";
import { TRANSFER } from "../../../src-core/rails/tempo/detail.ts";
import { tempo as rail } from "../../../src-core/rails/tempo/rail.ts";
import { withFates } from "../../../src-core/rails/tempo/reader.ts";
import { tokenAbi } from "../../../src-core/rails/tempo/token-abi.ts";
import { TRANSFER_EVENT } from "../../../src-core/rails/tempo/transfers.ts";
import { createChain } from "../chain.js";

// An import that is made on first use would finish at a moment that the seed does not choose.
rail.credential = credential;

const token = TOKENS.find(({ network }) => networkOf(network).rail === "tempo" && networkOf(network).test);
const payer = `0x${"aa".repeat(20)}`;
const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
/** The chain takes no transaction whose end is further away than this. */
const WINDOW_SECONDS = 30;
let challenges = 0;

const SPLIT = { recipient: `0x${"33".repeat(20)}`, amount: "100" };
/** By memo, the transfers of each transaction that a merchant has seen. */
const signed = new Map();

/** The chain keeps a payment as one event, and logs a transfer for each of its payees. */
const apart = (transfer) =>
  signed.get(transfer.memo).map((part, place) => ({ ...transfer, ...part, logIndex: place + 1 }));

/** Tempo's logs as its reader gives them: a payment is a transfer that carries its memo. */
function tempoReader(reader) {
  const logs = async (...query) =>
    [...Map.groupBy(await reader.logs(...query), ({ txHash }) => txHash).values()]
      .map(([used, transfer]) => ({
        ...transfer,
        memo: used.nonce,
      }))
      .flatMap(apart);
  // Nobody pays this wallet, and its own transfers are all that the token has.
  const request = async (_method, [{ address, topics, fromBlock, toBlock }]) =>
    (await logs(payer, address, Number(fromBlock), Number(toBlock)))
      .filter(() => topics.length === 1)
      .map(({ to, amount, block, txHash }) => ({
        address: token.address,
        topics: [TRANSFER_EVENT, pad(payer), pad(to)],
        ...{ data: toHex(amount), blockNumber: toHex(block), transactionHash: txHash, logIndex: "0x0" },
      }));
  return withFates({ ...reader, logs }, request);
}

/** A transaction dies within half a minute. Nothing remembers whether it was made but the logs, and blocks are final. */
export const tempo = {
  token,
  payer,
  payees: ["11", "22"].map((byte) => `0x${byte.repeat(20)}`),
  signature: `0x${"11".repeat(64)}1b`,
  createChain: (time) => Object.assign(createChain(time, token, payer), { cancel() {}, reorganise() {} }),
  observer(reader, clock) {
    const readers = [tempoReader(reader)];
    const wallet = { network: token.network, payer, tokens: () => [token] };
    return new EvmObserver({ ...wallet, clock, transfer: TRANSFER, readers: () => readers });
  },
  invoice({ host }, amount, recipient) {
    const methodDetails = {
      chainId: networkOf(token.network).chainId,
      feePayer: true,
      splits: Number(amount) % 20_000 === 0 ? [SPLIT] : [],
    };
    const request = encode({ amount, currency: token.address, recipient, methodDetails });
    return {
      "www-authenticate": `Payment id="${++challenges}", realm="${host}", method="tempo", intent="charge", request="${request}"`,
    };
  },
  claim: (success) => ({ "payment-receipt": encode({ method: "tempo", status: success ? "success" : "failed" }) }),
  paymentIn: (headers) => headers.authorization,
  read(payment) {
    const { payload } = JSON.parse(Buffer.from(payment.replace("Payment ", ""), "base64url"));
    const { calls, validBefore } = deserialize(payload.signature);
    const transfers = calls.map(({ data }) => decodeFunctionData({ abi: tokenAbi, data }).args);
    const [[to, , nonce]] = transfers;
    signed.set(
      nonce,
      transfers.map(([payee, amount]) => ({ to: payee.toLowerCase(), amount })),
    );
    const amount = transfers.reduce((sum, [, part]) => sum + part, 0n);
    return { nonce, to: to.toLowerCase(), amount, validAfter: validBefore - WINDOW_SECONDS - 1, validBefore };
  },
};
