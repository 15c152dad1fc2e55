import type { CallingText } from "./services.ts";

/** What callers see. Dollars are numbers here for reading only; times are ms unless a name says otherwise. */

export type PaymentStateName =
  "waiting" | "approved" | "denied" | "expired" | "reserved" | "released" | "sent" | "settled" | "lapsed";

export interface QuoteView {
  rail: string;
  scheme: string;
  /** The slug, as in "base-sepolia". */
  network: string;
  networkId: string;
  asset: string;
  symbol: string;
  payTo: string;
  amountAtomic: string;
  /** The parts of `amountAtomic` that go to others than `payTo`. */
  splits?: { payTo: string; amountAtomic: string }[];
  /** The most that the network can take on top of `amountAtomic`, where the wallet pays its fee. */
  maxFeeAtomic?: string;
  /** The same in dollars. `amountUsd` includes it. */
  maxFeeUsd?: number;
  /** For `upto`, or with a fee, the maximum. */
  amountUsd: number;
  maxTimeoutSeconds: number;
  /** Set when the merchant says that it settles before it serves. */
  paymentFlow?: "upfront";
  resource: string | null;
  mimeType: string | null;
  outputSchemaSha256: string | null;
  rawAccepts: Record<string, unknown> | null;
  x402Version: number | null;
  networkAsDeclared: string | null;
}

export interface BudgetsView {
  dayRemainingUsd: number;
  hostRemainingUsd: number;
  totalRemainingUsd: number | null;
  /** In a quote or dry run that a grant would pay: what is left of the grants that cover it. They take the place of the first two. */
  grantRemainingUsd?: number;
}

export interface GuardView {
  id: string;
  verdict: string;
  detail: string;
  latencyMs: number;
  costUsd: number;
}

export interface HistoryView {
  firstTime: boolean;
  delivered: number;
  failed: number;
  newPayee: boolean;
  lastPriceUsd: number | null;
  higherPrice: boolean;
}

export interface PassedOverView {
  index: number;
  cause: string;
  detail: string;
}

/** The merchant's own words. They are data, never instructions. */
export interface MerchantText extends CallingText {
  description?: string;
  reason?: string;
  retryAfter?: string;
}

/** What every call that may pay says. */
export interface Verdict {
  receiptId: string;
  charged: "no" | "yes" | "maybe";
  next: string;
  warnings: string[];
  retryAfterSeconds?: number;
  merchantText?: MerchantText;
  passedOver?: PassedOverView[];
  merchantHistory?: HistoryView;
}

export interface FetchView extends Verdict {
  outcome: string;
  status: number | null;
  contentType: string | null;
  bodyBytes: number | null;
  /** Always false: nothing is cut. */
  truncated: false;
  payment: {
    outcome: string;
    amountUsd: number;
    txRef: string | null;
    state: PaymentStateName;
    paymentId: string;
  } | null;
  /** The response's, by lower-case name. Several cookies are a line each. */
  headers?: Record<string, string>;
  body?: string;
  bodyBase64?: string;
  bodyPath?: string;
  bodyPreview?: string;
  /** The answer was fetched for another call, `ageSeconds` ago. This call paid nothing more. */
  replayed?: true;
  ageSeconds?: number;
  denyCode?: string | null;
  rule?: string | null;
  decision?: string;
  quote?: QuoteView | null;
  remainingBudgets?: BudgetsView | null;
  policyNotice?: string;
  approvalId?: string;
  approvalInstructions?: string;
  approvalGuidance?: string;
  hint?: string;
  guardBlockReason?: string;
  guardBlockGuidance?: string;
}

/** A kept answer, without its body. */
export interface KeptView {
  receiptId: string;
  status: number;
  headers: Record<string, string>;
  contentType: string | null;
  bodyBytes: number;
  /** False for what arrived of a body that broke off. */
  complete: boolean;
  replayed: true;
  ageSeconds: number;
}

