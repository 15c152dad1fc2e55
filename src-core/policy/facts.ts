import type { Offer } from "../invoice/offer.ts";
import type { Address } from "../money/catalog.ts";
import type { LiveGrant } from "./grant.ts";
import type { HostPattern, Site } from "./hosts.ts";
import type { Refusal } from "./refusal.ts";
import type { MandateLimits } from "./schema.ts";
import type { AutoDenial } from "./strikes.ts";

export interface PricedOffer extends Offer {
  /** For `upto`, the maximum. */
  priceMicroUsd: bigint;
}

/** The mandate that a client's configuration chose. `id` names its budget in the ledger. */
export type MandateClaim =
  | { kind: "named"; id: string }
  | { kind: "signed"; id: string; issuer: Address; wallet: Address | null; limits: MandateLimits }
  /** From the verifier of a program that embeds the core, which is the owner's own code. */
  | { kind: "verified"; id: string; limits: MandateLimits; network?: string; asset?: string; resource?: string }
  | { kind: "unreadable"; id: string };

/** One `purser run`, and what it holds every payment under it to. */
export interface Run {
  id: string;
  agent?: string;
  maxMicroUsd: bigint | null;
  budgetMicroUsd: bigint | null;
  /** Any host, unless given. */
  hosts?: readonly HostPattern[];
}

/** What a client or a call asks for. Each can only take away from what the policy allows. */
export interface Tightening {
  testOnly: boolean;
  mandate: MandateClaim | null;
  maxMicroUsd: bigint | null;
  /** A daily cap for this client's own payments. */
  agentDailyMicroUsd?: bigint;
  /** Each `purser run` that the client is under, outermost first. */
  runs?: readonly Run[];
  /** What the client calls itself. Under a run it pays as the run's agent instead. */
  ownAgent?: string;
  onlyNetwork?: string;
  /** Do not use the policy's leave to pay over plain http. */
  secureOnly?: boolean;
  /** Why this client may not pay at all. */
  barred?: Refusal;
  /** Refuse rather than ask the owner. */
  neverAsk?: boolean;
}

export interface WindowScope {
  payTo?: Address;
  mandate?: string;
}

/** Settled money plus holds, in micro-dollars, in the tally (test or real) that the offer belongs to. */
export interface Spent {
  day: bigint;
  host: bigint;
  agent: bigint;
  total: bigint;
  inWindow(spanMs: number, scope: WindowScope): bigint;
  inRun(id: string): bigint;
}

/** An earlier payment for the same purchase that makes another one the owner's decision. */
export type Repeat = "paid_before" | "unverified" | "uncollected" | "others_cookies";

export type AskReason = "threshold" | "above_quote" | Repeat;

/** What is known of a call whatever it would sign. */
export interface CallFacts {
  now: number;
  agent: string;
  /** Where the invoice came from. */
  site: Site;
  /** The same, as a URL without its query. */
  resource: string;
  /** A plain http site that redirected there. */
  steeredBy: Site | null;
  payer: Address | null;
  tightening: Tightening;
  /** From the accepted policy alone. */
  mandateIssuers: readonly Address[];
  paused: boolean;
}

/** Everything that a decision rests on. */
export interface PolicyFacts extends CallFacts {
  offer: Omit<PricedOffer, "wire">;
  /** Added to `now`, it gives the time on the offer's chain. */
  correctionMs?: number;
  autoDeniedUntil: AutoDenial | null;
  spent: Spent;
  /** Every agent's. */
  grants: readonly LiveGrant[];
  quotedMicroUsd: bigint | null;
  repeat: Repeat | null;
}
