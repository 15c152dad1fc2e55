import { hash } from "node:crypto";
import type { Declared } from "../invoice/describe-wire.ts";
import type { PassedOver } from "../invoice/offer.ts";
import type { Claim } from "../invoice/read-claim.ts";
import type { Address, Hex } from "../money/catalog.ts";
import type { Finding, Payment, PaymentState } from "./payment.ts";

/** The append-only records. Amounts are strings of integers, and times are in ms. */

export const OUTCOMES = [
  "free",
  "dry_run",
  "policy_denied",
  "guard_blocked",
  "approval_pending",
  "approval_queued",
  "approval_denied",
  "approval_timeout",
  "payment_in_progress",
  "paid_delivered",
  "paid_not_delivered",
  "payment_rejected",
  "unknown_settlement",
  "fetch_error",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface GuardResult {
  id: "trust" | "safety";
  verdict: "pass" | "warn" | "block" | "unavailable";
  /** Why, in our words. */
  detail: string;
  latencyMs: number;
  costMicroUsd: string;
}

export interface RecordedQuote extends Declared {
  scheme: string;
  network: string;
  asset: Address;
  symbol: string;
  payTo: Address;
  amountAtomic: string;
  priceMicroUsd: string;
  lifetimeSeconds: number;
  description: string | null;
}

/** How one call ended. */
export interface Receipt {
  kind: "receipt";
  id: string;
  ts: number;
  agent: string;
  method: string;
  url: string;
  host: string;
  test: boolean;
  dryRun: boolean;
  intentId: string | null;
  mandate: string | null;
  reason: string | null;
  outcome: Outcome;
  denyCode: string | null;
  rule: string | null;
  explanation: string | null;
  verdictPath: string[];
  quote: RecordedQuote | null;
  passedOver: PassedOver[];
  budgets: { day: string; host: string; total: string | null } | null;
  guards: GuardResult[];
  paymentId: string | null;
  http: {
    status: number;
    contentType: string | null;
    bodyBytes: number | null;
    bodySha256: string | null;
    totalMs: number;
  } | null;
  claim: Claim | null;
  notes: string[];
}

/** A payment entered a state. */
export interface PaymentEvent {
  kind: "payment";
  ts: number;
  paymentId: string;
  state: PaymentState;
  /** Everything about the row that budgets and the chain depend on, so that an edit to the row shows. */
  terms: string;
  finding: Finding | null;
}

/** Money left the wallet without a Purser payment. */
export interface Outflow {
  kind: "outflow";
  /** The transaction's hash and the log's index. */
  id: string;
  ts: number;
  network: string;
  symbol: string;
  decimals: number;
  from: Address;
  to: Address;
  amountAtomic: string;
  txHash: Hex;
}

/** Something that changed what Purser may do. */
export interface OwnerEvent {
  kind: "owner";
  ts: number;
  action:
    | "pause"
    | "resume"
    | "accept_policy"
    | "clear_autodeny"
    | "set_wallet"
    | "back_up_key"
    | "import"
    | "join_fleet"
    | "leave_fleet";
  detail: string | null;
}

export type LedgerRecord = Receipt | PaymentEvent | Outflow | OwnerEvent;

export interface Head {
  seq: number;
  hash: string;
}

export const EMPTY_HEAD: Head = { seq: 0, hash: "" };

export function chainHash(previous: Head, body: string): string {
  return hash("sha256", `${previous.seq + 1}\n${previous.hash}\n${body}`);
}

export function termsOf({ offer, reservation: r, host, agent, mandate, test }: Payment): string {
  const { token, payTo, amountAtomic, priceMicroUsd } = offer;
  const reserved = r ? [r.payer, r.nonce, r.validBefore, r.at, r.day] : [];
  return [
    token.network,
    token.address,
    payTo,
    amountAtomic,
    priceMicroUsd,
    test,
    host,
    mandate,
    ...reserved,
    agent,
  ].join(" ");
}
