import type { Socket } from "node:net";
import { readLines } from "./lines.ts";

/**
 * Node closes a socket as soon as a write to it fails, and drops what is still unread. But a caller's last message before
 * it leaves says how much of an answer it had, so the socket is left to close when reading reaches the end.
 */
function readOnAfterFailedWrites(socket: Socket): void {
  const { _write, _writev } = socket;
  socket._write = (chunk, encoding, done) => _write.call(socket, chunk, encoding, () => done());
  socket._writev = (chunks, done) => _writev?.call(socket, chunks, () => done());
}

/** A socket that carries one JSON message a line. Lines that arrive before there is a listener are kept for it. */
export class Link {
  readonly socket: Socket;
  readonly closed: Promise<void>;
  readonly #early: string[] = [];
  #listener: ((line: string) => void) | undefined;

  constructor(socket: Socket) {
    this.socket = socket;
    // Whatever went wrong, the socket then closes, and that is what both sides act on.
    socket.on("error", () => {});
    readOnAfterFailedWrites(socket);
    this.closed = new Promise((resolve) => socket.once("close", () => resolve()));
    readLines(
      socket,
      (line) => (this.#listener ? this.#listener(line) : this.#keep(line)),
      () => socket.destroy(),
    );
  }

  listen(listener: (line: string) => void): void {
    this.#listener = listener;
    this.socket.resume();
    while (this.#listener === listener && this.#early.length > 0) listener(this.#early.shift() as string);
  }

  /** Undefined if the other side closes first. */
  nextLine(): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.listen((line) => {
        this.#listener = undefined;
        resolve(line);
      });
      void this.closed.then(() => resolve(undefined));
    });
  }

  /** False when the other side is behind in reading. */
  send(message: unknown): boolean {
    return this.sendLine(JSON.stringify(message));
  }

  sendLine(line: string): boolean {
    return !this.socket.writable || this.socket.write(`${line}\n`);
  }

  drained(): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        this.socket.off("drain", done).off("close", done);
        resolve();
      };
      this.socket.on("drain", done).on("close", done);
    });
  }

  #keep(line: string): void {
    this.#early.push(line);
    this.socket.pause();
  }
}
