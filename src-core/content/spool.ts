import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Budget, Lease } from "../system/budget.ts";
import { type Clock, waitAtMost } from "../system/clock.ts";
import { LARGE_PIECES, MAX_SMALL_BODY_BYTES, MAX_UNSTORED_BYTES, STALLED_READER_MS } from "../system/limits.ts";
import type { Body } from "./body.ts";

/** There is nowhere to put a body. The message is for the caller. */
export class NoRoomError extends Error {
  constructor(message = "The answer could not be saved, and is too large to pass on from memory: the disk is full.") {
    super(message);
  }
}

/** What a spool draws on. */
export interface Room {
  /** Memory, for when the disk fails. */
  unstored: Budget;
  /** The bodies that may move in large pieces. */
  largePieces: Budget;
  /** For an answer that nobody paid for. Undefined when such answers have all the disk that they may. */
  takeDisk?(bytes: number): Lease | undefined;
}

/**
 * A body as it arrives. Its newest bytes are in memory and the rest in a file, and each reader follows at its own pace,
 * so a slow or departed caller never holds up the merchant. If the disk fails, the bytes stay in memory for the readers.
 */
export class Spool implements Body {
  size = 0;
  /** Set once the body has ended, whole or not. */
  sha256: string | undefined;
  /** Set once its file is the store's to remove. */
  isKept = false;
  readonly path: string;
  readonly #clock: Clock;
  readonly #room: Room;
  readonly #disk: Lease[] = [];
  #memory: Lease | undefined;
  #largePieces: Lease | undefined;
  #file: FileHandle | undefined;
  #diskFailed = false;
  /** How many of the first bytes are in the file. */
  #written = 0;
  /** The last bytes, from `#tailStart` on. */
  #tail: Uint8Array[] = [];
  #tailStart = 0;
  readonly #readers = new Set<{ position: number }>();
  #changed: PromiseWithResolvers<void> | undefined;
  #holders = 0;

  constructor(path: string, clock: Clock, room: Room) {
    this.#room = room;
    this.path = path;
    this.#clock = clock;
  }

  /** Where all of an ended body is, or undefined if the disk would not take it. */
  get place(): "memory" | "file" | undefined {
    if (this.#diskFailed) return undefined;
    return this.#written > 0 ? "file" : "memory";
  }

  /** All of a body whose place is memory. */
  get bytes(): Buffer {
    return Buffer.concat(this.#tail);
  }

  /** Resolves when bytes arrive, the body ends, or a reader moves on. */
  changed(): Promise<void> {
    this.#changed ??= Promise.withResolvers();
    return this.#changed.promise;
  }

  /** Keeps the file until the returned function is called. With no holder left, one that the store has not kept is removed. */
  hold(): () => void {
    this.#holders++;
    return () => {
      if (--this.#holders > 0) return;
      if (this.#file && !this.isKept) rm(this.path, { force: true }).catch(() => {});
      if (this.#diskFailed) [this.#tail, this.#tailStart] = [[], this.size];
      for (const lease of [...this.#disk, this.#memory, this.#largePieces]) lease?.release();
    };
  }

  /** Reads `source` to its end. If that fails, what did arrive stays. */
  async fill(source: AsyncIterable<Uint8Array>, onChunk: () => void): Promise<void> {
    const hash = createHash("sha256");
    try {
      for await (const chunk of source) {
        if (chunk.length === 0) continue;
        hash.update(chunk);
        this.#tail.push(chunk);
        this.size += chunk.length;
        onChunk();
        this.#notify();
        if (this.size - this.#tailStart > (this.#largePieceBytes ?? MAX_SMALL_BODY_BYTES)) await this.#makeRoom();
      }
    } finally {
      if (this.#written > 0) await this.#write();
      await this.#file?.close().catch(() => {
        this.#diskFailed = true;
      });
      this.#memory?.release(this.size - this.#tailStart);
      this.sha256 = hash.digest("hex");
      this.#notify();
    }
  }

  async *read(start = 0): AsyncGenerator<Uint8Array> {
    const reader = { position: start };
    this.#readers.add(reader);
    try {
      while (reader.position < this.size || this.sha256 === undefined) {
        if (reader.position >= this.size) await this.changed();
        for await (const chunk of this.#from(reader.position)) {
          yield chunk;
          reader.position += chunk.length;
          if (this.#diskFailed) this.#notify();
        }
      }
    } finally {
      this.#readers.delete(reader);
    }
  }

  /** Each reader would hold pieces of its own, so they are large only for one. */
  get #largePieceBytes(): number | undefined {
    return this.#largePieces && !this.#diskFailed && this.#readers.size <= 1 ? LARGE_PIECES.bytes : undefined;
  }

  /** What is there now, from a position to the end of the file or of the tail. */
  #from(position: number): AsyncIterable<Uint8Array> | Uint8Array[] {
    const highWaterMark = this.#largePieceBytes;
    if (position < this.#written)
      return createReadStream(this.path, { start: position, end: this.#written - 1, highWaterMark });
    if (position < this.#tailStart) throw new NoRoomError();
    const chunks: Uint8Array[] = [];
    for (let [index, end] = [this.#tail.length - 1, this.size]; end > position; index--) {
      const chunk = this.#tail[index] as Uint8Array;
      end -= chunk.length;
      chunks.push(chunk.subarray(Math.max(0, position - end)));
    }
    return chunks.reverse();
  }

  #notify(): void {
    this.#changed?.resolve();
    this.#changed = undefined;
  }

  async #write(): Promise<void> {
    if (this.#diskFailed || this.#tail.length === 0) return;
    try {
      if (!this.#file) await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
      this.#file ??= await open(this.path, "wx", 0o600);
      const { bytesWritten } = await this.#file.writev(this.#tail);
      if (bytesWritten < this.size - this.#written) throw new NoRoomError();
      [this.#tail, this.#tailStart, this.#written] = [[], this.size, this.size];
    } catch {
      this.#diskFailed = true;
    }
  }

  /** With no disk and a full tail, only what every reader has had can go. */
  async #makeRoom(): Promise<void> {
    const { unstored, largePieces, takeDisk } = this.#room;
    if (takeDisk && !this.#diskFailed) {
      const lease = takeDisk(this.size - this.#written);
      if (!lease)
        throw new NoRoomError(
          "Too many large free answers are arriving at once. Repeat the call when some have ended.",
        );
      this.#disk.push(lease);
    }
    await this.#write();
    if (!this.#diskFailed) {
      this.#largePieces ??= largePieces.tryTake("", 1);
      return;
    }
    // A body that is being read can do without memory, by going at its reader's pace. Any other waits for its turn.
    this.#memory ??=
      this.#readers.size > 0
        ? unstored.tryTake("", MAX_UNSTORED_BYTES)
        : await unstored.take("", MAX_UNSTORED_BYTES, { patienceMs: STALLED_READER_MS });
    const most = this.#memory ? MAX_UNSTORED_BYTES : MAX_SMALL_BODY_BYTES;
    for (const since = this.#clock.now(); this.size - this.#tailStart > most; ) {
      if (this.#readers.size === 0 || this.#clock.now() - since >= STALLED_READER_MS) throw new NoRoomError();
      const slowest = Math.min(...[...this.#readers].map(({ position }) => position));
      if (this.#tailStart + (this.#tail[0]?.length ?? 0) <= slowest) this.#tailStart += this.#tail.shift()?.length ?? 0;
      else await waitAtMost(this.#clock, STALLED_READER_MS, this.changed());
    }
  }
}
