import type { RequestId } from "@modelcontextprotocol/server";
import { LATE_CANCEL_MS } from "../../system/limits.ts";

/** A result on its way to a client. The transport says whether it got there. */
export interface Delivery {
  received(): void;
  lost(): void;
}

/** Results that were sent, until their client has them and no cancellation can still be on its way. */
export class Deliveries {
  readonly #sent = new Map<RequestId, Delivery>();
  readonly #received = new Map<RequestId, { delivery: Delivery; at: number }>();
  #sweeper: NodeJS.Timeout | undefined;

  add(id: RequestId, delivery: Delivery): void {
    this.#sent.get(id)?.lost();
    this.#received.delete(id);
    this.#sent.set(id, delivery);
  }

  received(id: RequestId): void {
    const delivery = this.#sent.get(id);
    if (!delivery) return;
    this.#sent.delete(id);
    delivery.received();
    this.#received.set(id, { delivery, at: performance.now() });
    this.#sweeper ??= setTimeout(() => this.#sweep(), LATE_CANCEL_MS).unref();
  }

  cancelled(id: RequestId): void {
    (this.#sent.get(id) ?? this.#received.get(id)?.delivery)?.lost();
    this.#sent.delete(id);
    this.#received.delete(id);
  }

  closed(): void {
    for (const id of this.#sent.keys()) this.cancelled(id);
  }

  #sweep(): void {
    for (const [id, { at }] of this.#received) if (performance.now() - at >= LATE_CANCEL_MS) this.#received.delete(id);
    this.#sweeper = this.#received.size > 0 ? setTimeout(() => this.#sweep(), LATE_CANCEL_MS / 5).unref() : undefined;
  }
}
