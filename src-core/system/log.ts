import { appendFileSync, renameSync, statSync } from "node:fs";
import { neutralise } from "./inert.ts";
import { MAX_LOG_BYTES } from "./limits.ts";

export type Log = (message: string) => void;

/** Whatever has the length of a key or signature, and all of a URL but its host, whoever put it in the message. */
function redact(text: string): string {
  return text
    .replace(/[\w+=-]{60,}/g, "[redacted]")
    .replace(/\/\/[^\s/]+@/g, "//[redacted]@")
    .replace(/\b(https?:\/\/[^\s/?#]+)[/?#]\S+/gi, "$1/[redacted]");
}

/** Two files at most, the newer and the older. A log that cannot be written stops nothing. */
export function createLog(path: string): Log {
  return (message) => {
    try {
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= MAX_LOG_BYTES) renameSync(path, `${path}.1`);
      appendFileSync(path, `${new Date().toISOString()} ${neutralise(redact(message).slice(0, 4000))}\n`, {
        mode: 0o600,
      });
    } catch {
      // A full disk is reported by the ledger.
    }
  };
}
