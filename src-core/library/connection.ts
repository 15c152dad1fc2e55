import { dirname, join } from "node:path";
import type { AgentMethods, AgentNotices } from "../ipc/agent-methods.ts";
import { connectToCore } from "../ipc/connect.ts";
import { clientSettingsOf, dataDirOf } from "../ipc/environment.ts";
import { readKeyText } from "../ipc/key-text.ts";
import type { Link } from "../ipc/link.ts";
import { readNames } from "../ipc/names.ts";
import { pathsOf } from "../ipc/paths.ts";
import { type Caller, type Listeners, rpcCaller } from "../ipc/rpc.ts";
import type { CoreScript } from "../ipc/start-core.ts";
import { KeptLink } from "./kept-link.ts";
import type { ConnectionOptions } from "./options.ts";

/** A user's bundler may make CommonJS of the library, where `import.meta` is empty. */
export const DAEMON = join(import.meta.dirname ?? dirname(__filename), "daemon.js");

const findCore: CoreScript = async () =>
  (await import("../ipc/find-installed.ts")).findInstalled(dirname(DAEMON), process.env);

export interface AgentConnection {
  link: Link;
  call: Caller<AgentMethods>;
  /** Leaves the connection for a call that follows soon. Nothing may be under way on it. */
  keep(): void;
}

/** A connection for one call or one stream. */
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
    ...readNames({ user: options.user, client: options.client }),
    ...(key && { wallet: { kind: "key", source: "environment", key } as const }),
    agent: options.agent ?? settings.agent ?? defaultAgent,
    // The environment is the owner's to set, so an option cannot take its place.
    mandate: settings.mandate ?? options.mandate,
    testOnly: settings.testOnly || options.testMode,
  } as const;
  const dataDir = dataDirOf(options.dataDir ? { PURSER_DATA_DIR: options.dataDir } : process.env);
  const name = JSON.stringify([dataDir, greeting]);
  const kept =
    (await KeptLink.take(name)) ?? new KeptLink(name, (await connectToCore(pathsOf(dataDir), greeting, findCore)).link);
  const call = rpcCaller<AgentMethods, AgentNotices>(kept.link, { ...listeners, stopping: kept.retire });
  return { link: kept.link, call, keep: () => kept.putBack() };
}

export async function withAgent<T>(
  options: ConnectionOptions,
  defaultAgent: string,
  work: (call: Caller<AgentMethods>) => Promise<T>,
): Promise<T> {
  const { link, call, keep } = await openAgent(options, defaultAgent);
  try {
    const result = await work(call);
    keep();
    return result;
  } catch (error) {
    link.socket.destroy();
    throw error;
  }
}
