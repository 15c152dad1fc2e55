import { join } from "node:path";
import type { AgentMethods, AgentNotices } from "../ipc/agent-methods.ts";
import { connectToCore } from "../ipc/connect.ts";
import { clientSettingsOf, dataDirOf } from "../ipc/environment.ts";
import { readKeyText } from "../ipc/key-text.ts";
import type { Link } from "../ipc/link.ts";
import { pathsOf } from "../ipc/paths.ts";
import { type Caller, type Listeners, rpcCaller } from "../ipc/rpc.ts";
import type { ConnectionOptions } from "./options.ts";

export const DAEMON = join(import.meta.dirname, "daemon.js");

export interface AgentConnection {
  link: Link;
  call: Caller<AgentMethods>;
}

/** A connection for one call or one stream. Nothing is kept open between calls, so a script ends by itself. */
export async function openAgent(
  options: ConnectionOptions,
  defaultAgent: string,
  listeners?: Listeners<AgentNotices>,
): Promise<AgentConnection> {
  const settings = clientSettingsOf(process.env);
  const key = options.privateKey === undefined ? undefined : readKeyText(options.privateKey, "privateKey");
  const greeting = {
    channel: "rpc",
    ...settings,
    ...(key && { wallet: { kind: "key", source: "environment", key } as const }),
    agent: options.agent ?? settings.agent ?? defaultAgent,
    // The environment is the owner's to set, so an option cannot take its place.
    mandate: settings.mandate ?? options.mandate,
    testOnly: settings.testOnly || options.testMode,
  } as const;
  const dataDir = dataDirOf(options.dataDir ? { PURSER_DATA_DIR: options.dataDir } : process.env);
  const { link } = await connectToCore(pathsOf(dataDir), greeting, DAEMON);
  return { link, call: rpcCaller<AgentMethods, AgentNotices>(link, listeners) };
}

export async function withAgent<T>(
  options: ConnectionOptions,
  defaultAgent: string,
  work: (call: Caller<AgentMethods>) => Promise<T>,
): Promise<T> {
  const { link, call } = await openAgent(options, defaultAgent);
  try {
    return await work(call);
  } finally {
    link.socket.destroy();
  }
}