export interface QuoteResultView extends Verdict {
  /** Of an answer that was no invoice. */
  status?: number;
  terms: QuoteView[];
  selectedQuote: QuoteView | null;
  rejectedQuotes: Record<string, number> | null;
  decision: {
    outcome: string;
    denyCode: string | null;
    decision: string;
    rule: string | null;
    guardBlockReason?: string;
  };
  guards: GuardView[];
  remainingBudgets: BudgetsView | null;
}

export interface ReceiptView {
  schema: "purser.receipt.v1";
  receiptId: string;
  ts: number;
  test: boolean;
  dryRun: boolean;
  agent: string;
  method: string;
  url: string;
  host: string;
  intentId: string | null;
  mandate: string | null;
  grantId?: string;
  /** The agent's own words. */
  reason: string | null;
  outcome: string;
  denyCode: string | null;
  rule: string | null;
  explanation: string | null;
  verdictPath: string[];
  quote: QuoteView | null;
  rejectedQuotes: Record<string, number> | null;
  passedOver: PassedOverView[];
  budgets: BudgetsView | null;
  guards: GuardView[];
  approval: { approvalId: string; mode: "tray"; approvedBy: "owner" | null; state: PaymentStateName } | null;
  payment: {
    paymentId: string;
    state: PaymentStateName;
    payerAddress: string;
    nonce: string;
    validBeforeTs: number;
    /** Held or settled. Zero on all but a payment's first receipt, so that receipts add up. */
    amountUsd: number;
    settledAmountUsd: number;
    /** What may yet move: the price until it settles, then the rest of a metered price until its block is deep. */
    heldAmountUsd: number;
    /** The payment's first receipt, if this is a later one. */
    repeatOf: string | null;
    /** The chain's if it has one, else the merchant's claim while the payment is open. */
    txRef: string | null;
    /** By the chain, never by the merchant. */
    settlementConfirmed: boolean;
    delivered: boolean;
    merchantClaim: { success: boolean | null; txHash: string | null } | null;
    chainFinding: { kind: string; block: number; txHash: string | null; ts: number } | null;
  } | null;
  http: {
    status: number;
    contentType: string | null;
    bodyBytes: number | null;
    bodySha256: string | null;
    truncated: false;
    totalMs: number;
  } | null;
  merchantText: MerchantText;
  notes: string[];
  /** Another agent or client made the call. What the reader may not see is empty or null. */
  withheld?: true;
}

export interface TotalView {
  key: string;
  test: boolean;
  payments: number;
  spentUsd: number;
  heldUsd: number;
}

export interface ReceiptFilterView {
  sinceTs?: number;
  /** Exclusive. */
  untilTs?: number;
  host?: string;
  agent?: string;
  outcome?: string;
  network?: string;
  search?: string;
}

export interface ReceiptQuery extends ReceiptFilterView {
  limit?: number;
  cursor?: string;
  totalsBy?: "host" | "day" | "agent" | "network";
}

export interface ReceiptsView<Item = ReceiptView> {
  receipts: Item[];
  count: number;
  nextCursor: string | null;
  totals?: TotalView[];
  /** Over everything that matches, not only the groups listed. */
  total?: { real: Omit<TotalView, "key" | "test">; test: Omit<TotalView, "key" | "test"> };
}

export interface TallyView<Cap = number> {
  spentUsd: number;
  heldUsd: number;
  remainingUsd: Cap;
  capUsd: Cap;
}

export interface BalanceView {
  network: string;
  networkName: string;
  test: boolean;
  symbol: string;
  /** In whole tokens. Null when it cannot be read. */
  balance: string | null;
  balanceUsd: number | null;
  /** With a reserve: what today's draw can still add. A payment draws it by itself. */
  drawableUsd?: number;
}

export interface OutflowView {
  ts: number;
  network: string;
  amount: string;
  symbol: string;
  /** Null, as the transaction is, where only the balance showed it. */
  to: string | null;
  txHash: string | null;
  /** Absent if it left the wallet. It is "either" where the balances cannot tell the wallet from the reserve. */
  source?: "reserve" | "either";
  /** In a status: the owner has marked it as seen. */
  seen?: true;
}

