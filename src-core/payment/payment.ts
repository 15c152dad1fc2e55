import type { JsonObject, Offer, Wire } from "../invoice/offer.ts";
import type { Claim } from "../invoice/read-claim.ts";
import type { Tally } from "../money/budget.ts";
import type { Address } from "../money/catalog.ts";
import type { AskReason } from "../policy/facts.ts";
import { APPROVAL_LIFETIME_MS, SECOND } from "../system/limits.ts";
import type { Left } from "./leaving.ts";
import type { GuardResult } from "./receipt.ts";

/** Where the money is. */
export type PaymentState =
  "waiting" | "approved" | "denied" | "expired" | "reserved" | "released" | "sent" | "settled" | "lapsed";

/** Where the answer is: `delivered` once the core has all of it, and `received` once a caller has. */
type Delivery = "none" | "failed" | "delivered" | "received";

/** Whose doing it was that a payment brought no answer. Only the merchant's is a strike against its host. */
export type Fault = "merchant" | "request" | "purser";

/** Where the invoice came from, after any redirects, and what is left of the caller's request there. */
export interface Target {
  url: string;
  method: string;
  keepsBody: boolean;
  keepsCredentials: boolean;
  /** The origin that sent the request on to another host over plain http, where anyone on the way could have done so. */
  steeredBy?: string;
}

/** With its offer, everything needed to sign a payment, the first time and again. Times are in seconds. */
export interface Authorization {
  payer: Address;
  /** Tells this payment from every other one of the payer's in its token. */
  nonce: string;
  validAfter: number;
  validBefore: number;
  /** What it uses up besides the balance while it is open, such as an allowance: amounts under the rail's own names. */
  draws: Record<string, string>;
  /** The rest, which only its rail reads. */
  detail: JsonObject;
}

export interface Reservation extends Authorization {
  at: number;
  day: string;
  /** The receipt of the first try. It alone shows the amount, so that receipts add up. */
  receiptId: string;
}

/** What the chain showed. */
export interface Finding {
  /** `counted` is the owner's word, for a hold that the chain did not decide. */
  kind: "transfer" | "nonce_used" | "expired" | "cancelled" | "imported" | "counted";
  at: number;
  /** −1 for spending imported from another tool, which was never looked for on the chain. */
  block: number;
  blockTime: number | null;
  txHash: string | null;
  logIndex: number | null;
  /** Strings of integers. For `upto`, what was really charged. */
  chargedAtomic: string;
  chargedMicroUsd: string;
  /**
   * What a metered payment did not take. While a reorganisation could let the same signature take it after all, it is
   * `held`. The finding that ends that wait says `returned`.
   */
  rest?: "held" | "returned";
  /** Its transaction failed: the network took its fee, and the merchant got nothing. */
  feeOnly?: true;
}

/** What is bought, by whom, and at what price. It is fixed once the price is reserved. */
export interface Order {
  agent: string;
  method: string;
  url: string;
  host: string;
  /** Of the method, URL and body. */
  requestHash: string;
  headersHash: string;
  /** The same without `Authorization`, for a request that names its user. */
  otherHeadersHash?: string;
  /** A hash of the person that the caller said it was for. */
  user?: string;
  /** For a model's purchase, the connection that has it. */
  connection?: string;
  /** A hash of its client's secret. */
  secret?: string;
  /** Any payer would get the same answer, so the agent's other clients may read it. */
  forAnyPayer: boolean;
  /** The connection whose cookies or remote session went with the request. They may say who is asking, so the answer is that connection's. */
  cookiesOf?: string;
  mandate: string | null;
  /** The grant that it counts against, in place of the day's and the host's caps. */
  grantId?: string;
  /** Each `purser run` whose budget it counts against. */
  runIds?: string[];
  /** The agent's words. */
  reason: string | null;
  test: boolean;
  /** `wire` is what the merchant wants echoed. It is large, so it is dropped once the payment will not be sent again. */
  offer: Omit<Offer, "wire"> & { priceMicroUsd: bigint; wire?: Wire };
  offeredAt: number;
  target: Target;
  /** Why the owner was asked; empty if they were not. */
  asks: AskReason[];
  /** The rule that let it pay, or that asked. */
  rule: string;
  guards: GuardResult[];
}

