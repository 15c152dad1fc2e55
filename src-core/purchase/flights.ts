import { LEFT } from "./attempt.ts";
import type { CallResult, Ending } from "./call.ts";
import type { PurchaseDeps } from "./deps.ts";
import { Flight, type Launch } from "./flight.ts";
import type { Handovers } from "./handovers.ts";

export const IN_PROGRESS =
  "It is still under way. Repeat the same call to collect the result; that will not pay again.";

/** The payments that are being sent right now, and the calls that wait for them. */
export class Flights {
  /** The core is stopping, so no payment may begin. */
  grounded = false;
  readonly #deps: PurchaseDeps;
  readonly #handovers: Handovers;
  readonly #flying = new Map<string, { flight: Flight; ending: Promise<Ending> }>();

  constructor(deps: PurchaseDeps, handovers: Handovers) {
    this.#deps = deps;
    this.#handovers = handovers;
  }

  has(paymentId: string): boolean {
    return this.#flying.has(paymentId);
  }

  landed(): Promise<unknown> {
    return Promise.allSettled([...this.#flying.values()].map(({ ending }) => ending));
  }

  launch(launch: Launch): Promise<CallResult | Ending> {
    const { id } = launch.payment;
    launch.attempt.launched = true;
    const flight: Flight = new Flight(this.#deps, this.#handovers, launch, () => {
      if (this.#flying.get(id)?.flight === flight) this.#flying.delete(id);
    });
    this.#flying.set(id, { flight, ending: flight.fly() });
    return this.join(launch);
  }

  async join({
    attempt,
    request,
    payment,
  }: Pick<Launch, "attempt" | "request" | "payment">): Promise<CallResult | Ending> {
    const flying = this.#flying.get(payment.id);
    if (!flying) throw new Error(`Payment ${payment.id} is not in flight`);
    const handover = this.#handovers.attend(payment.id, request.headersHash);
    flying.flight.listeners.add(attempt.call);
    attempt.call.onProgress?.({ stage: "paying" });
    let result: CallResult | undefined;
    try {
      const ending = await attempt.until(flying.ending);
      // A flight that has landed has used this call's receipt, so its ending stands even if the caller has just left.
      if (ending === LEFT && this.has(payment.id)) return attempt.end("payment_in_progress", IN_PROGRESS);
      result = { ...(await flying.ending), handover };
      return result;
    } finally {
      flying.flight.listeners.delete(attempt.call);
      if (!result) handover.lost();
    }
  }
}
