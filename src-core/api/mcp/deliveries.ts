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
  readonly #received = new Map<RequestId, Delivery>();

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
    this.#received.set(id, delivery);
    // By then the client may have used the id again.
    setTimeout(() => this.#received.get(id) === delivery && this.#received.delete(id), LATE_CANCEL_MS).unref();
  }

  cancelled(id: RequestId): void {
    (this.#sent.get(id) ?? this.#received.get(id))?.lost();
    this.#sent.delete(id);
    this.#received.delete(id);
  }

  closed(): void {
    for (const id of this.#sent.keys()) this.cancelled(id);
  }
}
