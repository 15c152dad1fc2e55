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
import {
  findAssociatedTokenPda,
  getCreateAssociatedTokenIdempotentInstructionAsync,
  getTransferCheckedInstruction,
  TOKEN_PROGRAM_ADDRESS,
} from "@solana-program/token";
import type { Offer } from "../../invoice/offer.ts";
import { payeesOf } from "../../invoice/splits.ts";
import type { Address, Token } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { SignMessage } from "../../wallet/signer.ts";
import { PROGRAMS } from "./address.ts";
import type { AuthorizationDetail, Draft, OfferDetail } from "./detail.ts";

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

/** Opens the owner's account for a token, if there is none. */
export function openingOf(token: Token, owner: Address, rentPayer: Address): Promise<Instruction> {
  const [payer, mint] = [createNoopSigner(address(rentPayer)), address(token.address)];
  return getCreateAssociatedTokenIdempotentInstructionAsync({ payer, owner: address(owner), mint });
}

function memoOf(text: string | undefined): Instruction[] {
  return text ? [{ programAddress: MEMO_PROGRAM, data: Buffer.from(text) }] : [];
}

/** In the order that facilitators demand. The price is in millionths of a lamport for each compute unit. */
export function compile(
  feePayer: Address,
  draft: Draft,
  instructions: Instruction[],
  microLamports = 1,
  splits: Instruction[] = [],
): Transaction {
  const lifetime = { blockhash: blockhash(draft.blockhash), lastValidBlockHeight: BigInt(draft.lastValidBlockHeight) };
  const all = [
    getSetComputeUnitLimitInstruction({ units: draft.computeUnits }),
    getSetComputeUnitPriceInstruction({ microLamports }),
    ...instructions,
    ...memoOf(draft.memo),
    ...splits,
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
  offer: Omit<Offer, "wire">,
  { payer, detail }: Authorization,
): Promise<Transaction> {
  const { token, splits = [] } = offer;
  const { feePayer } = offer.detail as OfferDetail;
  const transfers = await Promise.all(
    payeesOf(offer).map(({ to, amountAtomic }) => transferOf(token, payer, to, amountAtomic)),
  );
  const open = (owner: Address): Promise<Instruction> => openingOf(token, owner, feePayer);
  const others: Instruction[] = [];
  for (const [index, { payTo, memo, opensAccount }] of splits.entries())
    others.push(...(opensAccount ? [await open(payTo)] : []), transfers[index + 1] as Instruction, ...memoOf(memo));
  return compile(feePayer, detail as AuthorizationDetail, transfers.slice(0, 1), 1, others);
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
