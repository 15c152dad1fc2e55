import type {
  AuditEvent,
  FetchView,
  PendingView,
  QuoteResultView,
  ReceiptQuery,
  ReceiptsView,
  StatusView,
} from "./views.ts";

export interface RequestParams {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  bodyBase64?: string;
  payWith?: string;
  maxAmountUsd?: number;
  /** The most that this agent may spend in a UTC day. */
  dailyBudgetUsd?: number;
  /** Pay only on this network. */
  network?: string;
  secureOnly?: boolean;
}

export interface FetchParams extends RequestParams {
  intentId?: string;
  reason?: string;
  dryRun?: boolean;
}

/** Everything that the agent socket offers outside MCP. There is no approve here to forget to guard. */
export interface AgentMethods {
  /** The body arrives first, as `head` and `chunk` notices. Closing the connection cancels the call. */
  fetch(params: FetchParams): Promise<FetchView>;
  /** The last byte of the last `fetch` has reached its reader. */
  received(): void;
  quote(params: RequestParams): Promise<QuoteResultView>;
  status(): Promise<StatusView>;
  receipts(query: ReceiptQuery): Promise<ReceiptsView>;
  approvals(): PendingView[];
  pause(): Promise<void>;
  /** Starts `event` notices. */
  follow(): void;
}

export interface AgentNotices {
  /** `result` is there when the call had ended before its body was sent. */
  head: { url: string; status: number; headers: Record<string, string>; result?: FetchView };
  chunk: { base64: string };
  progress: { stage: "approval" | "paying" };
  event: AuditEvent;
}

/** The relay's notice to the core that a response has reached its client. */
export const MCP_RECEIVED = "notifications/purser/received";

/** What the MCP server answers to `initialize` and `tools/list`. */
export interface ServerDescription {
  protocolVersions: string[];
  initialize: object;
  tools: object;
}
