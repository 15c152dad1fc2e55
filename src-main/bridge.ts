import type {
  ApprovalView,
  BudgetRequestView,
  OwnerState,
  PolicyForm,
  TrayMethods,
} from "../src-core/ipc/owner-methods.ts";
import type { BrowseFilter } from "../src-core/ipc/receipt-methods.ts";
import type { GrantInput } from "../src-core/ipc/views.ts";

/** All that passes between a window and the main process. */

export type Page = "inbox" | "receipts" | "policy" | "wallet" | "agents";

export type Waiting = ApprovalView | BudgetRequestView;

/** Payments and requests for a budget together, oldest first. */
export function waitingIn(state: OwnerState | null): Waiting[] {
  return state ? [...state.approvals, ...state.grantRequests].sort((a, b) => a.createdTs - b.createdTs) : [];
}

/** What a grant's terms are measured against. */
export interface GrantSetting {
  caps: PolicyForm["caps"] | undefined;
  roomUsd: number;
}

export function grantSettingOf(state: OwnerState | null): GrantSetting {
  return { caps: state?.policy.accepted?.caps, roomUsd: state?.grantRoomUsd ?? 0 };
}

/** `moreUsd` gives a grant along with a payment's approval, and `terms` answers a request for a budget. */
export interface Approval {
  moreUsd?: number;
  terms?: GrantInput;
}

/** The request on screen. Its `showing` number changes whenever its content does. */
export interface Prompt {
  approval: Waiting;
  setting: GrantSetting;
  showing: number;
  /** Main ignores an answer until this is true. */
  armed: boolean;
  /** Every waiting request, in order. */
  queue: string[];
}

export interface ApprovalMethods {
  prompt(): Prompt | null;
  painted(params: { showing: number }): void;
  approve(params: { id: string; showing: number } & Approval): Promise<boolean>;
  deny(params: { id: string; showing: number; note: string }): Promise<unknown>;
  denyAll(params: { ids: string[]; note: string }): Promise<void>;
  denyAndBlock(params: { id: string; showing: number }): Promise<unknown>;
  select(params: { id: string }): void;
}

/** The core's methods that the owner's windows may call as they are. `resolve` is not among them. */
export const PASSED_THROUGH = [
  "pause",
  "confirm",
  "dismissRequest",
  "rejectPolicy",
  "editPolicy",
  "receipts",
  "receipt",
  "receiptSummary",
  "keptContent",
  "deleteContent",
  "dismissSetback",
  "blockHost",
  "createWallet",
  "importWallet",
  "checkWallet",
  "planWithdrawal",
  "withdraw",
  "planReplacement",
  "replaceWallet",
  "withdrawals",
  "setPassphrase",
  "readBalances",
  "earlierWallets",
  "useEarlierWallet",
  "clients",
  "connectClient",
  "disconnectClient",
  "agents",
  "previewPolicy",
  "testNotice",
  "giveGrant",
  "endGrant",
  "denyAll",
  "undoDenial",
  "withdrawApproval",
] as const;

export type ExternalLink = { network: string } & ({ kind: "faucet" } | { kind: "address" | "tx"; value: string });

/** The core's state, or why there is none. */
export type Snapshot = { state: OwnerState } | { state: null; problem: string };

export interface OwnerMethods extends Pick<TrayMethods, (typeof PASSED_THROUGH)[number]> {
  snapshot(): Snapshot;
  startCore(): void;
  /** Shows a request in the approval window, the only place where it can be approved. */
  review(params: { id: string }): void;
  /** Main asks where to save, so that a window never names a path. Null if the owner cancels. */
  exportReceipts(params: { format: "csv" | "json"; filter: BrowseFilter }): Promise<number | null>;
  saveAnswer(params: { id: string }): Promise<string | null>;
  /** The core writes the file. The key reaches neither main nor a window. */
  backUpKey(params: { passphrase: string }): Promise<string | null>;
  openLink(link: ExternalLink): Promise<void>;
  copy(params: { text: string }): void;
  finishSetup(): void;
}

export interface Pushes {
  prompt: Prompt | null;
  snapshot: Snapshot;
  page: Page;
  exported: number;
}

export type Reply = { value: unknown } | { error: string };

export interface Bridge {
  call(method: string, params: unknown): Promise<Reply>;
  on<Name extends keyof Pushes>(name: Name, listener: (value: Pushes[Name]) => void): () => void;
}
