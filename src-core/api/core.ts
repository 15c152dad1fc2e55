import type { EventEmitter } from "node:events";
import type { HttpCarrier } from "../carriers/carrier.ts";
import type { Downloads } from "../content/downloads.ts";
import type { ContentStore } from "../content/store.ts";
import type { DiscoveryOnDemand } from "../discovery/on-demand.ts";
import type { Membership } from "../fleet/membership.ts";
import type { ClientView, NoticesView } from "../ipc/owner-methods.ts";
import type { Paths } from "../ipc/paths.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Token } from "../money/catalog.ts";
import type { Transport } from "../net/transport.ts";
import type { Approvals } from "../owner/approvals.ts";
import type { Controls } from "../owner/controls.ts";
import type { DesktopSession } from "../owner/desktop.ts";
import type { GrantRequests } from "../owner/grant-requests.ts";
import type { Moving } from "../owner/moving.ts";
import type { PairedTrays } from "../owner/paired-trays.ts";
import type { Passphrase } from "../owner/passphrase.ts";
import type { PolicyStore } from "../owner/policy-store.ts";
import type { TrayPresence } from "../owner/tray-presence.ts";
import type { Tightening } from "../policy/facts.ts";
import type { PurchaseDeps } from "../purchase/call.ts";
import type { Purchases } from "../purchase/purchases.ts";
import type { ConnectedRail } from "../rails/rail.ts";
import type { Reconciler } from "../rails/reconciler.ts";
import type { Reserving } from "../reserve/reserving.ts";
import type { Bookkeeper } from "../statement/bookkeeper.ts";
import type { Clock } from "../system/clock.ts";
import type { UserError } from "../system/errors.ts";
import type { Log } from "../system/log.ts";
import type { Environment } from "../system/platform.ts";
import type { Wallet } from "../wallet/wallet.ts";
import type { Memory } from "./memory.ts";
import type { Reader } from "./reader.ts";

/** The parts of a running core, as the ways in see them. `daemon/` puts them together. */

/** An embedding program's say on each call. */
export type VerifyMandate = (call: {
  url: string;
  method: string;
  agent: string;
}) => Promise<Pick<Partial<Tightening>, "mandate" | "barred">>;

/** The configuration files of MCP clients, which the tray's Agents page reads and edits. */
export interface McpClients {
  listClients(dataDir: string, environment: Environment): ClientView[];
  connectClient(id: string, dataDir: string, environment: Environment): unknown;
  disconnectClient(id: string, environment: Environment): unknown;
}

/** Sends notices to the owner's webhooks. `notices/` implements it. */
export interface Notifier {
  readonly view: NoticesView;
  readonly isOn: boolean;
  start(): void;
  sendTest(): Promise<void>;
}

export interface Basics {
  mcpClients: McpClients;
  paths: Paths;
  log: Log;
  reader: Reader;
  memory: Memory;
  desktop: DesktopSession;
  /** Work that has to end before the core does. */
  closers: Set<() => Promise<void>>;
  close(): Promise<void>;
}

export interface Core extends Basics {
  clock: Clock;
  ledger: Ledger;
  policies: PolicyStore;
  rules: PurchaseDeps["rules"];
  tokens(): readonly Token[];
  wallet: Wallet;
  transport: Transport;
  http: HttpCarrier;
  content: ContentStore;
  downloads: Downloads;
  approvals: Approvals;
  grantRequests: GrantRequests;
  railOn(network: string): ConnectedRail;
  moving: Moving;
  reserving: Reserving;
  reconciler: Reconciler;
  bookkeeper: Bookkeeper;
  fleet: Membership;
  purchases: Purchases;
  tray: TrayPresence;
  passphrase: Passphrase;
  notices: Notifier;
  discovery: DiscoveryOnDemand;
  pairedTrays: PairedTrays;
  controls: Controls;
  /** Anything that the tray shows, other than a new record. */
  changes: EventEmitter<{ change: [] }>;
  verifyMandate: VerifyMandate | undefined;
}

/** A core that could not open its ledger. It pays nothing, and says why to everyone who asks. */
export interface BrokenCore extends Basics {
  fault: UserError;
}

export function working(core: Core | BrokenCore): Core {
  if ("fault" in core) throw core.fault;
  return core;
}
