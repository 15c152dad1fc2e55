import { moveFile } from "./busy-file.ts";
import { removeFile } from "./remove.ts";

/** How the name of every draft ends. */
export const DRAFT_SUFFIX = ".part";

/** A file that is written beside its place, so that readers see the old file or the new one, and never half of either. */
export interface Draft {
  /** Where to write. */
  path: string;
  /** `waitMs` is how long to wait for a file that another program has open. */
  putInPlace(waitMs?: number): void;
  /** Does nothing once it is in place. */
  discard(): void;
}

/**
 * write-file-atomic and atomically cannot stand in for this. Both ignore a short write, so on a disk that fills up they put
 * half a file in place and report success. Neither takes a stream, and both listen for the process's signals.
 */
export function draftOf(destination: string): Draft {
  const path = `${destination}.${process.pid}${DRAFT_SUFFIX}`;
  return {
    path,
    putInPlace: (waitMs) => moveFile(path, destination, waitMs),
    discard: () => removeFile(path),
  };
}
