import type { ContractFunctionParameters, TypedDataDefinition } from "viem";
import type { Offer } from "../invoice/offer.ts";
import type { SignedPayload } from "../invoice/payment-header.ts";
import type { Address, Hex } from "../money/catalog.ts";

/** With its offer, everything needed to sign a payment, the first time and again. Times are in seconds. */
export interface Authorization {
  payer: Address;
  nonce: Hex;
  validAfter: number;
  validBefore: number;
  /** The token's EIP-2612 nonce, where a permit goes with the payment. */
  permitNonce: string | null;
}

export type Sign = (typedData: TypedDataDefinition) => Promise<Hex>;

/** A read-only contract call, and the meaning of its answer. */
export interface Question<T> {
  call: ContractFunctionParameters;
  read(answer: unknown): T;
}

/** One way of moving a token on a signature. */
export interface Scheme {
  build(offer: Offer, authorization: Authorization, sign: Sign): Promise<SignedPayload>;
  /** True once the nonce is spent or cancelled: the chain's state does not tell which. */
  nonceUsed(offer: Offer, authorization: Authorization): Question<boolean>;
}
