import type { ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import type { BodyNotices } from "../../ipc/agent-methods.ts";
import { headerLines, isHeldBack, lengthOf, type Recipient, wasNoInvoice } from "../../ipc/recipient.ts";
import type { FetchView } from "../../ipc/views.ts";
import { endToEnd, lengthLast } from "./headers.ts";
import { type Reason, reasonOf } from "./refuse.ts";

/** A program keeps these for the site that it asked, so they must come from no other. */
export const FOR_ITS_OWN_SITE = ["set-cookie", "alt-svc", "strict-transport-security", "clear-site-data"];

/** An answer that the core is sending, as the HTTP response that a program reads. A byte is handed over once its socket has taken it. */
export class Outgoing {
  readonly #recipient: Recipient;
  #head: BodyNotices["head"] | undefined;
  readonly #response: ServerResponse;
  /** The body, while it is held back with the headers. */
  #held: Uint8Array[] | undefined;

  constructor(response: ServerResponse, recipient: Recipient) {
    this.#recipient = recipient;
    this.#response = response;
    if (response.req.socket.destroyed) this.#leave();
    // A program's retry can be under way before its first connection has fully closed.
    response.req.socket.once("end", this.#leave);
    response.once("close", () => {
      response.req.socket.off("end", this.#leave);
      if (!this.#isWritten) this.#leave();
    });
  }

  get #isWritten(): boolean {
    return this.#response.writableFinished && !this.#response.req.socket.destroyed;
  }

  readonly #leave = (): void => {
    const hadAll = this.#head && this.#response.headersSent && this.#recipient.bytes === lengthOf(this.#head);
    this.#recipient.leave(hadAll ? "had_all" : "close");
  };

  begin(head: BodyNotices["head"]): void {
    this.#head = head;
    if (isHeldBack(head)) this.#held = [];
    else if (!this.#recipient.hasLeft) this.#writeHead(head).flushHeaders();
  }

  /** False if the program is behind in reading. */
  write(chunk: Uint8Array): boolean {
    if (this.#recipient.hasLeft) return true;
    if (this.#held) return this.#held.push(chunk) > 0;
    return this.#response.write(chunk, () => {
      if (!this.#response.req.socket.destroyed) this.#recipient.bytes += chunk.length;
    });
  }

  /** Ends the response as its call ended, and tells the core what the program got. Resolves with a reason if the program is still to be refused. */
  async conclude(result: FetchView | Reason): Promise<Reason | undefined> {
    const recipient = this.#recipient;
    if (recipient.hasLeft) return void (await recipient.told);
    // A 402 is passed on only if it proves to be no invoice.
    const isAnswer =
      !("code" in result) && result.bodyBytes !== null && (result.status !== 402 || wasNoInvoice(result));
    if (isAnswer && this.#head) {
      const hasAll = await this.#end();
      return void (await (hasAll ? recipient.received() : recipient.told));
    }
    recipient.leave("timeout");
    await recipient.told;
    if (!this.#response.headersSent) return "code" in result ? result : reasonOf(result);
    return void this.#breakOff();
  }

  /** Resolves with whether the last byte was handed over. */
  async #end(): Promise<boolean> {
    if (this.#held && this.#head) this.#writeHead(this.#head).end(Buffer.concat(this.#held));
    else await finished(this.#response.end()).catch(this.#leave);
    return !this.#recipient.hasLeft;
  }

  /** The program reads what did arrive, and then sees that it is not whole. */
  #breakOff(): void {
    if (this.#response.chunkedEncoding) this.#response.req.socket.end();
    else this.#response.req.socket.destroy();
  }

  #writeHead(head: BodyNotices["head"]): ServerResponse {
    this.#recipient.noteHeaders();
    return this.#response.writeHead(head.status, lengthLast(endToEnd(headerLines(head).flat())));
  }
}