export interface Failure {
  /** When the first try failed. */
  since: number;
  /** Null while no try has reached the merchant. */
  fault: Fault | null;
  /** The merchant's Retry-After. */
  retryAt: number | null;
  /** Where the merchant redirected to after taking the payment, if the answer has yet to come from there. */
  resultAt?: Target;
}

/** One purchase, from its invoice to the chain's finding and the caller's answer. Only `transition` changes it. Times are in ms. */
export interface Payment extends Order {
  id: string;
  state: PaymentState;
  createdAt: number;
  /** When the state last changed. */
  changedAt: number;
  /** The callers' own names for it, as `intentOf` gives them. */
  intentIds: string[];
  reservation: Reservation | null;
  /** The payment that the owner approved in this one's place. */
  supersededBy: string | null;
  /** The owner's words, with a denial. */
  note?: string;

  /** The try that has begun and not ended. It owes a receipt, which after a crash is written from this row. */
  sending: { receiptId: string; afterSettling: boolean } | null;
  sentAt: number | null;
  /** It was sent once more after it had settled. */
  lastTryUsed: boolean;
  delivery: Delivery;
  /**
   * The delivered answer, which is kept under this receipt. A provisional one only says that the job was taken on.
   * `missedPoll` means that a later poll's answer was lost, and that may have been the one for which the money was taken.
   */
  answer: { receiptId: string; at: number; provisional: boolean; missedPoll?: true; deleted?: true } | null;
  /** Its caller left before the answer's end, and that was not simply to abandon it. */
  left?: { as: Exclude<Left, "abandoned">; at: number };
  /** Its answer is an event stream. */
  streams?: true;
  failure: Failure | null;
  claim: Claim | null;

  /** The chain shows the authorization as used, and has yet to show how. */
  seenSpent: boolean;
  finding: Finding | null;
}

export type ReservedPayment = Payment & { reservation: Reservation };

export function isReserved(payment: Payment): payment is ReservedPayment {
  return payment.reservation !== null;
}

/** Put to the owner, and not yet paid. */
export function isAsked({ state }: Payment): boolean {
  return state === "waiting" || state === "approved";
}

export function approvalExpiresAt({ createdAt }: Payment): number {
  return createdAt + APPROVAL_LIFETIME_MS;
}

/** Money that may yet move. */
export function isHeld({ state }: Pick<Payment, "state">): boolean {
  return state === "reserved" || state === "sent";
}

/** Money that moved, or may yet. */
export function isPaid(payment: Payment): boolean {
  return isHeld(payment) || payment.state === "settled";
}

/** It is settled, and for more than the fee of a transaction that failed. */
export function reachedMerchant({ state, finding }: Payment): boolean {
  return state === "settled" && !finding?.feeOnly;
}

export function isDelivered({ delivery }: Payment): boolean {
  return delivery === "delivered" || delivery === "received";
}

/** The merchant took the money and, by its own fault, gave nothing. */
export function isStrike(payment: Payment): boolean {
  const { finding, delivery, failure, sending } = payment;
  const tookMoney = reachedMerchant(payment) && finding?.kind !== "counted";
  return tookMoney && delivery === "failed" && failure?.fault === "merchant" && !sending;
}

/** The last moment at which the money could move, or did. Rolling windows count a payment from here. */
export function movedAt({ reservation, finding }: ReservedPayment): number {
  // Where a payment ends by the chain's height, it can land after the time that was forecast.
  if (finding?.kind === "transfer" && finding.blockTime !== null) return Math.max(reservation.at, finding.blockTime);
  return Math.max(
    reservation.at,
    Math.min(reservation.validBefore * SECOND, finding?.blockTime ?? finding?.at ?? Infinity),
  );
}

/** What the payment costs: its charge once settled, and its price while held. */
export function countedMicroUsd(payment: Payment): bigint {
  if (payment.state === "settled") return BigInt(payment.finding?.chargedMicroUsd ?? payment.offer.priceMicroUsd);
  return isHeld(payment) ? payment.offer.priceMicroUsd : 0n;
}

/** What the payment takes from the budgets. */
export function tallyOf(payment: Payment): Tally {
  const spent = payment.state === "settled" ? countedMicroUsd(payment) : 0n;
  const mayTakeAll = isHeld(payment) || payment.finding?.rest === "held";
  return { spent, held: mayTakeAll ? payment.offer.priceMicroUsd - spent : 0n };
}
