import type { Address, Token } from "../money/catalog.ts";

export type JsonObject = Record<string, unknown>;

/** Set where the payment goes inside an MCP message, and not in a header. */
export type InMessage = { dialect: "x402" | "cloudflare" | "x402-mcp" } | { dialect: "mpp"; challenge: unknown };

/** How the merchant wants the payment written, with what must be echoed. */
export type Wire = { inMessage?: InMessage } & (
  | { format: "x402v1"; accepted: JsonObject }
  | { format: "x402v2"; accepted: JsonObject; resource: unknown; extensions: JsonObject | undefined }
  | { format: "parallel"; accepted: JsonObject }
  | { format: "mpp"; challenge: Record<string, string> }
);

/** One entry of an invoice, out of its envelope. A rail checks the rest of it, and makes it an offer. */
export type InvoiceEntry = { description: string | null } & (
  | {
      protocol: "x402";
      version: 1 | 2;
      scheme: Offer["scheme"];
      accepted: JsonObject;
      extra: JsonObject;
      resource: unknown;
      extensions: JsonObject | undefined;
      paymentFlow: Offer["paymentFlow"];
    }
  | { protocol: "mpp"; challenge: Record<string, string>; request: JsonObject }
);

/** A part of an offer's amount that goes to another payee. It is stored as it is, so its amount is a string. */
export interface Split {
  payTo: Address;
  amountAtomic: string;
  /** The merchant's, for this transfer. */
  memo?: string;
  /** The merchant's fee payer opens the payee's token account if need be. */
  opensAccount?: true;
}

/** One way to pay an invoice, with every term checked. */
export interface Offer {
  /** With `upto`, the amount is a maximum and the merchant charges what was used. */
  scheme: "exact" | "upto";
  /** How the token moves, by its rail's name for it. */
  transfer: string;
  token: Token;
  amountAtomic: bigint;
  /** The most that the network's fee can take on top, in the same token. Absent where someone else pays it. */
  maxFeeAtomic?: bigint;
  /** It gets the amount, less any splits. */
  payTo: Address;
  /** Never empty. */
  splits?: Split[];
  /** The longest that the merchant lets an authorization live. */
  lifetimeSeconds: number;
  /** When the invoice itself stops being payable, in ms. */
  expiresAt: number | null;
  /** The merchant says that it settles before it serves, so a request that fails is charged too. */
  paymentFlow?: "upfront";
  /** The invoice does not show that its server reads the payment as Purser writes it, so any other offer goes first. */
  doubtful?: true;
  /** The rest, which only its rail reads. */
  detail: JsonObject;
  /** The merchant's words. */
  description: string | null;
  wire: Wire;
}

/** The most that paying an offer can take from the wallet. This is what is priced, held and counted against the caps. */
export function mostAtomic({ amountAtomic, maxFeeAtomic = 0n }: Pick<Offer, "amountAtomic" | "maxFeeAtomic">): bigint {
  return amountAtomic + maxFeeAtomic;
}

/** Whether it may cost less than its price. */
export function isCeiling({ scheme, maxFeeAtomic }: { scheme: string; maxFeeAtomic?: bigint | string }): boolean {
  return scheme === "upto" || maxFeeAtomic !== undefined;
}

export const UPFRONT_WARNING = "This merchant takes the money first, so a request that fails is charged too.";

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
