import { createHash, randomBytes } from "node:crypto";
import type { Address } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { ChainHead } from "../observer.ts";

/** The rail's one way to move a token. */
export const TRANSFER = "spl";

/** A token account's balance at a final slot. */
export type Mark = { slot: number; balance: string };

/** A transaction that names this blockhash can land only up to that height, whatever any clock says. */
export type Lifetime = { blockhash: string; lastValidBlockHeight: number };

export interface SolanaHead extends ChainHead {
  /** The newest that is final. The view's balances are from it. */
  slot: number;
  lifetime: Lifetime;
}

/** With no `memo`, Purser chooses one. An empty one means that the transaction must have none. */
export type OfferDetail = { feePayer: Address; memo?: string };

/** With the parties and the amount, these fix every byte of a transaction. */
export type Draft = Lifetime & { memo: string; computeUnits: number };

/** `since` is from before the signature existed, so the history after it holds the transaction if it ever landed. */
export type AuthorizationDetail = Draft & { since: Mark };

/** With the nonce, this is enough to find out how a payment ended. It leaves out the memo, which may say what was bought. */
export type Trace = Pick<AuthorizationDetail, "lastValidBlockHeight" | "since">;

export function traceOf({ detail }: Authorization): Trace {
  const { lastValidBlockHeight, since } = detail as AuthorizationDetail;
  return { lastValidBlockHeight, since };
}

export function digestOf(data: string | Uint8Array): string {
  return `0x${createHash("sha256").update(data).digest("hex")}`;
}

/** Solana has no nonces. This stands for one, and can be worked out again from a transaction on the chain. */
export function nonceOf(
  { blockhash, computeUnits, memo }: Omit<Draft, "lastValidBlockHeight">,
  splits: readonly { memo?: string }[] = [],
): string {
  return digestOf(`${blockhash} ${computeUnits} ${[memo, ...splits.map((split) => split.memo ?? "")].join("\n")}`);
}

export function randomMemo(): string {
  return randomBytes(16).toString("hex");
}
