import { LRUCache } from "lru-cache";
import { QUOTED_INVOICES } from "../system/limits.ts";
import type { Purchase } from "./context.ts";
import { isFresh, type Payable } from "./invoice.ts";

/** As it was written, since an invoice may be bound to the bytes of the body. */
function nameOf({ call, request: { asWritten } }: Purchase): string {
  return `${call.caller} ${asWritten.requestHash} ${asWritten.headersHash} ${call.agent}`;
}

/**
 * The invoice of each client's last call, if that was a quote. The same request may pay it next, and so need not ask again.
 * Only an invoice that nothing but the request shaped is kept: a cookie or a sign-in might open the route without a payment.
 */
export class QuotedInvoices {
  readonly #byClient = new LRUCache<string, { name: string; invoiced: Payable }>({ max: QUOTED_INVOICES.clients });

  keep(it: Purchase, invoiced: Payable): void {
    if (it.call.mode !== "quote" || invoiced.redirects > 0 || it.signIn !== undefined || !it.jar.isEmpty) return;
    // A merchant whose invoices do not last would turn each such payment down, so one that has ever failed is asked again.
    const { tallies } = it.services.ledger;
    const hasFailed = [true, false].some((test) => tallies.deliveries(test, it.receipt.host, "").failed > 0);
    if (!hasFailed) this.#byClient.set(it.call.client, { name: nameOf(it), invoiced });
  }

  /** Any call uses it up, since that call may buy credit that makes the quoted request free. */
  take(it: Purchase): Payable | undefined {
    const { call, services, jar } = it;
    const quoted = this.#byClient.get(call.client);
    this.#byClient.delete(call.client);
    if (quoted?.name !== nameOf(it) || call.mode !== "pay" || jar.mayBorrow || it.mayOnlyCollect) return undefined;
    const { at, invoice, merchantOffsetMs = 0 } = quoted.invoiced;
    const now = services.clock.now();
    const offers = invoice.offers.map(({ offer }) => offer);
    const isRecent = now >= at && now - at < QUOTED_INVOICES.freshMs;
    return isRecent && isFresh(at, offers, now, now + merchantOffsetMs) ? quoted.invoiced : undefined;
  }
}
