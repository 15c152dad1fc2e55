import type { ReservedPayment } from "../../../payment/payment.ts";
import { LOG_SEARCHES, MINUTE, WRONG_CLOCK_SECONDS } from "../../../system/limits.ts";
import type { ChainReader } from "./chain-reader.ts";
import { type BlockRange, blockAt } from "./log-ranges.ts";

/**
 * Looks again for logs that an endpoint left out. Only its log tells whether a used EIP-3009 nonce was paid or cancelled,
 * and what a metered payment took, and whether that has lasted.
 */
export class MissingLogs {
  /** How often each payment's log was searched for, and when last. */
  #searches = new Map<string, { count: number; at: number }>();

  /** A used Permit2 nonce is taken as paid in the end. An EIP-3009 one is not, since it may have been cancelled. */
  isLost({ id, offer }: ReservedPayment): boolean {
    return offer.transfer === "permit2" && (this.#searches.get(id)?.count ?? 0) >= LOG_SEARCHES;
  }

  /** The blocks to read again for the logs of `open` payments, at most once a minute for each. */
  async rangeFor(
    reader: ChainReader,
    open: ReservedPayment[],
    newest: number,
    now: number,
  ): Promise<BlockRange | undefined> {
    const before = this.#searches;
    const isDue = (id: string): boolean => Math.abs(now - (before.get(id)?.at ?? -Infinity)) > MINUTE;
    const due = open.filter(({ id }) => isDue(id));
    this.#searches = new Map(
      open.map(({ id }) => {
        const last = before.get(id);
        return [id, last && !isDue(id) ? last : { count: (last?.count ?? 0) + 1, at: now }];
      }),
    );
    if (due.length === 0) return undefined;

    // An EIP-3009 cancellation, unlike any payment, can come before validAfter.
    const lookBack = ({ id, offer }: ReservedPayment): number =>
      offer.transfer === "eip3009" && before.has(id) ? WRONG_CLOCK_SECONDS : 0;
    const widest = Math.min(...due.map((payment) => payment.reservation.validAfter - lookBack(payment)));
    const narrowest = Math.min(...due.map(({ reservation }) => reservation.validAfter));
    // An endpoint may lack an old block, and that must not fail the pass in which other payments settle.
    for (const start of new Set([widest, narrowest])) {
      const from = await blockAt(reader, start, newest).catch(() => undefined);
      if (from !== undefined) return [from, newest];
    }
    return undefined;
  }
}
