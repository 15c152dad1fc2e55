import { readFileSync } from "node:fs";
import type { Paths } from "./paths.ts";

/** Shows on the agent socket that a client can read `private/`. The secret itself can approve, so it never goes there. */
export function ownerProofOf(secret: string): string {
  // Loaded only now, to keep the relay's start short.
  return process.getBuiltinModule("node:crypto").hash("sha256", `owner proof ${secret}`);
}

/** Undefined for an agent with a user or a container of its own. */
export function readOwnerProof(paths: Paths): string | undefined {
  try {
    return ownerProofOf(readFileSync(paths.secret, "utf8"));
  } catch {
    return undefined;
  }
}
