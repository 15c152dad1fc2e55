import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { BodyNotices } from "../ipc/agent-methods.ts";
import { RUN, STALLED_READER_MS } from "../system/limits.ts";
import { endToEnd, lengthLast } from "./headers.ts";

/**
 * Writes an answer from the core to the program, and finds out whether the program read it.
 *
 * A write succeeds as soon as the system has taken the bytes, even for a program that is frozen or about to be killed. But a
 * socket that is closed with bytes unread resets its connection. So the answer asks the program to close, and how it closes tells.
 */
export class HandOver {
  /** Resolves when the program has gone, with how many bytes of the body it had read, or with null if it left some unread. */
  readonly left: Promise<number | null>;
  hasLeft = false;
  /** Stops watching the connection, which after a refusal goes on to other requests. */
  release = (): void => {};
  readonly #response: ServerResponse;
  readonly #socket: Socket;
  #bytes = 0;
  #isEventStream = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(response: ServerResponse) {
    const { socket } = response.req;
    this.#response = response;
    this.#socket = socket;
    this.left = new Promise((resolve) => {
      const leave = (hasRead: boolean): void => {
        this.hasLeft = true;
        clearTimeout(this.#timer);
        resolve(hasRead ? this.#bytes : null);
      };
      // A write that crossed the close is answered with a reset, after which the socket has no peer.
      const isStillWhole = (): boolean => socket.writableEnded || socket.remoteAddress !== undefined;
      const onEnd = (): void => leave(response.headersSent && response.writableLength === 0 && isStillWhole());
      const onClose = (): void => leave(false);
      socket.prependOnceListener("end", onEnd).once("close", onClose);
      this.release = () => void socket.off("end", onEnd).off("close", onClose);
      if (socket.destroyed || socket.readableEnded) leave(false);
    });
  }

  begin({ status, headers }: BodyNotices["head"]): void {
    if (this.hasLeft) return;
    const [response, socket] = [this.#response, this.#socket];
    const raw = Object.entries(headers).flatMap(([name, value]) => value.split("\n").flatMap((line) => [name, line]));
    this.#isEventStream = /^text\/event-stream/i.test(headers["content-type"] ?? "");
    response.writeHead(status, [...lengthLast(endToEnd(raw)), "connection", "close"]);
    // Node would close first. Only an answer that has no other way to show its end needs that.
    const endsByClosing = !response.chunkedEncoding && headers["content-length"] === undefined;
    socket.destroySoon = () => {
      if (!this.hasLeft) this.#timer = setTimeout(() => socket.end(), endsByClosing ? 0 : STALLED_READER_MS);
    };
    if (this.#isEventStream) response.flushHeaders();
  }

  /** False if the program is behind in reading. */
  write(chunk: Buffer): boolean {
    if (this.hasLeft) return true;
    this.#bytes += chunk.length;
    return this.#response.write(chunk);
  }

  /** An SDK stops at a stream's last event. If the mark of the end lay unread behind that, it would seem to have missed something. */
  end(): void {
    if (this.hasLeft) return;
    if (this.#isEventStream) this.#timer = setTimeout(() => this.#response.end(), RUN.streamEndMs);
    else this.#response.end();
  }

  /** The program reads what did arrive, and then sees that it is not whole. */
  breakOff(): void {
    if (this.#response.chunkedEncoding) this.#socket.end();
    else this.#socket.destroy();
  }
}
