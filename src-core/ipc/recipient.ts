import { HANDED_WHOLE_BYTES } from "../system/limits.ts";
import type { Departure } from "../system/shapes.ts";
import type { BodyNotices } from "./agent-methods.ts";
import type { FetchView } from "./views.ts";

/** The size of an answer's body, or NaN if it is not known before it ends. */
export function lengthOf({ status, size, headers }: BodyNotices["head"]): number {
  return size ?? (status === 204 || status === 304 ? 0 : Number(headers["content-length"]));
}

/** A short body of known length is handed over together with its headers, so a caller has all of it or nothing. */
export function comesWhole(head: BodyNotices["head"]): boolean {
  return lengthOf(head) <= HANDED_WHOLE_BYTES;
}

/** Nothing of such an answer is shown until the call has ended: it is short, or is a 402, which may be a refusal. */
export function isHeldBack(head: BodyNotices["head"]): boolean {
  return head.status === 402 || comesWhole(head);
}

/** A header that came several times has its values on a line each. */
export function headerLines({ headers }: BodyNotices["head"]): [name: string, value: string][] {
  return Object.entries(headers).flatMap(([name, value]) =>
    value.split("\n").map((line): [string, string] => [name, line]),
  );
}

/** The merchant's 402 was no invoice, so it is the caller's to read. */
export function wasNoInvoice(result: FetchView | undefined): boolean {
  return result?.passedOver?.[0]?.cause === "not_x402";
}

/** The caller of one answer: how much it has been handed, and whether it has left. A subclass tells the core. */
export abstract class Recipient {
  bytes = 0;
  hasLeft = false;
  /** Resolves once the core knows that the caller has left. */
  told: Promise<unknown> | undefined;
  #headersAt: number | undefined;

  noteHeaders(): void {
    this.#headersAt = performance.now();
  }

  /** The caller has gone, or wants no more. Only the first word counts. */
  leave(how: Departure["how"]): void {
    if (this.hasLeft) return;
    this.hasLeft = true;
    const sinceHeadersMs = this.#headersAt === undefined ? null : performance.now() - this.#headersAt;
    this.tell({ how, sinceHeadersMs, bytes: this.bytes });
  }

  /** The caller has the last byte. Once this resolves, the same call again is a new purchase, after a crash too. */
  abstract received(): Promise<void>;

  protected abstract tell(departure: Departure): void;
}
