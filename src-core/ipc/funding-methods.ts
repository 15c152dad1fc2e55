import type { MoneyKind } from "./statement-methods.ts";
import type { BalanceView } from "./views.ts";

/** Putting money in, and finding what went astray. */

/** A balance that the wallet's own list leaves out: on a network that is not enabled, or in a retired wallet. */
export interface FoundMoney extends BalanceView {
  balance: string;
  /** The retired wallet that holds it. Null is the present one. */
  retired: string | null;
  /** Set instead where a reserve holds it: a past one, or the present one on another network or in another token. */
  reserve?: string;
}

export interface MoneySearch {
  /** Real money first, and then the most valuable. */
  found: FoundMoney[];
  /** The names of the networks that answered. */
  searched: string[];
  /** Money may be there all the same. */
  unread: { networkName: string; problem: string }[];
}

/** A payment that was refused for want of money, for as long as the wallet still cannot cover it. */
export interface Shortfall extends MoneyKind {
  agent: string;
  host: string;
  priceUsd: number;
}
