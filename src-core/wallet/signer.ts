import type { Hex, TypedDataDefinition } from "viem";
import type { Address } from "../money/catalog.ts";
import type { Refusal } from "../policy/refusal.ts";

export type Sign = (typedData: TypedDataDefinition) => Promise<Hex>;

/** Every kind of wallet comes down to this. */
export interface Signer {
  address: Address;
  sign: Sign;
  /** Throws if this core may no longer use the key. */
  check?(): void;
}

export interface SignerSource {
  /** The signer, if it can be had without waiting. */
  ready(): Signer | undefined;
  unlock(): Promise<Signer | Refusal>;
}
