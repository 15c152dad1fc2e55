import type { Departure } from "../system/shapes.ts";
import type { ExportPage, ExportQuery } from "./export.ts";
import type { Names } from "./names.ts";
import type { ServiceQuery, ServicesView } from "./services.ts";
import type {
  AuditEvent,
  FetchView,
  KeptView,
  QuoteResultView,
  ReceiptQuery,
  ReceiptsView,
  StatusView,
} from "./views.ts";

export interface RequestParams extends Names {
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
  reason?: string;
  dryRun?: boolean;
  /** The caller is handed nothing until the answer is whole, as when it goes to a file. */
  takesWhole?: boolean;
}

export interface HostRefusal {
  code: string;
  message: string;
}

/** What is spent or held for one `purser run`. */
export interface RunSpending {
  usd: number;
  testUsd: number;
  payments: number;
}

/** Everything that the agent socket offers outside MCP. There is no approve here to forget to guard. */
export interface AgentMethods {
  /** The body arrives first, as `head` and `chunk` notices. Closing the connection cancels the call. */
  fetch(params: FetchParams): Promise<FetchView>;
  /** The last byte of the last `fetch` has reached its reader. The connection can then carry another. */
  received(): void;
  /** Its caller has gone, and this is how. It ends the call. Where the connection just closes, the core goes by what it has sent. */
  left(departure: Departure): void;
  /** Whether anything was paid for under this id. */
  knowsIntent(names: Names): boolean;
  /** Whether `fetch` would take up a purchase that its caller gave up. It sends nothing and records nothing. */
  wouldResume(params: RequestParams): boolean;
  /** A kept answer, sent as `fetch` sends one. */
  content(params: { receiptId: string }): Promise<KeptView>;
  quote(params: RequestParams): Promise<QuoteResultView>;
  /** Null if the policy's host lists let this URL be contacted. It sends nothing and records nothing. */
  checkHost(params: { url: string }): HostRefusal | null;
  runSpending(params: { id: string }): RunSpending;
  find(query: ServiceQuery): Promise<ServicesView>;
  status(): Promise<StatusView>;
  receipts(query: ReceiptQuery): Promise<ReceiptsView>;
  exportPage(query: ExportQuery): Promise<ExportPage>;
  pause(): Promise<void>;
  /** Starts `event` notices. */
  follow(): void;
}

export interface BodyNotices {
  /** `size` is there when all of the body had arrived before it was sent. */
  head: { url: string; status: number; headers: Record<string, string>; size?: number };
  chunk: Buffer;
}

export interface AgentNotices extends BodyNotices {
  progress: { stage: "approval" | "paying" };
  event: AuditEvent;
  /** The core is on its way out, so a later call needs a new connection. */
  stopping: object;
}

/** The MCP requests that a server may charge for. */
export const PAYABLE_METHODS: readonly unknown[] = ["tools/call", "resources/read", "prompts/get"];

/** The relay's notice to the core that a response has reached its client. */
export const MCP_RECEIVED = "notifications/purser/received";

/** What the MCP server answers to `initialize` and `tools/list`. */
export interface ServerDescription {
  protocolVersions: string[];
  initialize: object;
  tools: object;
  /** For the revisions that have no `initialize`, the answers by method. */
  byRevision: Record<string, Record<string, object>>;
}
