import { existsSync, readFileSync } from "node:fs";
import { UserError } from "../system/errors.ts";
import { CORE_START_TIMEOUT_MS, HELLO_TIMEOUT_MS, SECOND, STOPPING_CORE_MS } from "../system/limits.ts";
import { VERSION } from "../system/version.ts";
import { dial } from "./dial.ts";
import type { RemoteServer, Stopping } from "./hello.ts";
import { type ClientSettings, type Desktop, PROTOCOL, type WalletClaim, type Welcome } from "./hello.ts";
import { refuseIfLent } from "./lent-folder.ts";
import { parseLine } from "./lines.ts";
import { Link } from "./link.ts";
import { readOwnerProof } from "./owner-proof.ts";
import type { Paths } from "./paths.ts";
import { type CoreScript, type StartedCore, startCore } from "./start-core.ts";

export interface Connection {
  link: Link;
  welcome: Welcome;
}

export type Greeting =
  | ({ channel: "mcp" | "rpc" | "bridge"; server?: RemoteServer } & ClientSettings)
  | { channel: "tray" | "remote" | "cli" | "stop"; desktop?: Desktop; wallet?: WalletClaim };

/** Only 0.1.0 speaks it. */
export const FIRST_PROTOCOL = 1;

const pause = (ms: number): Promise<void> => new Promise((resume) => setTimeout(resume, ms));

/** The core answered, and will not have this client. */
export class RefusedError extends UserError {}

async function greet(paths: Paths, greeting: Greeting): Promise<Connection | undefined> {
  const asAgent = ["mcp", "rpc", "bridge"].includes(greeting.channel);
  const socket = await dial(asAgent ? paths.agentSocket : paths.ownerSocket);
  if (!socket) return undefined;
  const link = new Link(socket);
  link.send({
    ...greeting,
    protocol: PROTOCOL,
    ...(asAgent && greeting.wallet && { ownerProof: readOwnerProof(paths) }),
    ...(!asAgent && { secret: readFileSync(paths.secret, "utf8") }),
  });
  const timer = setTimeout(() => socket.destroy(), HELLO_TIMEOUT_MS);
  const welcome = parseLine((await link.nextLine()) ?? "") as Welcome | undefined;
  clearTimeout(timer);
  return welcome && { link, welcome };
}

function admitted(connection: Connection): Connection {
  if (connection.welcome.error === undefined) return connection;
  connection.link.socket.destroy();
  throw new RefusedError(connection.welcome.error);
}

/** Undefined when no core is running. */
export async function connectIfRunning(paths: Paths, greeting: Greeting): Promise<Connection | undefined> {
  const connection = await greet(paths, greeting);
  return connection && admitted(connection);
}

/** Undefined when no core answers. A welcome says this even when it refuses the client. */
export async function runningProtocol(paths: Paths): Promise<number | undefined> {
  const connection = await greet(paths, { channel: "cli" });
  connection?.link.socket.destroy();
  return connection?.welcome.protocol;
}

/** Resolves once the core has gone. False if none was running. */
export async function askToStop(paths: Paths, onWaiting?: (stopping: Stopping) => void): Promise<boolean> {
  const connection = await connectIfRunning(paths, { channel: "stop" });
  connection?.link.listen((line) => onWaiting?.(parseLine(line) as Stopping));
  await connection?.link.closed;
  return connection !== undefined;
}

/** The core was left running, since it would have lost paid answers. */
class StillPayingError extends UserError {}

/** Resolves once the core has finished what was in flight and gone. False if none was running. */
export async function stopCore(
  paths: Paths,
  coreScript: CoreScript,
  onWaiting?: (stopping: Stopping) => void,
): Promise<boolean> {
  const protocol = await runningProtocol(paths);
  if (protocol !== FIRST_PROTOCOL) return protocol !== undefined && askToStop(paths, onWaiting);
  // Only its ledger shows when it can be stopped, and clients do not open that. A core that finds it running does.
  const core = await startCore(coreScript, paths.dataDir, process.env);
  // It then ends, unless the old core had just gone and it has taken its place.
  while (core.ended === undefined && ((await runningProtocol(paths)) ?? FIRST_PROTOCOL) === FIRST_PROTOCOL)
    await pause(100);
  core.detach();
  if (core.ended) throw new StillPayingError(core.ended);
  return true;
}

function isOlder(version: string): boolean {
  return version !== VERSION && version.localeCompare(VERSION, "en", { numeric: true }) < 0;
}

/** Connects to the directory's core, starting one if there is none, or if the one that runs is from before an upgrade. */
export async function connectToCore(
  paths: Paths,
  greeting: Greeting,
  coreScript: CoreScript,
  onStarting?: () => void,
): Promise<Connection> {
  let startedAt = performance.now();
  let giveUpAt = startedAt + CORE_START_TIMEOUT_MS;
  let core: StartedCore | undefined;
  let startAgainAt = 0;
  let replaced = false;
  try {
    while (performance.now() < giveUpAt) {
      const connection = await greet(paths, greeting);
      if (connection && (replaced || !isOlder(connection.welcome.version))) return admitted(connection);
      if (connection) {
        connection.link.socket.destroy();
        replaced = true;
        onStarting?.();
        await stopCore(paths, coreScript).catch((error: unknown) => {
          // An agent with a user of its own may not stop the core, and goes on with the old one.
          if (error instanceof StillPayingError) throw error;
        });
        startedAt = performance.now();
        giveUpAt = startedAt + CORE_START_TIMEOUT_MS;
        continue;
      }
      if (core?.ended) throw new UserError(`Purser's core could not start. ${core.ended}`);
      // A core that has the lock and no socket is stopping, and may be waiting for a paid answer.
      const isStopping = core?.ended === "" && ![paths.agentSocket, paths.ownerSocket].some(existsSync);
      if (isStopping) giveUpAt = Math.min(performance.now() + CORE_START_TIMEOUT_MS, startedAt + STOPPING_CORE_MS);
      // The core that held the lock may have been on its way out.
      if (!core || (core.ended === "" && performance.now() > startAgainAt)) {
        refuseIfLent(paths);
        onStarting?.();
        core = await startCore(coreScript, paths.dataDir, process.env);
        startAgainAt = performance.now() + SECOND;
      }
      await pause(10);
    }
    const why = core?.ended === "" ? " One that is stopping may still be waiting for a paid answer." : "";
    const seconds = Math.round((giveUpAt - startedAt) / SECOND);
    throw new UserError(`Purser's core did not answer within ${seconds} s.${why} See ${paths.log}.`);
  } finally {
    core?.detach();
  }
}
