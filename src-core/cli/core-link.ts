import type { AgentMethods } from "../ipc/agent-methods.ts";
import { connectToCore } from "../ipc/connect.ts";
import { dataDirOf, walletOf } from "../ipc/environment.ts";
import type { Link } from "../ipc/link.ts";
import type { CliMethods, OwnerNotices } from "../ipc/owner-methods.ts";
import { type Paths, pathsOf } from "../ipc/paths.ts";
import { type Caller, type Listeners, rpcCaller } from "../ipc/rpc.ts";
import { DAEMON } from "../library/connection.ts";
import { DESKTOP_VARIABLES, pick } from "../system/platform.ts";

export type OwnerCall = Caller<CliMethods>;

export function paths(): Paths {
  return pathsOf(dataDirOf(process.env));
}

export async function openOwner(
  listeners?: Listeners<OwnerNotices>,
  walletSettings = process.env,
): Promise<{ link: Link; call: OwnerCall }> {
  const greeting = {
    channel: "cli",
    wallet: walletOf(walletSettings),
    desktop: { variables: pick(process.env, DESKTOP_VARIABLES) },
  } as const;
  const { link } = await connectToCore(paths(), greeting, DAEMON);
  return { link, call: rpcCaller<CliMethods, OwnerNotices>(link, listeners) };
}

/** It shows none of the environment's settings, so a key that is retired, missing or another wallet's cannot keep payments going. */
export async function pausePayments(): Promise<void> {
  const { link } = await connectToCore(paths(), { channel: "rpc", agent: "cli" }, DAEMON);
  try {
    await rpcCaller<AgentMethods>(link)("pause");
  } finally {
    link.socket.destroy();
  }
}

export async function withOwner<T>(
  work: (call: OwnerCall, link: Link) => Promise<T>,
  ...opening: Parameters<typeof openOwner>
): Promise<T> {
  const { link, call } = await openOwner(...opening);
  try {
    return await work(call, link);
  } finally {
    link.socket.destroy();
  }
}
