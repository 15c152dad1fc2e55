import { existsSync, statSync } from "node:fs";
import { UserError } from "../system/errors.ts";
import type { Paths } from "./paths.ts";

/**
 * An agent in a container is lent `agent/` alone, which is then a mount of its own, or another user's. A core that it started
 * would have a second ledger and the default policy, and would take the socket of the owner's core.
 */
export function refuseIfLent(paths: Paths): void {
  // In this order, since a core that is starting makes `private/` first.
  if (!existsSync(paths.agent) || existsSync(paths.private)) return;
  const { dev, uid } = statSync(paths.agent);
  if (dev !== statSync(paths.dataDir).dev || uid !== (process.getuid?.() ?? uid))
    throw new UserError(
      `Purser's core is not running, and cannot be started from here, since ${paths.agent} is shared by another container or user. Repeat the call once its owner has started the core, with \`purser serve\`.`,
    );
}
