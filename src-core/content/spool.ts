import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { type Clock, waitAtMost } from "../system/clock.ts";
import { notePassed } from "../system/collect-garbage.ts";
import { LARGE_PIECES, MAX_SMALL_BODY_BYTES, MAX_UNSTORED_BYTES, SECOND, STALLED_READER_MS } from "../system/limits.ts";
import type { Lease, Semaphore } from "../system/semaphore.ts";
import type { Overflow, Unwritten } from "./overflow.ts";

/** There is nowhere to put a body. The message is for the caller. */
export class NoRoomError extends Error {
  constructor(message = "The answer could not be saved, and is too large to pass on from memory: the disk is full.") {
    super(message);
  }
}

/** What a spool draws on. */
export interface Room {
  /** Memory, for when the disk fails. */
  overflow: Overflow;
  /** The bodies that may move in large pieces. */
  largePieces: Semaphore;
  /** For an answer that nobody paid for. Undefined when such answers have all the disk that they may. */
  takeDisk?(bytes: number): Lease | undefined;
}

/**
 * A body as it arrives. Its newest bytes are in memory and the rest in a file, and each reader follows at its own pace,
 * so a slow or departed caller never holds up the merchant. If the disk fails, the bytes stay in memory: for the readers,
 * and those of a kept answer until the disk takes them.
 */
export class Spool implements Unwritten {
  size = 0;
  /** Set once the body has ended, whole or not. */
  sha256: string | undefined;
  /** Set once its file is the store's to remove. */
  isKept = false;
  readonly path: string;
  readonly #clock: Clock;
  readonly #room: Room;
  readonly #disk: Lease[] = [];
  readonly #memory = { bytes: 0, leases: [] as Lease[] };
  #turn: Lease | undefined;
  #largePieces: Lease | undefined;
  #file: FileHandle | undefined;
  #hasFile = false;
  /** The last write failed. */
  #diskFailed = false;
  /** The file and the tail together have every byte so far. */
  #isWhole = true;
  /** The furthest that any reader has got. */
  #readTo = 0;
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

