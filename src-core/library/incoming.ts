import type { BodyNotices } from "../ipc/agent-methods.ts";
import type { Link } from "../ipc/link.ts";
import type { Listeners } from "../ipc/rpc.ts";

/** How far the core may run ahead of the reader. A body that is known to fit is fetched whole before the call resolves. */
const BUFFER_BYTES = 1024 * 1024;

const BODILESS = [101, 204, 205, 304];

/** A response that the core is sending, as the Response that a program reads. */
export class Incoming {
  /** Resolves as soon as there is reason to: a stream at its head, and a small body when it has all come. */
  readonly response: Promise<Response>;
  head: BodyNotices["head"] | undefined;
  /** The caller has stopped, or the core has nothing more to say. */
  isOver = false;
  readonly #answer = Promise.withResolvers<Response>();
  readonly #body: ReadableStream<Uint8Array>;
  readonly #onEnd: () => void;
  readonly #queue: Uint8Array[] = [];
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #link: Link | undefined;
  #queued = 0;
  #given = 0;
  #isWanted = false;
  #isResolved = false;
  #error: { error: unknown } | undefined;

  constructor(onEnd: () => void = () => {}) {
    this.response = this.#answer.promise;
    this.#onEnd = onEnd;
    // The stream keeps no queue of its own, so what it pulls is exactly what the caller has been given.
    this.#body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#controller = controller;
        },
        pull: () => {
          this.#isWanted = true;
          this.#give();
        },
        cancel: () => this.#end(),
      },
      { highWaterMark: 0 },
    );
  }

  readonly listeners: Listeners<BodyNotices> = {
    head: (head) => {
      this.head = head;
      const size = head.size ?? Number(head.headers["content-length"]);
      if (head.status !== 402 && !(size <= BUFFER_BYTES) && !BODILESS.includes(head.status)) this.#resolve();
    },
    chunk: (chunk) => {
      if (this.isOver || this.head?.status === 402) return;
      // Pieces of one read share a buffer, and a reader may transfer the buffer of a piece.
      this.#queue.push(chunk.length === chunk.buffer.byteLength ? chunk : Buffer.from(new Uint8Array(chunk).buffer));
      this.#queued += chunk.length;
      this.#give();
      if (this.#queued <= BUFFER_BYTES) return;
      this.#link?.socket.pause();
      this.#resolve();
    },
  };

  /** Closing the connection is how the core learns that the caller has gone. */
  attach(link: Link): void {
    this.#link = link;
    if (this.isOver) link.socket.destroy();
  }

  fail(error: unknown): void {
    if (this.isOver) return;
    this.#end();
    this.#answer.reject(error);
    this.#controller?.error(error);
  }

  /** What did arrive of a body that broke off is read before the error. */
  failAtEnd(error: unknown): void {
    if (!this.#isResolved || this.#queue.length === 0) this.fail(error);
    else this.#error = { error };
  }

  /** `keepLink` is given the connection, unless the caller has closed it by leaving. */
  succeed(keepLink?: () => void): void {
    if (this.isOver) return;
    if (keepLink) this.#link = undefined;
    keepLink?.();
    this.#end();
    for (const chunk of this.#queue.splice(0)) this.#controller?.enqueue(chunk);
    this.#controller?.close();
    this.#resolve();
  }

  #give(): void {
    if (!this.#isWanted || this.isOver) return;
    const chunk = this.#queue.shift();
    if (!chunk) return void (this.#error && this.fail(this.#error.error));
    this.#isWanted = false;
    this.#queued -= chunk.length;
    this.#given += chunk.length;
    // An SDK stops at the last event without waiting for the end, and its program may exit there and then.
    if (this.#queue.length === 0 && this.#link?.bytesToCome === 0)
      this.#link.send({ jsonrpc: "2.0", method: "given", params: { bytes: this.#given } });
    if (this.#queued <= BUFFER_BYTES) this.#link?.socket.resume();
    this.#controller?.enqueue(chunk);
  }

  #end(): void {
    this.isOver = true;
    this.#link?.socket.resume().destroySoon();
    this.#onEnd();
  }

  #resolve(): void {
    if (!this.head || this.#isResolved) return;
    this.#isResolved = true;
    const { url, status, headers } = this.head;
    const pairs = Object.entries(headers).flatMap(([name, value]) =>
      value.split("\n").map((line): [string, string] => [name, line]),
    );
    const response = new Response(BODILESS.includes(status) ? null : this.#body, {
      status: Math.min(Math.max(status, 200), 599),
      headers: pairs,
    });
    this.#answer.resolve(Object.defineProperty(response, "url", { value: url }));
  }
}
