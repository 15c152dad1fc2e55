import { setTimeout as sleep } from "node:timers/promises";
import { connectIfRunning, connectToCore } from "../ipc/connect.ts";
import { walletOf } from "../ipc/environment.ts";
import { type LinkLine, REMOTE_PROTOCOL } from "../ipc/remote-methods.ts";
import { DAEMON } from "../library/connection.ts";
import { SECOND } from "../system/limits.ts";
import { paths } from "./core-link.ts";

function tell(line: LinkLine): void {
  // On a line of its own, whatever a login script has left unfinished.
  process.stdout.write(`\n${JSON.stringify(line)}\n`);
}

/**
 * What a tray runs here through `ssh`. It only carries lines to the core and back. Unasked it starts no core: that one
 * would undo `purser stop`, and take the place of a service's core without the service's settings.
 */
export async function linkTray({ start }: { start?: boolean }): Promise<void> {
  // Nothing arrives before the link is ready, so reading loses nothing, and shows when the tray has gone.
  process.stdin.on("end", () => process.exit()).resume();
  const connect = (): ReturnType<typeof connectIfRunning> => connectIfRunning(paths(), { channel: "remote" });
  let connection = await connect();
  if (!connection && start)
    connection = await connectToCore(paths(), { channel: "remote", wallet: walletOf(process.env) }, DAEMON);
  if (!connection) tell({ purserLink: "waiting" });
  while (!connection) connection = await sleep(SECOND).then(connect);
  const { link } = connection;
  link.listen((line) => process.stdout.write(`${line}\n`));
  process.stdin.pipe(link.socket);
  tell({ purserLink: "ready", protocol: REMOTE_PROTOCOL });
  await link.closed;
  process.stdin.destroy();
}
