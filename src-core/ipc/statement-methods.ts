/** What the owner asks about the money's way in and out. Amounts are whole tokens, as exact decimal text such as "20.00". */

export interface MoneyKind {
  network: string;
  networkName: string;
  test: boolean;
  symbol: string;
}

/** Money that arrived from an address that is not the owner's. */
export interface DepositView extends MoneyKind {
  id: string;
  /** When it arrived. */
  ts: number;
  amount: string;
  /** Null, as the transaction is, where only the balance showed it. */
  from: string | null;
  txHash: string | null;
}

/** `amount` is never below zero: the kind says which way it went. */
export type ActivityEntry = MoneyKind & { id: string; ts: number; amount: string } & (
    | { kind: "deposit" | "loss" | "recognised"; address: string | null; txHash: string | null }
    | { kind: "withdrawal"; address: string; txHash: string | null; state: "open" | "settled" | "failed" }
    /** One day's settled payments on one network, in dollars. `ts` is that of the last. */
    | { kind: "payments"; day: string; count: number }
  );

export interface ActivityView {
  /** Newest first. */
  entries: ActivityEntry[];
  /** There are older ones, which a statement shows. */
  hasMore: boolean;
}

export const LINE_LABELS = {
  deposit: "Deposit",
  payments: "Payments",
  withdrawal: "Withdrawal",
  fees: "Network fees",
  recognised: "Spent since the backup",
  loss: "Left without a payment",
  not_itemised: "Not itemised",
} as const;
export type LineKind = keyof typeof LINE_LABELS;

export interface StatementLine {
  kind: LineKind;
  /** Null for what is not itemised. */
  day: string | null;
  /** Below zero for money that left. */
  amount: string;
  /** How many transfers it sums. */
  count: number;
  /** The other address or, for payments in a day's statement, the host. */
  party: string | null;
  txHash: string | null;
}

export function lineLabel({ kind, count }: StatementLine): string {
  return kind === "payments" ? `${count.toLocaleString("en-US")} payment${count === 1 ? "" : "s"}` : LINE_LABELS[kind];
}

export const NOT_ITEMISED_NOTE =
  "Not itemised: the balance changed by this much, and Purser could not find the transfers. They may be too old for the network's endpoint, or under a cent each.";
export const ESTIMATE_NOTE =
  "Estimated: Purser has no balance from that moment, and some money that is not itemised may have moved before or after it.";

export interface StatementBalance {
  amount: string;
  /** The period's edge, or the newest reading of the chain if that is earlier. */
  ts: number;
  /** False if money that is not itemised may have moved on either side of `ts`. */
  isExact: boolean;
}

/** One token on one network, over all of the owner's addresses. The opening balance and the lines add up to the closing one. */
export interface StatementSection extends MoneyKind {
  token: string;
  addresses: string[];
  opening: StatementBalance;
  lines: StatementLine[];
  totals: Record<LineKind, string>;
  closing: StatementBalance;
}

export interface StatementQuery {
  /** A month, "2027-01", or a day, "2027-01-31". */
  period: string;
  /** An IANA name, such as "Europe/Lisbon". */
  timeZone: string;
}

export interface StatementView extends StatementQuery {
  /** Real money first. A token with no balance and no line is left out. */
  sections: StatementSection[];
}

export interface StatementMethods {
  activity(params: { timeZone: string }): Promise<ActivityView>;
  statement(params: StatementQuery): Promise<StatementView>;
  statementCsv(params: StatementQuery): Promise<string>;
}
