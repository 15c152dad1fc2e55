import type { ApprovalView, OwnerState, TrayMethods } from "../src-core/ipc/owner-methods.ts";
import type { ReceiptFilterView } from "../src-core/ipc/views.ts";

/** All that passes between a window and the main process. */

export type Page = "receipts" | "policy" | "wallet" | "clients";

/** The request on screen. Its `showing` number changes whenever its content does. */
export interface Prompt {
  approval: ApprovalView;
  showing: number;
  /** Main ignores an approval until this is true. */
  armed: boolean;
  /** Every waiting request, in order. */
  queue: string[];
}

export interface ApprovalMethods {
  prompt(): Prompt | null;
  painted(params: { showing: number }): void;
  approve(params: { id: string; showing: number }): Promise<boolean>;
  deny(params: { id: string }): Promise<unknown>;
  denyAll(params: { ids: string[] }): Promise<void>;
  denyAndBlock(params: { id: string }): Promise<void>;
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
  "createWallet",
  "importWallet",
  "checkWallet",
  "readBalances",
  "earlierWallets",
  "useEarlierWallet",
  "clients",
  "connectClient",
] as const;

export type ExternalLink = { network: string } & ({ kind: "faucet" } | { kind: "address" | "tx"; value: string });

/** The core's state, or why there is none. */
export type Snapshot = { state: OwnerState } | { state: null; problem: string };

export interface OwnerMethods extends Pick<TrayMethods, (typeof PASSED_THROUGH)[number]> {
  snapshot(): Snapshot;
  startCore(): void;
  /** Main asks where to save, so that a window never names a path. Null if the owner cancels. */
  exportReceipts(params: { format: "csv" | "json"; filter: ReceiptFilterView }): Promise<number | null>;
  /** The core writes the file. The key reaches neither main nor a window. */
  backUpKey(): Promise<string | null>;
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
