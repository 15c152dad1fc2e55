import { getCompiledTransactionMessageDecoder, getTransactionDecoder } from "@solana/kit";
import type { Address, Token } from "../../money/catalog.ts";
import type { ReservedPayment } from "../../payment/payment.ts";
import { SECOND } from "../../system/limits.ts";
import type { PaymentQueries } from "../observer.ts";
import { PROGRAMS } from "./address.ts";
import { digestOf, nonceOf } from "./detail.ts";
import type { Landed } from "./node.ts";
import { compilePayment, messageOf, tokenAccountOf } from "./transaction.ts";

/** One wallet's account for one token. */
export interface TokenAccount {
  owner: Address;
  token: Token;
  address: Address;
}

export async function accountOf(owner: Address, token: Token): Promise<TokenAccount> {
  return { owner, token, address: await tokenAccountOf(owner, token) };
}

/** What a final, successful transaction did to a token account. */
export interface Movement {
  /** The id of the deposit or loss that it may be. */
  id: string;
  signature: string;
  slot: number;
  blockTime: number | null;
  /** Below zero if money left. */
  change: bigint;
  /** Whoever gained most of the token. */
  to: Address | null;
  /** Whoever lost most of it. */
  from: Address | null;
  /** Of the signed message. Null for a version of transaction that Purser never writes. */
  digest: string | null;
  /** The payment that it would be, if it is one. */
  nonce: string | null;
}

function readMessage(wire: Buffer): (Pick<Movement, "digest" | "nonce"> & { keys: string[] }) | undefined {
  try {
    const transaction = getTransactionDecoder().decode(wire);
    const message = getCompiledTransactionMessageDecoder().decode(transaction.messageBytes);
    const instructions = message.instructions.map(({ programAddressIndex, data = [] }) => ({
      program: message.staticAccounts[programAddressIndex],
      data: Buffer.from(Uint8Array.from(data)),
    }));
    // A transfer's memo, if it has one, comes straight after it.
    const [first, ...splits] = instructions.flatMap(({ program }, index) => {
      const next = instructions[index + 1];
      return program === PROGRAMS.token ? { memo: next?.program === PROGRAMS.memo ? String(next.data) : "" } : [];
    });
    const [limit, blockhash] = [instructions[0]?.data, message.lifetimeToken];
    const nonce =
      limit?.length === 5 && first
        ? nonceOf({ blockhash, computeUnits: limit.readUInt32LE(1), ...first }, splits)
        : null;
    return { digest: digestOf(messageOf(transaction)), nonce, keys: message.staticAccounts };
  } catch {
    return undefined;
  }
}

/** It goes by the balances before and after, so it sees money leave by any instruction, program or delegate. */
export function readMovement(signature: string, landed: Landed, { owner, token, address }: TokenAccount): Movement {
  const { preTokenBalances, postTokenBalances, loadedAddresses: loaded, err } = landed.meta;
  const message = err == null ? readMessage(landed.transaction) : undefined;
  const keys = message && [...message.keys, ...(loaded?.writable ?? []), ...(loaded?.readonly ?? [])];
  const gains = new Map<Address | null, bigint>();
  let change = 0n;
  for (const [sign, balances] of [
    [-1n, preTokenBalances],
    [1n, postTokenBalances],
  ] as const) {
    for (const { accountIndex, mint, owner: holder = null, uiTokenAmount } of balances) {
      if (mint !== token.address) continue;
      const amount = sign * BigInt(uiTokenAmount.amount);
      if (holder === owner && (keys?.[accountIndex] ?? address) === address) change += amount;
      else gains.set(holder, (gains.get(holder) ?? 0n) + amount);
    }
  }
  const most = (sign: bigint): Address | null =>
    [...gains].filter(([, gain]) => gain * sign > 0n).sort(([, a], [, b]) => Number((b - a) * sign))[0]?.[0] ?? null;
  const blockTime = landed.blockTime ? landed.blockTime * SECOND : null;
  const { digest = null, nonce = null } = message ?? {};
  const id = `${signature}:${address}`;
  return { id, signature, slot: landed.slot, blockTime, change, to: most(1n), from: most(-1n), digest, nonce };
}

/** Anyone can copy a memo. Only the very message that was signed is the payment, and the chain takes that once. */
export async function paymentIn(
  { nonce, digest }: Movement,
  { owner, token }: TokenAccount,
  payments: PaymentQueries,
): Promise<ReservedPayment | undefined> {
  const payment = nonce === null ? undefined : payments.byNonce(token.network, token.address, owner, nonce);
  if (!payment) return undefined;
  return digestOf(messageOf(await compilePayment(payment.offer, payment.reservation))) === digest ? payment : undefined;
}
