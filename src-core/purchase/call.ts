import type { HeaderMap } from "../invoice/decode.ts";
import type { MerchantHistory } from "../ledger/merchants.ts";
import type { Body } from "../net/body.ts";
import type { Payment } from "../payment/payment.ts";
import type { Receipt } from "../payment/receipt.ts";
import type { Tightening } from "../policy/facts.ts";
import type { RequestInput } from "./request.ts";

export type Progress =
  { stage: "approval" } | { stage: "paying" } | { stage: "download"; bytes: number; total: number | null };

export interface ResponseHead {
  url: string;
  status: number;
  headers: HeaderMap;
}

/** Takes a body as it arrives. A returned promise holds the download back until the reader has caught up. */
export type BodySink = (chunk: Uint8Array) => void | Promise<void>;

/** One caller asking for one thing. */
export interface Call extends RequestInput {
  agent: string;
  tightening: Tightening;
  /** `dry` and `quote` stop just short of reserving. A quote does not download a free answer either. */
  mode: "pay" | "dry" | "quote";
  intentId?: string;
  reason?: string;
  /** A token's symbol, preferred where the invoice offers it. */
  payWith?: string;
  /** For the safety guard. */
  screen?: { tokenAddress: string; chain: string };
  /** A guard paying its own fee is not guarded in turn. */
  unguarded?: boolean;
  /** Aborted when the caller gives up or is gone. */
  signal: AbortSignal;
  /** The caller has no deadline of its own, so it is never told to come back. */
  patient?: boolean;
  onProgress?(progress: Progress): void;
  /** Offered a successful response that this call itself is fetching. The whole body is still in the result. */
  stream?(head: ResponseHead): BodySink;
}

export interface CallResponse extends ResponseHead {
  body: Body;
  /** Set when the content was fetched for an earlier call. */
  ageMs: number | null;
}

/** Whoever shows a result must say whether the caller got it: paid content is kept until then. */
export interface Handover {
  /** `keepFile` says that the caller was given the body's path. It resolves once this is committed, and never rejects. */
  received(keepFile: boolean): Promise<void> | void;
  /** May also follow `received`, when a cancellation crossed the answer. */
  lost(): void;
}

export interface Ending {
  receipt: Receipt;
  payment: Payment | null;
  /** About the purchase that the call names. */
  charged: "no" | "yes" | "maybe";
  /** What happened and what to do now, in Purser's words. */
  next: string;
  retryAt: number | null;
  response: CallResponse | null;
  /** For a dry run or quote. */
  decision: "would_pay" | "would_ask" | "would_deny" | "free" | null;
  history: MerchantHistory | null;
}

export interface CallResult extends Ending {
  handover: Handover;
}
