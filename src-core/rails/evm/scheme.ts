import type { ContractFunctionParameters, Hex } from "viem";
import type { Offer } from "../../invoice/offer.ts";
import type { Credential } from "../../invoice/payment-header.ts";
import type { Address } from "../../money/catalog.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Sign } from "../../wallet/signer.ts";

export type Transfer = "eip3009" | "permit2";

/** An offer's `detail` on this rail. */
export type OfferDetail = {
  /** Where the invoice dictates it. */
  nonce?: Hex;
  /** The only account that may settle an `upto` payment. */
  facilitator?: Address;
  /** The merchant takes an EIP-2612 permit in place of an allowance for Permit2. */
  takesPermit?: boolean;
};

/** An authorization's `detail` on this rail. */
export type AuthorizationDetail = {
  /** The token's EIP-2612 nonce, where a permit goes with the payment. */
  permitNonce?: string;
  /** What an mppx server needs to check the nonce against its route. */
  routeSalt?: string;
};

/** A read-only contract call, and the meaning of its answer. */
interface Question<T> {
  call: ContractFunctionParameters;
  read(answer: unknown): T;
}

/** One way of moving a token on a signature. */
export interface Scheme {
  build(offer: Offer, authorization: Authorization, sign: Sign): Promise<Omit<Credential, "payer">>;
  /** True once the nonce is spent or cancelled: the chain's state does not tell which. */
  nonceUsed(offer: Pick<Offer, "token">, authorization: Pick<Authorization, "payer" | "nonce">): Question<boolean>;
}
