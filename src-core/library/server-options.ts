import type { AuditEvent } from "../ipc/views.ts";

/** Any viem account that can sign typed data fits. */
export interface Account {
  address: string;
  signTypedData(typedData: never): Promise<`0x${string}`>;
  /** Without it the account pays, and signs in nowhere. */
  signMessage?(parameters: { message: string }): Promise<`0x${string}`>;
  /** Without it a withdrawal needs a facilitator. */
  signTransaction?(transaction: never): Promise<`0x${string}`>;
  /** Signs a hash. Only payments on Tempo need it. */
  sign?(what: { hash: `0x${string}` }): Promise<`0x${string}`>;
}

/** agentpay-proxy's shape. */
export interface Mandate {
  mandateId: string;
  issuer?: string;
  constraints: {
    payTo?: string;
    /** In atomic USDC, which are micro-dollars. */
    maxAmount?: bigint | string;
    asset?: string;
    /** A slug or a CAIP-2 id. */
    network?: string;
    /** The only URL, apart from its query. */
    resourceUrl?: string;
    /** In seconds since the epoch. */
    expiry?: number;
  };
}

export interface ServerOptions {
  /** PURSER_DATA_DIR unless given. */
  dataDir?: string;
  /** Without one, the core's usual wallet pays. */
  signer?: Account;
  /** Told of each record once it is written. An error in it is logged, and changes nothing. */
  onAudit?(event: AuditEvent): void | Promise<void>;
  /** Asked at each call, in place of the client's own mandate. No mandate, or an error, means no payment. */
  mandateVerifier?(call: {
    url: string;
    method: string;
    agent: string;
  }): Mandate | undefined | Promise<Mandate | undefined>;
  /** Also serve HTTP on loopback. Port 0 picks a free one. */
  http?: { port: number; host?: string; token: string };
}

export interface Server {
  dataDir: string;
  address: string | null;
  httpUrl: string | null;
  /** Finishes what is in flight first. */
  close(): Promise<void>;
}
