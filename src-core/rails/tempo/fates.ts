import { hasExpired } from "../../payment/lapse.ts";
import { isHeld } from "../../payment/payment.ts";
import {
  BACKLOG_RANGES_PER_PASS,
  LAG_BLOCKS,
  LAPSES_PER_PASS,
  LOG_SEARCH_WAIT_MS,
  SECOND,
  TEMPO_LIFETIME_SECONDS,
} from "../../system/limits.ts";
import { BlockFinder } from "../evm/watch/block-finder.ts";
import type { Block, ChainReader, NonceQuery } from "../evm/watch/chain-reader.ts";
import type { Transfer } from "../evm/watch/evidence.ts";
import { type BlockRange, LogRanges } from "../evm/watch/log-ranges.ts";
import { transferRanges } from "../evm/watch/transfer-ranges.ts";
import { isRefusal, RpcError } from "../rpc-error.ts";
import type { RpcRequest } from "../rpc-request.ts";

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
  readonly #outgoing: LogRanges;
  readonly #incoming: LogRanges;
  readonly #anybodys: LogRanges;
  /** Tempo's blocks are final, so an answer stays true. */
  readonly #known = new Map<string, Fate>();

  constructor(reader: ChainReader, request: RpcRequest) {
    this.#reader = reader;
    this.#outgoing = new LogRanges(reader);
    this.#incoming = transferRanges(reader, request, "incoming");
    this.#anybodys = transferRanges(reader, request, "anybody's");
  }

  /** Null for one that is still alive at `now`, in the chain's seconds, or has already been decided. It looks into `most` of them. */
  async of(payments: readonly NonceQuery[], now: number, most: number): Promise<(boolean | null)[]> {
    const isExpired = (payment: NonceQuery): boolean => isHeld(payment) && hasExpired(payment.reservation, now);
    const due = payments.filter((one) => isExpired(one) && (this.#known.get(one.id)?.nextAt ?? 0) <= now);
    if (due.length > 0) await this.#lookInto(due.slice(0, most), now);
    return payments.map((one) => (isExpired(one) ? (this.#known.get(one.id)?.wasMade ?? null) : null));
  }

  /** An endpoint that fails here only leaves payments undecided. The balances, and so the theft alarm, must go on. */
  async #lookInto(payments: NonceQuery[], now: number): Promise<void> {
    const head = await this.#reader.head();
    const blocks = new BlockFinder(this.#reader, head);
    for (const payment of payments) {
      try {
        this.#note(payment.id, await this.#wasMade(payment, blocks, head), now);
      } catch (error) {
        if (!(error instanceof RpcError)) throw error;
        this.#note(payment.id, null, now);
        // It may take as long to fail for each of the others.
        if (!isRefusal(error)) return;
      }
    }
  }

  #note(id: string, wasMade: boolean | null, now: number): void {
    const tries = (this.#known.get(id)?.tries ?? 0) + 1;
    const wait = wasMade === null ? Math.min(2 ** tries, LOG_SEARCH_WAIT_MS.most / SECOND) : Infinity;
    this.#known.set(id, { wasMade, tries, nextAt: now + wait });
    const [oldest] = this.#known.keys();
    if (oldest && this.#known.size > LAPSES_PER_PASS) this.#known.delete(oldest);
  }

  async #wasMade(payment: NonceQuery, blocks: BlockFinder, head: Block): Promise<boolean | null> {
    const { payer, nonce, validBefore } = payment.reservation;
    const { token } = payment.offer;
    const before = await blocks.block(await blocks.at(validBefore - TEMPO_LIFETIME_SECONDS.longest - 1));
    const after = await blocks.block(await blocks.after(validBefore));
    if (!before || !after || after.timestamp < validBefore) return null;
    const range: BlockRange = [before.number + 1, after.number];
    const read = (ranges: LogRanges) => ranges.all(payer, [token.address], range) as Promise<Transfer[]>;
    const left = await read(this.#outgoing);
    if (left.some(({ memo }) => memo === nonce)) return true;

    const [had, has] = [await this.#balanceAt(before, payment), await this.#balanceAt(after, payment)];
    if (had !== null && has !== null) {
      const total = (transfers: Transfer[]): bigint => transfers.reduce((sum, { amount }) => sum + amount, 0n);
      const unlogged = had + total(await read(this.#incoming)) - total(left) - has;
      // The sums must agree exactly, since a deposit that is missing too would hide the payment.
      return unlogged === 0n ? false : null;
    }
    if (head.number - after.number < LAG_BLOCKS) return null;
    return (await this.#keepsLogs(payment, range)) ? false : null;
  }

  /** Anybody's transfer just before these blocks shows that their logs are still kept. A busy token has one in the first few. */
  async #keepsLogs({ reservation, offer }: NonceQuery, [first, last]: BlockRange): Promise<boolean> {
    const oldest = Math.max(0, first - 2 * (last - first) - LAG_BLOCKS);
    for (let [to, page] = [first, 0]; to >= oldest && page < BACKLOG_RANGES_PER_PASS; page++) {
      const range: BlockRange = [Math.max(oldest, 2 * to - first - 1), to];
      const { logs, read } = await this.#anybodys.next(reservation.payer, [offer.token.address], range, "newest");
      if (logs.length > 0) return true;
      to = read[0] - 1;
    }
    return false;
  }

  /** Null if the endpoint answers from another block. */
  async #balanceAt(block: Block, { reservation, offer }: NonceQuery): Promise<bigint | null> {
    const state = await this.#reader.state([], block.number, { payer: reservation.payer, tokens: [offer.token] });
    return state.isLatest || state.timestamp !== block.timestamp ? null : (state.balances[0]?.balance ?? null);
  }
}
