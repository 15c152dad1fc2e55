import { LedgerError } from "../ledger/errors.ts";
import type { Payment } from "../payment/payment.ts";
import type { CallResponse, Handover } from "./call.ts";
import type { PurchaseDeps } from "./deps.ts";

interface Attendance {
  /** The header hash of each call. */
  callers: string[];
  /** Content that has arrived, for as long as a caller may still take it from memory. */
  response: CallResponse | null;
  /** A caller was given the file's path, so the file is now theirs. */
  keepFile: boolean;
}

/** Knows which payments have a caller, and keeps paid content until one has it. Content reaches the disk only when none does. */
export class Handovers {
  readonly #deps: PurchaseDeps;
  readonly #attendance = new Map<string, Attendance>();

  constructor(deps: PurchaseDeps) {
    this.#deps = deps;
  }

  isAttended(paymentId: string): boolean {
    return this.#attendance.has(paymentId);
  }

  attendants(paymentId: string): readonly string[] {
    return this.#attendance.get(paymentId)?.callers ?? [];
  }

  /** Counts a caller in until it reports back. */
  attend(paymentId: string, headersHash: string): Handover {
    const { ledger } = this.#deps;
    const attendance = this.#attendance.get(paymentId) ?? { callers: [], response: null, keepFile: false };
    this.#attendance.set(paymentId, attendance);
    attendance.callers.push(headersHash);
    let state: "attending" | "received" | "lost" = "attending";
    const leave = (): void => {
      attendance.callers.splice(attendance.callers.indexOf(headersHash), 1);
      if (attendance.callers.length > 0) return;
      this.#attendance.delete(paymentId);
      this.#putAway(paymentId, attendance);
    };
    return {
      received: (keepFile) => {
        if (state !== "attending") return;
        state = "received";
        attendance.keepFile ||= keepFile;
        const handOver = (): unknown => ledger.update(paymentId, { delivery: "handed_over" });
        const shared = attendance.response && this.#write(() => ledger.sharedTransaction(handOver));
        leave();
        return shared?.committed.catch(() => {});
      },
      lost: () => {
        const before = state;
        state = "lost";
        if (before === "attending") leave();
        else if (before === "received" && attendance.response) {
          this.#write(() => ledger.update(paymentId, { delivery: "delivered" }));
          this.arrived(paymentId, attendance.response);
        }
      },
    };
  }

  /** Called once the ledger says that the payment was delivered. */
  arrived(paymentId: string, response: CallResponse): void {
    const attendance = this.#attendance.get(paymentId);
    if (attendance) attendance.response = response;
    else this.#putAway(paymentId, { callers: [], response, keepFile: false });
  }

  /** Undefined if the content went with a crash. */
  find({ id, content, target }: Payment): CallResponse | undefined {
    if (!content) return undefined;
    const ageMs = Math.max(0, this.#deps.clock.now() - content.at);
    const inMemory = this.#attendance.get(id)?.response;
    if (inMemory) return { ...inMemory, ageMs };
    const body =
      content.path === null ? undefined : this.#deps.downloads.load(content.path, content.bytes, content.sha256);
    return body && { url: target.url, status: content.status, headers: content.headers, body, ageMs };
  }

  /** With the last caller gone: uncollected content goes to disk, and collected content that was no download goes away. */
  #putAway(paymentId: string, { response, keepFile }: Attendance): void {
    if (!response) return;
    const { ledger, downloads } = this.#deps;
    const { bytes, path } = response.body;
    this.#write(() => {
      const { delivery, content } = ledger.payments.get(paymentId) as Payment;
      if (!content) return;
      if (delivery === "delivered" && bytes) {
        ledger.update(paymentId, {
          content: { ...content, path: downloads.save(content.receiptId, content.headers["content-type"], bytes) },
        });
      } else if (delivery === "handed_over" && path && !keepFile) {
        downloads.remove(path);
        ledger.update(paymentId, { content: { ...content, path: null } });
      }
    });
  }

  /** With a full disk the row stays as it was, and a later call resends the same authorization. That pays nothing twice. */
  #write<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof LedgerError) && !(error instanceof Error && "syscall" in error)) throw error;
      return undefined;
    }
  }
}
