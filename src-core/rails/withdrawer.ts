import type { JsonObject } from "../invoice/offer.ts";
import type { Address, Token } from "../money/catalog.ts";
import type { Withdrawal, WithdrawalEnd } from "../payment/withdrawal.ts";
import type { SignAny } from "../wallet/signer.ts";

/** What a wallet lacks to pay for a transfer itself, as the owner should see it. */
export type GasLack = { amount: string; wallet: string; network: string };

/** Why something cannot be done now, and what would help, in words for the owner. */
export interface Blocker {
  /** May be empty where the other fields say it all. `obstacleOf` puts them together. */
  problem: string;
  gas?: GasLack;
  /** The network, where a relayer could send the transfer. */
  relayOn?: string;
}

export interface Destination {
  address: Address;
  /** What the owner should know before sending there. */
  warnings: string[];
}

export interface Parties {
  network: string;
  from: Address;
  to: Address;
  /** False for a wallet that signs authorizations only, and so cannot pay a fee of its own. */
  signsTransactions: boolean;
}

/** How a withdrawal would go. Nothing is signed for it yet. */
export interface Route extends Pick<Withdrawal, "facilitator" | "detail"> {
  /** About what it costs the wallet, with its unit. Null where a relayer pays. */
  fee: string | null;
  /** The most that the fee can take of the token itself. On most networks that is nothing. */
  feeInTokenAtomic: bigint;
}

/** What sending a withdrawal may use. */
export interface Dispatch {
  /** Rejects while the key cannot be had. */
  sign: SignAny;
  /** Resolves once the withdrawal is on disk as sent, with this detail. No signature may leave before that. */
  markAsSent(detail: JsonObject): Promise<void>;
}

/** Takes a wallet's money out on one rail. It writes nothing itself. It rejects, in words fit to show, if the chain cannot be read. */
export interface Withdrawer {
  readDestination(text: string, network: string): Promise<Destination | Blocker>;
  /** The wallet's own gas if it has enough, or else a relayer. The route also serves for any smaller amount. */
  route(parties: Parties, token: Token, amountAtomic: bigint): Promise<Route | Blocker>;
  /** The route for a wallet's unused gas, if there is more of it than its transfer costs. */
  routeGas(parties: Parties): Promise<(Route & Pick<Withdrawal, "symbol" | "decimals" | "amountAtomic">) | undefined>;
  /** Set where every transaction expires, so that none has to be replaced. */
  expires?: true;
  /** Where a transfer is signed for one relayer alone: the route by the next, for a withdrawal that has expired. */
  passOn?(withdrawal: Withdrawal): Promise<Route | undefined>;
  /** Whether the chain can take at most one of the two. */
  excludes(route: Route, withdrawal: Withdrawal): boolean;
  /** Asks the chain about an open withdrawal, and sends it if it has yet to go through. However often, it is one transfer. */
  advance(withdrawal: Withdrawal, dispatch: Dispatch): Promise<WithdrawalEnd | Blocker | undefined>;
}
