import { statSync } from "node:fs";
import { IS_WINDOWS } from "./platform.ts";

/**
 * Tells the file that is at `path` from any that takes its place, and is undefined if none can be reached there.
 * With `untouched`, the time of its last write is added at the end. Windows does not keep that up to date for an open file.
 */
export function identityOf(path: string, { untouched = false } = {}): string | undefined {
  try {
    const { dev, ino, mtimeNs } = statSync(path, { bigint: true });
    return `${dev}:${ino}:${untouched && !IS_WINDOWS ? mtimeNs : ""}`;
  } catch {
    return undefined;
  }
}
