import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { askedIn, failureOf, parseRequest } from "../ipc/lines.ts";
import type { Link } from "../ipc/link.ts";
import {
  MAX_OPEN_REQUESTS,
  MAX_SOCKET_MESSAGE_BYTES,
  MAX_UNREAD_BYTES,
  MEMORY_WAIT_MS,
  MESSAGES_PER_TURN,
  SHORT_MESSAGE_BYTES,
  STALLED_READER_MS,
} from "../system/limits.ts";
import type { Lease } from "../system/semaphore.ts";
import { type Memory, MemoryLease, NO_MEMORY } from "./memory.ts";

/** An agent's connection, read no faster than the memory budget and the agent's own reading allow. */
export class MeteredLink {
  readonly #link: Link;
  readonly #memory: Memory;
  readonly #agent: () => string;
  readonly #open = new Set<MemoryLease>();
  /** For the long message that is arriving: its turn, and then room for it. */
  #arrival: { turn?: Lease; timer: NodeJS.Timeout; room?: Lease | "refused" } | undefined;
  #onFewerOpen: (() => void) | undefined;
  #sinceYield = 0;
  #unwritten = 0;
  #stall: NodeJS.Timeout | undefined;

  constructor(link: Link, memory: Memory, agent: () => string) {
    this.#link = link;
    this.#memory = memory;
    this.#agent = agent;
    void link.closed.then(() => {
      this.#endArrival()?.release();
      for (const lease of this.#open) lease.end();
    });
  }

  /** The listener must see that each lease is ended. The message is undefined if it is no JSON object. */
  listen(listener: (message: JsonObject | undefined, lease: MemoryLease) => void, parse = parseRequest): void {
    this.#link.pace = (bytes, isWhole) =>
      bytes > SHORT_MESSAGE_BYTES ? this.#paceLong(bytes, isWhole) : isWhole ? this.#paceShort() : undefined;
    this.#link.listen((line) => {
      const isRefused = this.#arrival?.room === "refused";
      const room = this.#endArrival();
      const message = asObject(parse(line));
      if (isRefused) this.#link.sendLine(failureOf(message?.id ?? null, askedIn(message), NO_MEMORY, "no"));
      else listener(message, this.#hold(room));
    });
  }

  /** A large result counts until it is written. A client that leaves one unread for long is cut off, and may repeat its calls. */
  send(message: unknown, lease?: MemoryLease): void {
    const { socket } = this.#link;
    const line = JSON.stringify(message);
    if (lease?.hasLargeResult || socket.writableLength > MAX_UNREAD_BYTES) {
      const unread = this.#memory.results.charge(this.#agent(), line.length);
      if (this.#unwritten++ === 0) this.#stall = setTimeout(() => socket.destroy(), STALLED_READER_MS).unref();
      this.#link.sendLine(line, () => {
        unread.release();
        if (--this.#unwritten === 0) clearTimeout(this.#stall);
        else this.#stall?.refresh();
      });
    } else this.#link.sendLine(line);
    lease?.end();
  }

  #hold(room: Lease | undefined): MemoryLease {
    const lease = new MemoryLease(this.#memory, this.#agent(), room, () => {
      this.#open.delete(lease);
      this.#onFewerOpen?.();
    });
    this.#open.add(lease);
    return lease;
  }

  #paceShort(): Promise<void> | undefined {
    if (this.#link.socket.writableLength > MAX_UNREAD_BYTES) return this.#link.drained();
    if (this.#open.size >= MAX_OPEN_REQUESTS)
      return new Promise((resume) => {
        this.#onFewerOpen = resume;
      });
    if (++this.#sinceYield <= MESSAGES_PER_TURN) return undefined;
    this.#sinceYield = 0;
    return new Promise(setImmediate);
  }

  #paceLong(bytes: number, isWhole: boolean): Promise<void> | undefined {
    if (!this.#arrival) return this.#awaitTurn();
    if (!isWhole) this.#arrival.timer.refresh();
    return isWhole && !this.#arrival.room && bytes <= MAX_SOCKET_MESSAGE_BYTES ? this.#awaitRoom(bytes) : undefined;
  }

  async #awaitTurn(): Promise<void> {
    const { socket } = this.#link;
    const turn = await this.#memory.arrivals.take(this.#agent(), 1);
    // A sender that stops half way must not keep its turn.
    this.#arrival = { turn, timer: setTimeout(() => socket.destroy(), STALLED_READER_MS).unref() };
    if (socket.destroyed) this.#endArrival();
  }

  async #awaitRoom(bytes: number): Promise<void> {
    clearTimeout(this.#arrival?.timer);
    const room = await this.#memory.requests.take(this.#agent(), bytes, { patienceMs: MEMORY_WAIT_MS });
    if (this.#arrival) this.#arrival.room = room ?? "refused";
    else room?.release();
  }

  /** Returns the room that was taken for the message. */
  #endArrival(): Lease | undefined {
    const { turn, timer, room } = this.#arrival ?? {};
    this.#arrival = undefined;
    clearTimeout(timer);
    turn?.release();
    return room === "refused" ? undefined : room;
  }
}
