import { once } from "node:events";
import { chmodSync, renameSync } from "node:fs";
import type { Server } from "node:net";
import { listenOnPipe } from "../ipc/pipe.ts";
import { identityOf } from "../system/file-identity.ts";
import { withSocketAddress } from "../system/platform.ts";
import { removeFile } from "../system/remove.ts";

/** Node deletes the name that a server was bound to when it closes, so the socket is bound to another and renamed. */
async function listenOnFile(server: Server, path: string, mode: number): Promise<Server> {
  const bound = `${path}.${process.pid}`;
  removeFile(bound);
  await withSocketAddress(bound, (address) => once(server.listen(address), "listening"));
  try {
    chmodSync(bound, mode);
    renameSync(bound, path);
  } catch (error) {
    server.close();
    throw error;
  }
  return server;
}

/** Listens at `path`, over whatever a dead core left there, and returns what stops it. By then the path may be another core's. */
export async function listenAt(
  server: Server,
  path: string,
  mode: number,
  platform = process.platform,
): Promise<() => void> {
  const listener = await (platform === "win32" ? listenOnPipe(server, path) : listenOnFile(server, path, mode));
  const identity = identityOf(path);
  return () => {
    if (identity && identityOf(path) === identity) removeFile(path);
    listener.close();
  };
}
