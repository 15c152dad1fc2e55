import type { CallResponse, Handover, Result } from "../../purchase/call.ts";
import type { Departure } from "../../system/shapes.ts";
import type { AgentApi, AgentCall } from "../agent/agent-api.ts";

/** Writes an answer to the program. `isWhole` says that all of it had arrived before it was sent. */
export type SendAnswer = (response: CallResponse, receiptId: string, isWhole: boolean) => Promise<void>;

/** One call by a program that reads its answer as it arrives, over the agent socket or `/pay/`. */
export class ProgramCall {
  readonly #gone = new AbortController();
  #departure: Departure | undefined;
  #handover: Handover | undefined;
  #hasReceived = false;

  /** Makes the call, and resolves once its answer is sent. The program must then have `received` it, or `leave`. */
  async fetch(api: AgentApi, call: Omit<AgentCall, "caller" | "signal">, send: SendAnswer): Promise<Result> {
    let streamed: Promise<void> | undefined;
    const result = await api.fetch({
      ...call,
      caller: "program",
      patient: true,
      signal: this.#gone.signal,
      departure: () => this.#departure as Departure,
      onAnswer(response, receiptId) {
        streamed = send(response, receiptId, false);
        // It is awaited below, which may be much later.
        streamed.catch(() => {});
      },
    });
    this.#handover = result.handover;
    if (this.#gone.signal.aborted) result.handover.lost();
    else await (streamed ?? (result.response && send(result.response, result.receipt.id, true)));
    return result;
  }

  /** Whether the call has ended, and the program has yet to say that it has the answer. */
  get isUnconfirmed(): boolean {
    return this.#handover !== undefined;
  }

  /** Resolves once that is committed, so that a crash cannot forget it. */
  async received(): Promise<void> {
    const handover = this.#handover;
    if (!handover) return;
    this.#handover = undefined;
    this.#hasReceived = true;
    await handover.received();
  }

  leave(departure: Departure): void {
    if (this.#hasReceived) return;
    this.#departure ??= departure;
    this.#gone.abort();
    this.#handover?.lost();
  }
}
