import type { Address, Token } from "../money/catalog.ts";

export type JsonObject = Record<string, unknown>;

/** How the merchant wants the payment written, with what must be echoed. Only this folder looks inside. */
export type Wire =
  | { format: "x402v1"; accepted: JsonObject }
  | { format: "x402v2"; accepted: JsonObject; resource: unknown; extensions: JsonObject | undefined }
  | { format: "parallel"; accepted: JsonObject }
  | { format: "mpp"; challenge: Record<string, string> };

/** One way to pay an invoice, with every term checked. */
export interface Offer {
  /** With `upto`, the amount is a maximum and the merchant charges what was used. */
  scheme: "exact" | "upto";
  transfer: "eip3009" | "permit2";
  token: Token;
  amountAtomic: bigint;
  payTo: Address;
  /** The longest that the merchant lets an authorization live. */
  lifetimeSeconds: number;
  /** When the invoice itself stops being payable, in ms. */
  expiresAt: number | null;
  /** The nonce, where the invoice dictates it. */
  nonce: `0x${string}` | null;
  /** The only account that may settle an `upto` payment. */
  facilitator: Address | null;
  /** The merchant takes an EIP-2612 permit in place of an allowance for Permit2. */
  takesPermit: boolean;
  /** The merchant's words. */
  description: string | null;
  wire: Wire;
}

/** Why an offer or a whole invoice cannot be paid. `detail` is our sentence and holds none of the merchant's words. */
export interface Flaw {
  cause: string;
  detail: string;
}

export interface PassedOver extends Flaw {
  /** The offer's place in the invoice, from 0. */
  index: number;
}

export interface Invoice {
  offers: { index: number; offer: Offer }[];
  passedOver: PassedOver[];
}

export function flaw(cause: string, detail: string): Flaw {
  return { cause, detail };
}

export function isFlaw(value: unknown): value is Flaw {
  return typeof value === "object" && value !== null && "cause" in value;
}
