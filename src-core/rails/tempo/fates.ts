import { type Hex, pad } from "viem";
import { isHeld, type ReservedPayment } from "../../payment/payment.ts";
import {
  LAG_BLOCKS,
  LAPSES_PER_PASS,
  LOG_SEARCH_WAIT_MS,
  SECOND,
  STATE_CHECKS_PER_SEARCH,
  TEMPO_LIFETIME_SECONDS,
} from "../../system/limits.ts";
import { BlockFinder } from "../evm/watch/block-finder.ts";
import type { Block, ChainReader } from "../evm/watch/chain-reader.ts";
import { isTransferOf, type Transfer } from "../evm/watch/evidence.ts";
import { type BlockRange, LogRanges } from "../evm/watch/log-ranges.ts";
import { askForLogs, nullIfRefused, toChainLog } from "../evm/watch/rpc-reader.ts";
import type { RpcRequest } from "../evm/watch/rpc-request.ts";
import { TRANSFER_EVENT } from "./transfers.ts";

interface Fate {
  /** Null while the endpoint has shown neither. */
  wasMade: boolean | null;
  tries: number;
  /** When to look again, in the chain's seconds. */
  nextAt: number;
}

/**
 * Finds out whether payments that have expired were made, from the logs of every block that could have taken them.
 * An endpoint that lags, or has dropped old logs, answers with none, so a missing log counts only with a second witness.
 */
export class Fates {
  readonly #reader: ChainReader;
  readonly #request: RpcRequest;
  readonly #outgoing: LogRanges;
  readonly #incoming: LogRanges;
  /** Tempo's blocks are final, so an answer stays true. */
  readonly #known = new Map<string, Fate>();

  constructor(reader: ChainReader, request: RpcRequest) {
    this.#reader = reader;
    this.#request = request;
    this.#outgoing = new LogRanges(reader);
    this.#incoming = new LogRanges({
      ...reader,
      async logs(payee, address, ...range) {
        const topics = [TRANSFER_EVENT, null, pad(payee as Hex)];
        return (await askForLogs(request, { address, topics }, ...range)).map(toChainLog);
      },
    });
  }

  /** Null for one that is still alive at `now`, in the chain's seconds, or has already been decided. */
  async of(payments: readonly ReservedPayment[], now: number): Promise<(boolean | null)[]> {
    const isExpired = (payment: ReservedPayment): boolean => isHeld(payment) && payment.reservation.validBefore < now;
    const due = payments.filter((one) => isExpired(one) && (this.#known.get(one.id)?.nextAt ?? 0) <= now);
    if (due.length > 0) {
      const head = await this.#reader.head();
      const blocks = new BlockFinder(this.#reader, head);
      for (const payment of due.slice(0, STATE_CHECKS_PER_SEARCH))
        this.#note(payment.id, await this.#wasMade(payment, blocks, head).catch(nullIfRefused), now);
    }
    return payments.map((one) => (isExpired(one) ? (this.#known.get(one.id)?.wasMade ?? null) : null));
  }

  #note(id: string, wasMade: boolean | null, now: number): void {
    const tries = (this.#known.get(id)?.tries ?? 0) + 1;
    const wait = wasMade === null ? Math.min(2 ** tries, LOG_SEARCH_WAIT_MS.most / SECOND) : Infinity;
    this.#known.set(id, { wasMade, tries, nextAt: now + wait });
    const [oldest] = this.#known.keys();
    if (oldest && this.#known.size > LAPSES_PER_PASS) this.#known.delete(oldest);
  }

  async #wasMade(payment: ReservedPayment, blocks: BlockFinder, head: Block): Promise<boolean | null> {
    const { payer, nonce, validBefore } = payment.reservation;
    const { token } = payment.offer;
    const before = await blocks.block(await blocks.at(validBefore - TEMPO_LIFETIME_SECONDS.longest - 1));
    const after = await blocks.block(await blocks.after(validBefore));
    if (!before || !after || after.timestamp < validBefore) return null;
    const range: BlockRange = [before.number + 1, after.number];
    const read = (ranges: LogRanges) => ranges.all(payer, [token.address], range) as Promise<Transfer[]>;
    const left = await read(this.#outgoing);
    if (left.some((transfer) => transfer.memo === nonce && isTransferOf(payment, transfer))) return true;

    const [had, has] = [await this.#balanceAt(before, payment), await this.#balanceAt(after, payment)];
    if (had !== null && has !== null) {
      const total = (transfers: Transfer[]): bigint => transfers.reduce((sum, { amount }) => sum + amount, 0n);
      const unlogged = had + total(await read(this.#incoming)) - total(left) - has;
      // The sums must agree exactly, since a deposit that is missing too would hide the payment.
      return unlogged === 0n ? false : null;
    }
    // Without old balances, anybody's transfer just before these blocks shows that their logs are still kept.
    if (head.number - after.number < LAG_BLOCKS) return null;
    const filter = { address: [token.address], topics: [TRANSFER_EVENT] };
    for (let width = LAG_BLOCKS / 2; width <= 2 * (after.number - before.number) + LAG_BLOCKS; width *= 2) {
      const first = Math.max(0, range[0] - width);
      if ((await askForLogs(this.#request, filter, first, range[0])).length > 0) return false;
    }
    return null;
  }

  /** Null if the endpoint answers from another block. */
  async #balanceAt(block: Block, { reservation, offer }: ReservedPayment): Promise<bigint | null> {
    const state = await this.#reader.state([], block.number, { payer: reservation.payer, tokens: [offer.token] });
    return state.isLatest || state.timestamp !== block.timestamp ? null : (state.holdings[0]?.balance ?? null);
  }
}
