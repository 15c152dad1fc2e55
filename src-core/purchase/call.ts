import type { Carrier, HttpCarrier, RequestInput } from "../carriers/carrier.ts";
import type { AnswerHead, Body } from "../content/body.ts";
import type { ContentStore } from "../content/store.ts";
import type { Wire } from "../invoice/offer.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { MerchantHistory } from "../ledger/merchants.ts";
import type { Address, Token } from "../money/catalog.ts";
import type { Buyer } from "../payment/buyer.ts";
import type { Payment, ReservedPayment } from "../payment/payment.ts";
import type { GuardResult, Receipt } from "../payment/receipt.ts";
import type { PolicyFacts, Tightening } from "../policy/facts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import type { Chain } from "../rails/reconciler.ts";
import type { Clock } from "../system/clock.ts";
import type { Semaphore } from "../system/semaphore.ts";
import type { Departure } from "../system/shapes.ts";
import type { SignerSource } from "../wallet/signer.ts";

export type Progress =
  { stage: "approval" } | { stage: "paying" } | { stage: "download"; bytes: number; total: number | null };

/** One caller asking for one thing. */
export interface Call extends RequestInput, Buyer {
  /** HTTP unless given. */
  carrier?: Carrier;
  /** Whether the request goes out in a session with a remote server, which may say who is asking. */
  inSession?(): boolean;
  tightening: Tightening;
  /** `dry` and `quote` stop just short of reserving. A quote does not download a free answer either. */
  mode: "pay" | "dry" | "quote";
  intentId?: string;
  /** Refuse an `intentId` whose answer was received, rather than give that answer again without its buyer's secret. */
  refusesRepeats?: boolean;
  reason?: string;
  /** A token's symbol, preferred where the invoice offers it. */
  payWith?: string;
  /** For the safety guard. */
  screen?: { tokenAddress: string; chain: string };
  /** A guard paying its own fee is not guarded in turn. */
  unguarded?: boolean;
  /** Aborted when the caller gives up or is gone. */
  signal: AbortSignal;
  /** Wait for the owner for as long as the request lives, rather than tell the caller to come back. */
  patient?: boolean;
  /** A model is told to come back only once there is something to pay. Until then it waits as it would without Purser. */
  waitsIfFree?: boolean;
  onProgress?(progress: Progress): void;
  /** Offered a successful answer while it is still arriving. If it arrives whole, it is in the result too. */
  onAnswer?(response: CallResponse, receiptId: string): void;
  /** How a program left, asked as its signal aborts. Without it, leaving always abandons the answer. */
  departure?(): Departure;
}

export interface CallResponse extends AnswerHead {
  body: Body;
  /** Set when the answer was fetched for another call. */
  ageMs: number | null;
}

/** How a call ended. */
export interface Result {
  kind: "result";
  receipt: Receipt;
  payment: Payment | null;
  /** About the purchase that the call names. Of all the calls that are given one answer, only the first says yes. */
  charged: "no" | "yes" | "maybe";
  /** What happened and what to do now, in Purser's words. */
  next: string;
  retryAt: number | null;
  response: CallResponse | null;
  /** For a dry run or quote. */
  decision: "would_pay" | "would_ask" | "would_deny" | "free" | null;
  history: MerchantHistory | null;
  /** For a dry run or quote that a grant would pay. */
  grantLeftMicroUsd?: bigint;
  /** Why the merchant refused an unpaid request. It may quote a credential, so no receipt keeps it. */
  words?: string | null;
  /** For a dry run or quote, the invoice's offers as the merchant wrote them. They may say how to call it. */
  wires?: Wire[];
}

/** Whoever shows a result must say whether the caller got it. Until then the answer is that caller's. */
export interface Handover {
  /** Resolves once this is committed, and never rejects. */
  received(): Promise<void>;
  /** May also follow `received`, when a cancellation crossed the answer. */
  lost(): void;
}

export interface CallResult extends Result {
  handover: Handover;
}

/** The rules in force. */
export interface Rules {
  /** A payment must pass each. */
  policies: readonly Policy[];
  /** The only source of endpoints, tokens and mandate issuers. */
  accepted: Policy;
  /** The catalog's and the owner's. */
  tokens: readonly Token[];
}

export interface Screening {
  results: GuardResult[];
  refusal?: Refusal;
}

/** A budget that other machines spend from too. */
export interface SharedBudget {
  readonly joined: boolean;
  /** Set while the fleet is paused, or cannot be reached. */
  readonly problem?: Refusal;
  /** Whether it would take this payment now. It holds nothing. */
  check(facts: PolicyFacts, intent: string | null): Promise<Refusal | undefined>;
  /** Holds the payment's price, once however often it is asked. */
  reserve(payment: ReservedPayment, facts: PolicyFacts, intent: string | null): Promise<Refusal | undefined>;
  /** Says which ids a payment now answers. It refuses if another machine has paid for `added`. */
  rename(paymentId: string, intentIds: readonly string[], added: string | null): Promise<Refusal | undefined>;
}

/** What today's draw from the reserve can still add to the wallet. The rest is for a refusal, if that is too little. */
export interface Drawable {
  amountAtomic: bigint;
  why: string;
  retryAt?: number;
}

/** The owner's reserve, as a purchase sees it. */
export interface Draws {
  /** It waits for nothing. Undefined where no reserve pays this account in this token. */
  drawable(token: Token, payer: Address): Drawable | undefined;
  /** Reads the reserve on a network now, but gives up waiting after a few seconds. */
  refresh(network: string): Promise<void>;
  /** Resolves once the balances have changed, or else with why they have not. */
  draw(token: Token, payer: Address): Promise<Refusal | undefined>;
}

/** What the purchase path needs from the world. Tests and the simulation pass their own. */
export interface PurchaseDeps {
  ledger: Ledger;
  content: ContentStore;
  clock: Clock;
  chain: Chain;
  carrier: HttpCarrier;
  wallet: SignerSource;
  rules(): Rules | Refusal;
  /** Resolves with whether the owner can be shown a request, starting the tray if need be. */
  summonOwner(): Promise<boolean>;
  /** Undefined when no guard has anything to ask. */
  screen?(call: Call, url: string, rules: Rules): Promise<Screening> | undefined;
  fleet?: SharedBudget;
  draws?: Draws;
  /** Charged for a request's body from when its call ends, and its way in stops counting it, until its work does. */
  memory?: Semaphore;
}