  /** Where an ended body is kept, or undefined if part of it is gone. Its file may have yet to be finished. */
  get place(): "memory" | "file" | undefined {
    if (!this.#isWhole) return undefined;
    return this.#written > 0 || this.#diskFailed ? "file" : "memory";
  }

  /** All of it is there, but the disk has not taken its end. */
  get isUnwritten(): boolean {
    return this.#isWhole && this.#diskFailed;
  }

  get bytesInMemory(): number {
    return this.size - this.#tailStart;
  }

  get isSpare(): boolean {
    return this.#readTo === this.size && this.#holders === 0 && this.#readers.size === 0;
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
      if (!this.isKept) this.discard();
      for (const lease of [...this.#disk, this.#largePieces]) lease?.release();
    };
  }

  discard(): void {
    this.isKept = false;
    // Whoever holds it may still be handing it over.
    if (this.#holders > 0) return;
    if (this.#hasFile) rm(this.path, { force: true }).catch(() => {});
    if (!this.#diskFailed) return;
    this.#room.overflow.unwritten.delete(this.path);
    this.#isWhole = false;
    this.#dropTail();
  }

  async finishFile(): Promise<boolean> {
    const release = this.hold();
    await this.#write();
    await this.#close();
    if (!this.isUnwritten) this.#room.overflow.unwritten.delete(this.path);
    release();
    return this.isKept && this.#isWhole && !this.#diskFailed;
  }

  /** Reads `source` to its end. If that fails, what did arrive stays. */
  async fill(source: AsyncIterable<Uint8Array>, onChunk: () => void): Promise<void> {
    const hash = createHash("sha256");
    try {
      for await (const chunk of source) {
        if (chunk.length === 0) continue;
        notePassed(chunk.length);
        hash.update(chunk);
        this.#tail.push(chunk);
        this.size += chunk.length;
        onChunk();
        this.#notify();
        if (this.bytesInMemory > (this.#largePieceBytes ?? MAX_SMALL_BODY_BYTES)) await this.#makeRoom();
      }
    } finally {
      if (this.#written > 0) await this.#write();
      await this.#close();
      this.#turn?.release();
      if (this.isUnwritten) this.#room.overflow.unwritten.set(this.path, this);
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
          this.#readTo = Math.max(this.#readTo, reader.position + chunk.length);
          yield chunk;
          notePassed(chunk.length);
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

  /** Moves the tail to the file. It is of no use once bytes between the two have been dropped. */
  async #write(): Promise<void> {
    if (!this.#isWhole || this.#tail.length === 0) return;
    try {
      if (!this.#file) await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
      this.#file ??= await open(this.path, this.#hasFile ? "r+" : "wx", 0o600);
      this.#hasFile = true;
      const { bytesWritten } = await this.#file.writev(this.#tail, this.#written);
      if (bytesWritten < this.size - this.#written) throw new NoRoomError();
      [this.#written, this.#diskFailed] = [this.size, false];
      this.#turn?.release();
      this.#turn = undefined;
      this.#dropTail();
    } catch {
      this.#diskFailed = true;
      // A free answer can be fetched again, so it does not wait for the disk.
      if (this.#room.takeDisk) this.#isWhole = false;
      // The ledger may need what the write took of the disk's last room.
      await this.#file?.truncate(this.#written).catch(() => {});
    }
  }

  async #close(): Promise<void> {
    await this.#file?.close().catch(() => {
      this.#isWhole = false;
    });
    this.#file = undefined;
  }

  #dropTail(): void {
    [this.#tail, this.#tailStart, this.#memory.bytes] = [[], this.size, 0];
    for (const lease of this.#memory.leases.splice(0)) lease.release();
  }

  async #makeRoom(): Promise<void> {
    const { overflow, largePieces, takeDisk } = this.#room;
    if (takeDisk && !this.#diskFailed) {
      const lease = takeDisk(this.size - this.#written);
      if (!lease)
        throw new NoRoomError(
          "Too many large free answers are arriving at once. Repeat the call when some have ended.",
        );
      this.#disk.push(lease);
    }
    if (!this.#diskFailed) await this.#write();
    if (this.#diskFailed) {
      // A body that is being read needs no turn, since it can do without memory by going at its reader's pace.
      if (this.#readers.size === 0) this.#turn ??= await overflow.takeTurn();
      await this.#overflow();
    } else this.#largePieces ??= largePieces.tryTake("", 1);
  }

  /** Finds a place for a tail that the disk refused: memory, or the disk after all. Failing both, what every reader has had goes. */
  async #overflow(): Promise<void> {
    for (const since = this.#clock.now(); !this.#fitsInMemory(); ) {
      await this.#write();
      if (!this.#diskFailed) return;
      const isRead = this.#readers.size > 0;
      const isHopeless = !isRead && !this.#isWhole && this.bytesInMemory > MAX_UNSTORED_BYTES;
      if (isHopeless || this.#clock.now() - since >= STALLED_READER_MS) throw new NoRoomError();
      const firstEnd = this.#tailStart + (this.#tail[0]?.length ?? 0);
      if (isRead && [...this.#readers].every(({ position }) => position >= firstEnd)) {
        this.#tail.shift();
        [this.#tailStart, this.#isWhole] = [firstEnd, false];
      } else await waitAtMost(this.#clock, SECOND, this.changed());
    }
  }

  /** Takes more memory for the tail if it needs to. */
  #fitsInMemory(): boolean {
    if (this.bytesInMemory <= Math.max(this.#memory.bytes, MAX_SMALL_BODY_BYTES)) return true;
    if (this.bytesInMemory > MAX_UNSTORED_BYTES) return false;
    const bytes = Math.max(this.bytesInMemory - this.#memory.bytes, MAX_SMALL_BODY_BYTES);
    const lease = this.#room.overflow.takeMemory(bytes);
    if (!lease) return false;
    this.#memory.leases.push(lease);
    this.#memory.bytes += bytes;
    return true;
  }
}
