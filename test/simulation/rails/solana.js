import { createHash } from "node:crypto";
import { getCompiledTransactionMessageDecoder, getTransactionDecoder } from "@solana/kit";
import { networkOf, TOKENS } from "../../../src-core/money/catalog.ts";
import { nonceOf } from "../../../src-core/rails/solana/detail.ts";
import { Node } from "../../../src-core/rails/solana/node.ts";
import { createObserver } from "../../../src-core/rails/solana/observer.ts";
import { solana as rail } from "../../../src-core/rails/solana/rail.ts";
import { compilePayment, signAs, tokenAccountOf } from "../../../src-core/rails/solana/transaction.ts";
import { createChain } from "./solana-chain.js";
import { claim, invoiceFor, payloadOf, paymentIn } from "./x402.js";

// An import that is made on first use, and a hash on another thread, would finish at moments that the seed does not choose.
crypto.subtle.digest = async (_name, bytes) => Uint8Array.from(createHash("sha256").update(bytes).digest()).buffer;
rail.credential = async (offer, authorization, sign) => {
  const { wire } = await signAs(authorization.payer, await compilePayment(offer, authorization), sign);
  return { payload: { transaction: wire }, payer: authorization.payer };
};

const token = TOKENS.find(({ network }) => networkOf(network).rail === "solana" && networkOf(network).test);
const [payer, feePayer, ...payees] = ["A", "B", "C", "D"].map((letter) => letter.repeat(44));
const owners = new Map(await Promise.all(payees.map(async (payee) => [await tokenAccountOf(payee, token), payee])));

function readTransaction(wire) {
  const { messageBytes } = getTransactionDecoder().decode(Buffer.from(wire, "base64"));
  const {
    instructions,
    staticAccounts,
    lifetimeToken: blockhash,
  } = getCompiledTransactionMessageDecoder().decode(messageBytes);
  const dataOf = (program) =>
    instructions
      .filter((one) => staticAccounts[one.programAddressIndex].startsWith(program))
      .map(({ data }) => Buffer.from(data));
  const [[limit], transfers, [memo = ""]] = ["Compute", "Token", "Memo"].map(dataOf);
  const [source, , destination] = instructions[2].accountIndices;
  return {
    nonce: nonceOf({ blockhash, computeUnits: limit.readUInt32LE(1), memo: String(memo) }, transfers.slice(1)),
    to: owners.get(staticAccounts[destination]),
    amount: transfers.reduce((sum, transfer) => sum + transfer.readBigUInt64LE(1), 0n),
    ...{ blockhash, wire, source },
  };
}

/** A transaction dies at a block height, whatever any clock says. Only the account's history shows whether it landed. */
export const solana = {
  token,
  payer,
  payees,
  signature: `0x${"11".repeat(64)}`,
  createChain: (time, random) => createChain(time, token, payer, random),
  observer(reader, clock) {
    const node = new Node(token.network, "simulated", reader.request);
    const nodes = { onAny: (_network, work) => work(node), demote() {} };
    return createObserver({ clock, tokens: () => [token], withdrawals: () => [] }, nodes, token.network, payer);
  },
  invoice: ({ lifetime }, amount, payTo) =>
    invoiceFor({
      ...{ scheme: "exact", network: token.network, asset: token.address, amount, payTo },
      ...{ maxTimeoutSeconds: lifetime, extra: { feePayer } },
    }),
  claim,
  paymentIn,
  read: (payment) => readTransaction(payloadOf(payment).transaction),
};

const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

/** The same by MPP, where a transaction has no memo to set it apart, and some prices are split. */
export const solanaByMpp = {
  ...solana,
  invoice({ host }, amount, recipient) {
    const splits = Number(amount) % 20_000 === 0 ? [{ recipient: feePayer, amount: "100" }] : [];
    const methodDetails = { network: "devnet", feePayer: true, feePayerKey: feePayer, splits };
    const request = encode({ amount, currency: token.address, recipient, methodDetails });
    return {
      "www-authenticate": `Payment id="1", realm="${host}", method="solana", intent="charge", request="${request}"`,
    };
  },
  claim: (success) => ({ "payment-receipt": encode({ method: "solana", status: success ? "success" : "failed" }) }),
  paymentIn: (headers) => headers.authorization,
  read: (payment) =>
    readTransaction(JSON.parse(Buffer.from(payment.replace("Payment ", ""), "base64url")).payload.transaction),
};
