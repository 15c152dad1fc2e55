import type { BodyNotices } from "../ipc/agent-methods.ts";
import type { Link } from "../ipc/link.ts";
import { headerLines, isHeldBack } from "../ipc/recipient.ts";
import type { Listeners } from "../ipc/rpc.ts";
import { HANDED_WHOLE_BYTES } from "../system/limits.ts";
import type { Departure } from "../system/shapes.ts";
import { SocketRecipient } from "./socket-recipient.ts";

const BODILESS = [101, 204, 205, 304];

/** A response that the core is sending, as the Response that a program reads. The core may run ahead of the reader by one buffer. */
export class Incoming {
  /** Resolves as soon as there is reason to: a stream at its head, and a small body when it has all come. */
  readonly response: Promise<Response>;
  readonly recipient = new SocketRecipient();
  head: BodyNotices["head"] | undefined;
  /** It is paused while the buffer is full. */
  link: Link | undefined;
  /** The caller has stopped, or the core has nothing more to say. */
  isOver = false;
  readonly #answer = Promise.withResolvers<Response>();
  readonly #body: ReadableStream<Uint8Array>;
  readonly #onEnd: () => void;
  readonly #queue: Uint8Array[] = [];
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #queued = 0;
  #isWanted = false;
  #isResolved = false;
  #error: { error: unknown } | undefined;

  constructor(onEnd: () => void) {
    this.response = this.#answer.promise;
    this.#onEnd = onEnd;
    // The stream keeps no queue of its own, since it would drop that when it fails.
    this.#body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          this.#controller = controller;
        },
        pull: () => {
          this.#isWanted = true;
          this.#give();
        },
        cancel: () => this.#end("cancel"),
      },
      { highWaterMark: 0 },
    );
  }

  readonly listeners: Listeners<BodyNotices> = {
    head: (head) => {
      this.head = head;
      if (!isHeldBack(head) && !BODILESS.includes(head.status)) this.#resolve();
    },
    chunk: (chunk) => {
      if (this.isOver || this.head?.status === 402) return;
      // Pieces of one read share a buffer, and a reader may transfer the buffer of a piece.
      this.#queue.push(chunk.length === chunk.buffer.byteLength ? chunk : Buffer.from(new Uint8Array(chunk).buffer));
      this.#queued += chunk.length;
      this.recipient.bytes += chunk.length;
      this.#give();
      if (this.#queued <= HANDED_WHOLE_BYTES) return;
      this.link?.socket.pause();
      this.#resolve();
    },
  };

  fail(error: unknown, how: Departure["how"] = "timeout"): void {
    if (this.isOver) return;
    this.#end(how);
    this.#answer.reject(error);
    this.#controller?.error(error);
  }

  /** What did arrive of a body that broke off is read before the error. */
  failAtEnd(error: unknown): void {
    if (!this.#isResolved || this.#queue.length === 0) this.fail(error);
    else this.#error = { error };
  }

  succeed(): void {
    if (this.isOver) return;
    this.#end("had_all");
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
    if (this.#queued <= HANDED_WHOLE_BYTES) this.link?.socket.resume();
    this.#controller?.enqueue(chunk);
  }

  #end(how: Departure["how"]): void {
    this.isOver = true;
    this.recipient.leave(how);
    this.#onEnd();
  }

  #resolve(): void {
    if (!this.head || this.#isResolved) return;
    this.#isResolved = true;
    this.recipient.noteHeaders();
    const { url, status } = this.head;
    const response = new Response(BODILESS.includes(status) ? null : this.#body, {
      status: Math.min(Math.max(status, 200), 599),
      headers: headerLines(this.head),
    });
    this.#answer.resolve(Object.defineProperty(response, "url", { value: url }));
  }
}
