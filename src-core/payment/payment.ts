import type { HeaderMap } from "../invoice/decode.ts";
import type { Claim } from "../invoice/read-claim.ts";
import type { Address, Hex } from "../money/catalog.ts";
import type { AskReason, PricedOffer } from "../policy/facts.ts";
import type { GuardResult } from "./receipt.ts";

export type PaymentState =
  "waiting" | "approved" | "denied" | "expired" | "reserved" | "released" | "sent" | "settled" | "lapsed";

/** The only moves that a payment can make. */
export const NEXT_STATES: Readonly<Record<PaymentState, readonly PaymentState[]>> = {
  waiting: ["approved", "denied", "expired"],
  approved: ["reserved", "expired"],
  reserved: ["sent", "released"],
  sent: ["settled", "lapsed"],
  // Both only by a reorganisation.
  settled: ["sent"],
  lapsed: ["settled"],
  denied: [],
  expired: [],
  released: [],
};

/** `failed` means that the merchant was sent the payment and did not deliver. */
export type Delivery = "none" | "failed" | "delivered" | "handed_over";

/** Where the invoice came from, after any redirects, and what is left of the caller's request there. */
export interface Target {
  url: string;
  method: string;
  keepsBody: boolean;
  keepsCredentials: boolean;
  /** The origin that sent the request on to another host over plain http, where anyone on the way could have done so. */
  steeredBy?: string;
}

/** A delivered response, without its body. */
export interface Content {
  receiptId: string;
  at: number;
  status: number;
  /** Only those that describe the body or the payment. */
  headers: HeaderMap;
  bytes: number;
  sha256: string;
  /** Null while the body is only in memory. */
  path: string | null;
}

/** With its offer, everything needed to sign a payment, the first time and again. Times are in seconds. */
export interface Authorization {
  payer: Address;
  nonce: Hex;
  validAfter: number;
  validBefore: number;
  /** The token's EIP-2612 nonce, where a permit goes with the payment. */
  permitNonce: string | null;
}

export interface Reservation extends Authorization {
  at: number;
  day: string;
  /** The receipt of the first attempt to send. It alone shows the amount, so that receipts add up. */
  receiptId: string;
}

/** What the chain showed. */
export interface Finding {
  kind: "transfer" | "nonce_used" | "expired" | "cancelled" | "imported";
  at: number;
  /** −1 for spending imported from another tool, which was never looked for on the chain. */
  block: number;
  blockTime: number | null;
  txHash: Hex | null;
  logIndex: number | null;
  /** Strings of integers. For `upto`, what was really charged. */
  chargedAtomic: string;
  chargedMicroUsd: string;
  /**
   * What a metered payment did not take. While a reorganisation could let the same signature take it after all, it is
   * `held`. The finding that ends that wait says `returned`.
   */
  rest?: "held" | "returned";
}

/** One purchase's money, from the invoice to the chain's finding. Times are in ms. */
export interface Payment {
  id: string;
  state: PaymentState;
  createdAt: number;
  /** When the state last changed. */
  changedAt: number;

  agent: string;
  method: string;
  url: string;
  host: string;
  /** Of the method, URL and body. */
  requestHash: string;
  headersHash: string;
  mandate: string | null;
  /** The agent's words. */
  reason: string | null;

  test: boolean;
  offer: PricedOffer;
  offeredAt: number;
  target: Target;
  /** Why the owner was asked; empty if they were not. */
  asks: AskReason[];
  /** The rule that let it pay, or that asked. */
  rule: string;
  guards: GuardResult[];

  reservation: Reservation | null;
  /** The receipt owed for an attempt that has begun and not ended. After a crash, it is written from this row. */
  openReceiptId: string | null;
  lastAttemptAt: number | null;
  /** The merchant's Retry-After. */
  retryAt: number | null;
  resentSettled: boolean;
  /** Where the merchant redirected to after taking the payment, if the content has yet to come from there. */
  resultAt?: Target;
  /** The payment that the owner approved in this one's place. One that must never be taken up again names itself. */
  supersededBy: string | null;

  delivery: Delivery;
  content: Content | null;
  claim: Claim | null;
  finding: Finding | null;
  /** While it is sent: the chain shows it as paid, and it is held only until its record there is found. */
  seenSpent?: boolean;
}

export type ReservedPayment = Payment & { reservation: Reservation };

export function isReserved(payment: Payment): payment is ReservedPayment {
  return payment.reservation !== null;
}

/** Money that may yet move. */
export function isHeld({ state }: Payment): boolean {
  return state === "reserved" || state === "sent";
}

export function isDelivered({ delivery }: Payment): boolean {
  return delivery === "delivered" || delivery === "handed_over";
}

/** What the payment costs: its charge once settled, and its price while held. */
export function countedMicroUsd(payment: Payment): bigint {
  if (payment.state === "settled") return BigInt(payment.finding?.chargedMicroUsd ?? payment.offer.priceMicroUsd);
  return isHeld(payment) ? payment.offer.priceMicroUsd : 0n;
}

/** What the payment takes from the budgets. */
export function tallyOf(payment: Payment): { spent: bigint; held: bigint } {
  const spent = payment.state === "settled" ? countedMicroUsd(payment) : 0n;
  const mayTakeAll = isHeld(payment) || payment.finding?.rest === "held";
  return { spent, held: mayTakeAll ? payment.offer.priceMicroUsd - spent : 0n };
}
