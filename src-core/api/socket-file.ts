import { once } from "node:events";
import { chmodSync, renameSync, rmSync } from "node:fs";
import type { Server } from "node:net";
import { identityOf } from "../system/file-identity.ts";
import { IS_WINDOWS, withSocketAddress } from "../system/platform.ts";

/**
 * Listens at `path`, over whatever a dead core left there, and returns what stops it. By then the path may be another
 * core's. Node deletes the name that a server was bound to when it closes, so the socket is bound to another and renamed.
 */
export async function listenAt(server: Server, path: string, mode: number): Promise<() => void> {
  const bound = IS_WINDOWS ? path : `${path}.${process.pid}`;
  rmSync(bound, { force: true });
  await withSocketAddress(bound, (address) => once(server.listen(address), "listening"));
  try {
    if (!IS_WINDOWS) {
      chmodSync(bound, mode);
      renameSync(bound, path);
    }
  } catch (error) {
    server.close();
    throw error;
  }
  const identity = identityOf(path);
  return () => {
    if (identity && identityOf(path) === identity) rmSync(path, { force: true });
    server.close();
  };
}
