import type { ContractFunctionParameters } from "viem";
import type { Offer } from "../../invoice/offer.ts";
import type { SignedPayload } from "../../invoice/payment-header.ts";
import type { Authorization } from "../../payment/payment.ts";
import type { Sign } from "../../wallet/signer.ts";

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
