import type { Flaw, Offer, Terms } from "../invoice/offer.ts";
import type { Credential } from "../invoice/payment-header.ts";
import type { SignInMessage, SignInProof } from "../invoice/sign-in.ts";
import type { Address, Token } from "../money/catalog.ts";
import type { Authorization } from "../payment/payment.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Sign, SignText } from "../wallet/signer.ts";
import type { ChainView } from "./observer.ts";

/** What an authorization is made from. */
export interface Funds {
  payer: Address;
  /** By the chain's clock. */
  now: number;
  /** The longest that the merchant and the policy let it live. */
  lifetimeSeconds: number;
  view: ChainView | null;
  /** What open payments in this token take from the balance ("token"), or from one of the rail's own `draws`. */
  held(pool: string): bigint;
  isUsed(nonce: string): boolean;
}

/** A family of chains. Nothing outside its folder knows how it moves a token. */
export interface Rail {
  /** The first part of its networks' CAIP-2 ids. */
  namespace: string;
  takes(terms: Terms): boolean;
  readOffer(terms: Terms, tokens: readonly Token[], now: number): Offer | Flaw;
  /** Whoever besides the payee gets a say in the money, so that an approval can be held to them. */
  otherParties(offer: Pick<Offer, "detail">): string[];
  /** Whether the chain has to be read just before this offer is authorized. */
  readsFirst(offer: Offer): boolean;
  /** It waits for nothing and signs nothing. What it returns is stored before anything is signed. */
  authorize(offer: Offer, funds: Funds): Authorization | Refusal;
  /** The same payment every time. */
  credential(offer: Offer, authorization: Authorization, sign: Sign): Promise<Credential>;
  /** Proves to a merchant whose account this is. It moves nothing. */
  signIn(message: SignInMessage, network: string, account: Address, sign: SignText): Promise<SignInProof>;
  /** An address as people should see it. */
  showAddress(address: Address): string;
}