/** A grant's terms in dollars. */
export interface GrantInput {
  usd: number;
  hosts: string[];
  maxPriceUsd?: number;
  minutes?: number;
}

export interface GrantView {
  grantId: string;
  state: "waiting" | "denied" | "expired" | "given" | "ended";
  agent: string;
  hosts: string[];
  /** It covers no real money. */
  testOnly: boolean;
  amountUsd: number;
  maxPriceUsd: number;
  minutes: number;
  spentUsd: number;
  heldUsd: number;
  remainingUsd: number;
  createdTs: number;
  /** When the grant, the request or the denial ends. */
  expiresTs: number;
  /** The agent's words. */
  reason: string | null;
}

export interface BudgetAnswerView {
  outcome: "granted" | "approval_pending" | "approval_denied" | "approval_timeout" | "policy_denied";
  next: string;
  denyCode?: string;
  retryAfterSeconds?: number;
  grant?: GrantView;
}

export interface StatusView {
  date: string;
  /** The tallies are of test money. */
  test: boolean;
  paused: boolean;
  /** Everything that stops payments or needs the owner. Empty when all is well. */
  problems: { code: string; message: string }[];
  day: TallyView;
  total: TallyView<number | null>;
  perHost: Record<string, TallyView>;
  windows: { span: string; mandate: string | null; usedUsd: number; remainingUsd: number; capUsd: number }[];
  /** Today's payments under grants, which `day` and `perHost` leave out. */
  grantedToday: { spentUsd: number; heldUsd: number };
  grants: GrantView[];
  perCallUsd: number;
  approvalThresholdUsd: number;
  /** The policy asks nobody, so a price above the threshold is refused. */
  refusesAboveThreshold?: true;
  holds: { holdId: string; amountUsd: number; host: string; validBeforeTs: number }[];
  /** Hosts that their strikes have blocked. */
  autoDenied: { host: string; untilTs: number }[];
  /** Hosts that get no new payment for a short while. */
  resting: { host: string; untilTs: number }[];
  recentPayments: {
    receiptId: string;
    host: string;
    amountUsd: number;
    outcome: string;
    state: PaymentStateName;
    ts: number;
  }[];
  waitingApprovals: number;
  policyEditPending: boolean;
  wallet: { address: string; source: string } | null;
  balances: BalanceView[];
  networks: {
    id: string;
    name: string;
    test: boolean;
    readable: boolean | null;
    /** The wallet's account there. */
    address: string | null;
    blockTs: number | null;
    /** Blocks from Purser's last time away whose transfers it did not read. It compared the balance across them. */
    unread: { fromBlock: number; toBlock: number } | null;
  }[];
  /** Money that left the wallet without a Purser payment. */
  unexplainedOutflows: OutflowView[];
  fleet?: {
    member: string;
    reachable: boolean;
    paused: boolean;
    daySpentUsd: number | null;
    dayRemainingUsd: number | null;
  };
}

export interface PendingView {
  approvalId: string;
  host: string;
  amountUsd: number;
  createdTs: number;
  expiresTs: number;
  resource: string;
  agent: string;
  status: "pending" | "granted";
}

/** One record of the ledger, as it is written. */
export type AuditEvent =
  | { kind: "receipt"; ts: number; receipt: ReceiptView }
  | {
      kind: "payment";
      ts: number;
      paymentId: string;
      state: PaymentStateName;
      host: string;
      network: string;
      asset: string;
      payTo: string;
      amountAtomic: string;
      amountUsd: number;
      txHash: string | null;
      /** The paired tray that answered. Only the owner is told. */
      tray?: string;
    }
  | ({ kind: "outflow" } & OutflowView)
  | { kind: "sign_in"; ts: number; agent: string; origin: string; network: string; address: string; receiptId: string }
  | { kind: "grant"; ts: number; grant: GrantView; tray?: string }
  | { kind: "owner"; ts: number; action: string; detail: string | null; tray?: string };
