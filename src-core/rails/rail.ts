import type { Flaw, InvoiceEntry, JsonObject, Offer } from "../invoice/offer.ts";
import type { Credential } from "../invoice/payment-header.ts";
import type { SignInMessage, SignInProof } from "../invoice/sign-in.ts";
import type { ZeroInvoice, ZeroTerms } from "../invoice/zero-invoice.ts";
import type { Address, Token } from "../money/catalog.ts";
import type { Transport } from "../net/transport.ts";
import type { Authorization } from "../payment/payment.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Clock } from "../system/clock.ts";
import type { SignAny, SignText } from "../wallet/signer.ts";
import type { AbandonedHold, HoldEnding } from "./abandoned.ts";
import type { Audit } from "./audit.ts";
import type { AccountHistory } from "./history.ts";
import type { ChainView, Observer, TokenBalance } from "./observer.ts";
import type { ReserveRail, WatchedReserve } from "./reserve-rail.ts";
import type { Withdrawer } from "./withdrawer.ts";

/** What an authorization is made from. */
export interface Funds {
  payer: Address;
  /** By the chain's clock. */
  now: number;
  /** The longest that the merchant and the policy let it live. */
  lifetimeSeconds: number;
  view: ChainView | null;
  /** What open payments and withdrawals in this token take from the balance ("token"), or from one of the rail's own `draws`. */
  held(pool: string): bigint;
  isUsed(nonce: string): boolean;
}

/** What a rail needs to reach its chains. The functions give what the accepted policy and the ledger say now. */
export interface RailDeps {
  transport: Transport;
  clock: Clock;
  tokens(): readonly Token[];
  /** Undefined for a network that is not enabled. */
  endpointUrls(network: string): readonly string[] | undefined;
  facilitatorUrls(): readonly string[];
  withdrawals(network: string, from: Address): readonly Withdrawal[];
  reserveOf?(network: string, wallet: Address): WatchedReserve | undefined;
}

export type ChainAccess = Pick<RailDeps, "transport" | "endpointUrls">;

/** The parts of a rail that talk to its chains. Only `checkPayees` is on the payment path. */
export interface ConnectedRail {
  observer(network: string, payer: Address): Observer;
  /** One reading of each token, on any network, which leaves no cursor. It rejects, in words fit to show, if no endpoint answers. */
  balances(network: string, account: Address, tokens: readonly Token[]): Promise<(TokenBalance | undefined)[]>;
  /** Why no payment could reach an offer's payees. Absent where any address can be paid. */
  checkPayees?(offer: Offer): Promise<Refusal | undefined>;
  audit: Audit;
  history: AccountHistory;
  withdrawer: Withdrawer;
  /** Absent where no transfer can be signed for a day ahead. */
  reserve?: ReserveRail;
}

/** How a rail answers an invoice of zero. Nothing that it signs can move money. */
export interface ZeroRail {
  read(terms: InvoiceEntry, tokens: readonly Token[], now: number): ZeroInvoice | Flaw;
  /** It signs nothing. `terms` say what `credential` will ask to have signed. */
  prepare(
    zero: ZeroInvoice,
    funds: Funds,
  ): { terms: ZeroTerms; credential(sign: SignAny): Promise<Credential> } | Refusal;
}

/** A family of chains. Nothing outside its folder knows how it moves a token. */
export interface Rail {
  /** As the catalog names it. */
  name: string;
  /** The first part of its networks' CAIP-2 ids. */
  namespace: string;
  takes(terms: InvoiceEntry): boolean;
  readOffer(terms: InvoiceEntry, tokens: readonly Token[], now: number): Offer | Flaw;
  /** The most that the network's fee can take from the wallet, if an invoice leaves it to the payer. Absent where none can. */
  maxFeeAtomic?(token: Token): bigint;
  /** Whoever besides the payee gets a say in the money, so that an approval can be held to them. */
  otherParties(offer: Pick<Offer, "detail">): string[];
  /** Whether the chain has to be read just before this offer is authorized. */
  readsFirst(offer: Offer): boolean;
  /** It waits for nothing and signs nothing. What it returns is stored before anything is signed. */
  authorize(offer: Offer, funds: Funds): Authorization | Refusal;
  /** The same payment every time. */
  credential(offer: Offer, authorization: Authorization, sign: SignAny): Promise<Credential>;
  /** Proves to a merchant whose account this is. It moves nothing. */
  signIn(message: SignInMessage, network: string, account: Address, sign: SignText): Promise<SignInProof>;
  /** Absent where an invoice of zero could be answered only with a transaction. */
  zero?: ZeroRail;
  /** An address as people should see it. */
  showAddress(address: Address): string;
  /** What `readEndings` needs besides the nonce. Absent where that is enough. */
  traceOf?(authorization: Authorization): JsonObject;
  /** How each of one network's holds ended. It needs no ledger, and rejects if no endpoint answers. */
  readEndings(access: ChainAccess, network: string, holds: AbandonedHold[]): Promise<HoldEnding[]>;
  /** Called once for each core. */
  connect(deps: RailDeps): ConnectedRail;
}
