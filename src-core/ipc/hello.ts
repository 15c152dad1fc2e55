/** The first line on either socket, and the core's answer. Fields may be added; none changes or goes. */

export const PROTOCOL = 3;

/** A wallet that a client's configuration names. The client reads its own key file, so naming one proves having it. */
export type WalletClaim =
  | { kind: "key"; source: "environment" | "key_file"; key: string }
  | { kind: "cdp"; apiKeyId: string; apiKeySecret: string; walletSecret: string; accountName: string };

/** One `purser run`, with the limits that it was given. */
export interface RunLimits {
  id: string;
  /** Whatever is under the outermost run pays as its agent. */
  agent?: string;
  /** The only hosts that are paid, as `--host` takes them. */
  hosts?: string[];
  maxUsd?: number;
  budgetUsd?: number;
}

/** What a client's environment says. Apart from a wallet, all of it can only tighten that client's own connection. */
export interface ClientSettings {
  wallet?: WalletClaim;
  testOnly?: boolean;
  mandate?: string;
  agent?: string;
  /** A secret that one process draws for its life, which makes its links one connection. */
  connection?: string;
  /** The client's own secret, and the person that its calls are for unless they name another. */
  client?: string;
  user?: string;
  /** It has a `PAYFETCH_` variable. */
  fromPayfetch?: boolean;
  /** A payfetch data directory that this client's configuration points to. */
  payfetchDir?: string;
  runs?: RunLimits[];
}

/** The MCP server that a `bridge` connection stands in front of. */
export interface RemoteServer {
  url: string;
  headers: Record<string, string>;
}

/** How to start the tray, and the desktop session to start it in. */
export interface Desktop {
  variables: Record<string, string>;
  tray?: { command: string; args: string[] };
}

export interface Welcome {
  protocol: number;
  version: string;
  /** The connection is refused, and this is why. */
  error?: string;
}

/** What a stopping core tells whoever stopped it, each time that it changes. */
export interface Stopping {
  waitingFor: { host: string; amountUsd: number }[];
}

export function protocolMismatch(client: number): string {
  return client > PROTOCOL
    ? "The running Purser core is older than this client. Run `purser stop`; the next call starts the new core."
    : "The running Purser core is newer than this client. Upgrade the client's copy of Purser if it has its own, and restart it.";
}
