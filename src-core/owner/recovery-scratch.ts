import { existsSync, mkdirSync } from "node:fs";
import type { Paths } from "../ipc/paths.ts";
import { UserError } from "../system/errors.ts";
import { removeTree } from "../system/remove.ts";

/** Lends the one private folder in which a ledger's copy lies unencrypted. A core that starts removes what a kill left there. */
export async function withScratch<T>({ scratch, restoring }: Paths, work: (folder: string) => Promise<T>): Promise<T> {
  if (existsSync(scratch) || existsSync(restoring))
    throw new UserError("A recovery file is being saved or restored. Try again in a moment.");
  mkdirSync(scratch, { mode: 0o700 });
  try {
    return await work(scratch);
  } finally {
    removeTree(scratch);
  }
}
