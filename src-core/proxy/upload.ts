import type { IncomingMessage } from "node:http";
import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { MAX_REQUEST_BODY_BYTES } from "../system/limits.ts";

/** A request's body, which goes on as it arrives. A copy is kept in case it has to be paid for, unless it is too large for that. */
export class Upload {
  readonly stream = new PassThrough();
  readonly #request: IncomingMessage;
  #chunks: Buffer[] | undefined;

  constructor(request: IncomingMessage) {
    this.#request = request;
    this.#chunks = Number(request.headers["content-length"]) > MAX_REQUEST_BODY_BYTES ? undefined : [];
    let size = 0;
    request.pipe(this.stream);
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_REQUEST_BODY_BYTES) this.forget();
      this.#chunks?.push(chunk);
    });
    // A server may answer without reading it all, and the program may not listen until it has sent it all.
    this.stream.on("error", () => {}).once("close", () => request.unpipe().resume());
  }

  forget(): void {
    this.#chunks = undefined;
  }

  /** Undefined if it is too large, or has not all arrived. */
  copy(): Buffer | undefined {
    const isWhole = this.#request.complete && this.#request.readableLength === 0;
    return isWhole && this.#chunks ? Buffer.concat(this.#chunks) : undefined;
  }

  /** Reads the rest, which no longer goes on. Undefined if it is too large. */
  async whole(): Promise<Buffer | undefined> {
    await finished(this.#request.unpipe().resume());
    const body = this.copy();
    this.forget();
    return body;
  }
}
