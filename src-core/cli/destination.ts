import { isUtf8 } from "node:buffer";
import { closeSync, existsSync, openSync, statSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import type { Link } from "../ipc/link.ts";
import { draftOf } from "../system/draft.ts";
import { codeOf, UserError } from "../system/errors.ts";
import { windowsDevice } from "../system/platform.ts";

/** Where a command puts a body. */
export interface Destination {
  /** False asks for a pause until `process.stdout` drains. */
  write(chunk: Buffer): boolean;
  /** Resolves once every byte is where it should be, with what to add to a JSON result. */
  finish(): Promise<object>;
}

/** Ends in good order. Not for a named pipe or a device: a write there can wait for ever, and no handler runs meanwhile. */
function exitOnSignals(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
    process.once(signal, () => process.exit(128 + constants.signals[signal]));
}

/** Opened before anything is paid, and put in place only when whole, so a failure costs neither money nor an older file. */
function toFile(path: string): Destination {
  const device = windowsDevice(path);
  if (device === "NUL") return { write: () => true, finish: async () => ({ bodyPath: path }) };
  if (device) throw new UserError(`Windows keeps the name ${device} for a device. Choose another name.`);
  const older = existsSync(path) ? statSync(path) : undefined;
  const draft = older && !older.isFile() ? undefined : draftOf(path);
  let file: number;
  try {
    // With the older file's mode, so that a private file stays private.
    file = openSync(draft?.path ?? path, "w", older && older.mode & 0o777);
  } catch (error) {
    throw new UserError(`${path} cannot be written (${codeOf(error)}).`);
  }
  if (draft) {
    process.once("exit", draft.discard);
    exitOnSignals();
  }
  return {
    write(chunk) {
      writeFileSync(file, chunk);
      return true;
    },
    async finish() {
      closeSync(file);
      draft?.putInPlace();
      return { bodyPath: path };
    },
  };
}

/** Rejects if the text could not be written, as when nothing reads the pipe. */
export function writeOut(text: string): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(text, (error) => (error ? reject(error) : resolve())));
}

export const toStdout: Destination = {
  write: (chunk) => process.stdout.write(chunk),
  finish: () => writeOut("").then(() => ({})),
};

function toJsonField(): Destination {
  const chunks: Buffer[] = [];
  return {
    write: (chunk) => chunks.push(chunk) > 0,
    async finish() {
      const body = Buffer.concat(chunks);
      return isUtf8(body) ? { body: body.toString() } : { bodyBase64: body.toString("base64") };
    },
  };
}

export function destinationFor(output: string | undefined, json: boolean | undefined): Destination {
  if (output && output !== "-") return toFile(output);
  exitOnSignals();
  return json ? toJsonField() : toStdout;
}

/** Holds the core back while stdout is behind. */
export function writeChunk(destination: Destination, chunk: Buffer, { socket }: Link): void {
  if (destination.write(chunk) || socket.isPaused()) return;
  socket.pause();
  process.stdout.once("drain", () => socket.resume());
}
