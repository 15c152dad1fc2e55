import {
  address,
  appendTransactionMessageInstructions,
  blockhash,
  compileTransaction,
  createNoopSigner,
  createTransactionMessage,
  getBase64EncodedWireTransaction,
  type Instruction,
  pipe,
  type Address as SolanaAddress,
  setTransactionMessageFeePayer,
  setTransactionMessageLifetimeUsingBlockhash,
  signatureBytes,
  type Transaction,
} from "@solana/kit";
import { getSetComputeUnitLimitInstruction, getSetComputeUnitPriceInstruction } from "@solana-program/compute-budget";
import { findAssociatedTokenPda, getTransferCheckedInstruction, TOKEN_PROGRAM_ADDRESS } from "@solana-program/token";
import type { Offer } from "../../invoice/offer.ts";
import type { Address, Token } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { SignMessage } from "../../wallet/signer.ts";
import { PROGRAMS } from "./address.ts";
import type { AuthorizationDetail, Draft, OfferDetail } from "./terms.ts";

const MEMO_PROGRAM = address(PROGRAMS.memo);

/** The associated token account: the one in which a wallet is paid, and the only one that Purser spends from. */
export async function tokenAccountOf(owner: Address, token: Token): Promise<SolanaAddress> {
  const seeds = { owner: address(owner), mint: address(token.address), tokenProgram: TOKEN_PROGRAM_ADDRESS };
  return (await findAssociatedTokenPda(seeds))[0];
}

export async function transferOf(token: Token, from: Address, to: Address, amount: bigint): Promise<Instruction> {
  const [source, destination] = await Promise.all([tokenAccountOf(from, token), tokenAccountOf(to, token)]);
  const [mint, authority] = [address(token.address), createNoopSigner(address(from))];
  return getTransferCheckedInstruction({ source, mint, destination, authority, amount, decimals: token.decimals });
}

/** In the order that facilitators demand. The price is in millionths of a lamport for each compute unit. */
export function compile(feePayer: Address, draft: Draft, instructions: Instruction[], microLamports = 1): Transaction {
  const lifetime = { blockhash: blockhash(draft.blockhash), lastValidBlockHeight: BigInt(draft.lastValidBlockHeight) };
  const all = [
    getSetComputeUnitLimitInstruction({ units: draft.computeUnits }),
    getSetComputeUnitPriceInstruction({ microLamports }),
    ...instructions,
    { programAddress: MEMO_PROGRAM, data: Buffer.from(draft.memo) },
  ];
  return pipe(
    createTransactionMessage({ version: 0 }),
    (message) => setTransactionMessageFeePayer(address(feePayer), message),
    (message) => setTransactionMessageLifetimeUsingBlockhash(lifetime, message),
    (message) => appendTransactionMessageInstructions(all, message),
    compileTransaction,
  );
}

/** Any other bytes would be a second payment, so a test pins them against a change in the library. */
export async function compilePayment(
  { token, payTo, amountAtomic, detail }: Omit<Offer, "wire">,
  authorization: Authorization,
): Promise<Transaction> {
  const transfer = await transferOf(token, authorization.payer, payTo, amountAtomic);
  return compile((detail as OfferDetail).feePayer, authorization.detail as AuthorizationDetail, [transfer]);
}

export function messageOf({ messageBytes }: Transaction): Uint8Array {
  return Uint8Array.from(messageBytes);
}

/** `wire` is the transaction in base64. Another's signature as fee payer is left empty. */
export async function signAs(
  signer: Address,
  transaction: Transaction,
  sign: SignMessage,
): Promise<{ wire: string; signature: Uint8Array }> {
  const hex = await sign({ message: messageOf(transaction) });
  const signature = signatureBytes(Buffer.from(hex.slice(2), "hex"));
  const signatures = { ...transaction.signatures, [signer]: signature };
  return { wire: getBase64EncodedWireTransaction({ ...transaction, signatures }), signature };
}
