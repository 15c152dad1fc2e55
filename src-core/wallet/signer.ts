import type { Hex, TransactionSerializable, TypedDataDefinition } from "viem";
import type { Address } from "../money/catalog.ts";
import type { Refusal } from "../policy/refusal.ts";

export type Sign = (typedData: TypedDataDefinition) => Promise<Hex>;

/** Signs plain text, by EIP-191. */
export type SignText = (text: string) => Promise<Hex>;

/** Gives the signed transaction, ready to send. */
export type SignTransaction = (what: { transaction: TransactionSerializable }) => Promise<Hex>;

/** Why the key is used. Only a payment and a withdrawal may move money. */
export type Purpose = "payment" | "withdrawal" | "report" | "sign-in";

/** Every kind of wallet comes down to this. */
export interface Signer {
  address: Address;
  sign: Sign;
  /** Absent for an embedding program's account that signs only typed data. */
  signText?: SignText;
  /** Absent for such an account too. */
  signTransaction?: SignTransaction;
  /** Throws if this core may no longer use the key for that. */
  check?(purpose: Purpose): void;
}

export interface SignerSource {
  /** Known even while the key cannot be read. */
  readonly address: Address | null;
  /** The signer, if it can be had without waiting. */
  ready(): Signer | undefined;
  unlock(): Promise<Signer | Refusal>;
}
