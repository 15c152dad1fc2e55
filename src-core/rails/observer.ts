import type { Payments } from "../ledger/payments.ts";
import type { Outflow } from "../ledger/record.ts";
import type { ChainEvent } from "../payment/transition.ts";

/** The ledger's payments, to read only. */
export type PaymentQueries = Pick<
  Payments,
  "get" | "byNonce" | "expiringBefore" | "holdingRest" | "settledBetween" | "signedAfter"
>;

/** What the chain says of one token and the wallet. Null is what the token does not answer. */
export interface TokenBalance {
  balance: bigint | null;
  /** For a vault: what one whole share redeems for, in the asset's smallest units. */
  assetsPerShare: bigint | null;
  /** Whether the token on the chain is as the catalog describes it. */
  matchesCatalog: boolean | null;
  /** What the reserve that pays the wallet in this token held at the same block. */
  reserveBalance?: bigint;
}

export interface ChainHead {
  /** In seconds. */
  timestamp: number;
}

/** The outcome of the last pass over one network. */
export interface ChainView {
  at: number;
  /** Why the chain could not be read. The rest is then from the last pass that could. */
  problem: string | null;
  /** Why transfers that are needed could not be read, though the balances could. */
  logsProblem: string | null;
  /** Payments expired while nobody watched, and the chain is still being searched for what became of them. */
  catchingUp: boolean;
  /** The balance has changed, and what left is known only once that block is deep. */
  isComparing?: boolean;
  /** The last time away, as far as its transfers were not read. Only the balances were compared across it. */
  unread: { fromBlock: number; toBlock: number } | null;
  head: ChainHead | null;
  /** By the token's address. */
  balances: ReadonlyMap<string, TokenBalance>;
}

export interface Judgement {
  /** Each is a legal move once those before it have been applied. */
  events: { paymentId: string; event: ChainEvent }[];
  /** Blocks are read more than once, so one may come again, with the same id. */
  outflows: Outflow[];
}

/** One stretch of the chain, read and not yet judged. */
export interface Reading {
  /** Where to read on from once the judgement is stored. Only the observer knows what is in it. */
  cursor: string;
  /**
   * Purchases go on while the chain is read, and during any `await`. So the judgement is made on demand, against the
   * payments as they are then, by the transaction that stores it.
   */
  judge(now: number): Judgement;
}

/** A reading of the newest blocks. */
export interface Observation extends Reading {
  view: Omit<ChainView, "at" | "problem">;
  /** Something is under way that another pass should soon take further, whether or not a payment is open. */
  isBusy: boolean;
  /** Some of the older blocks that are still to be read. Each reading builds on the last, so stop at one that cannot be stored. */
  backlog(): AsyncIterable<Reading>;
}

/** Reads the chain for one wallet on one network. It writes nothing and keeps no cursor. Its errors are fit to show. */
export interface Observer {
  /** There is no cursor the first time. One call, with its backlog, ends before the next begins. */
  observe(open: PaymentQueries, cursor: string | undefined): Promise<Observation>;
  /** The block to note for a payment that is counted as spent unseen, so that a later fall in the balance is put down to it. */
  nextBlock(cursor: string): number;
}
