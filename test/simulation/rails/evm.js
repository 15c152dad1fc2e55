import { toHex } from "viem";
import { TOKENS } from "../../../src-core/money/catalog.ts";
import { EvmObserver } from "../../../src-core/rails/evm/watch/evm-observer.ts";
import { createChain } from "../chain.js";
import { claim, invoiceFor, payloadOf, paymentIn } from "./x402.js";

const [token] = TOKENS;
const payer = `0x${"aa".repeat(20)}`;

/** An authorization dies at a time that it names, and the token's contract remembers whether it was used. */
export const evm = {
  token,
  payer,
  payees: ["11", "22"].map((byte) => `0x${byte.repeat(20)}`),
  signature: "0x00",
  meters: true,
  createChain: (time) => createChain(time, token, payer),
  observer: (reader, clock, reserve) =>
    new EvmObserver({
      network: token.network,
      payer,
      clock,
      reserve,
      tokens: () => [token],
      readers: () => [reader],
    }),
  invoice: ({ metered, lifetime }, amount, payTo) =>
    invoiceFor({
      scheme: metered ? "upto" : "exact",
      network: token.network,
      asset: token.address,
      amount,
      payTo,
      maxTimeoutSeconds: lifetime,
      extra: { facilitatorAddress: payTo },
    }),
  claim,
  paymentIn,
  read(payment) {
    const { authorization: exact, permit2Authorization: upto } = payloadOf(payment);
    if (exact)
      return {
        nonce: exact.nonce,
        to: exact.to.toLowerCase(),
        amount: BigInt(exact.value),
        validAfter: Number(exact.validAfter),
        validBefore: Number(exact.validBefore),
      };
    const { nonce, witness, permitted, deadline } = upto;
    return {
      metered: true,
      nonce: toHex(BigInt(nonce), { size: 32 }),
      to: witness.to.toLowerCase(),
      amount: BigInt(permitted.amount),
      validAfter: Number(witness.validAfter),
      validBefore: Number(deadline),
    };
  },
};
