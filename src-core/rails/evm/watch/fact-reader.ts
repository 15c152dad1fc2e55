import type { Address, Network, Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Clock } from "../../../system/clock.ts";
import {
  BACKLOG_RANGES_PER_PASS,
  LAPSES_PER_PASS,
  LIVE_BLOCKS,
  NONCES_PER_CALL,
  POLL_BUSY_MS,
} from "../../../system/limits.ts";
import type { PaymentQueries } from "../../observer.ts";
import { BalanceCheck } from "./balance-check.ts";
import type { Block, ChainLog, EvmHolding } from "./chain-reader.ts";
import { type Cursor, FOREVER, firstStart, resume } from "./cursor.ts";
import { CalldataNonces, type Evidence, isTransferOf, readEvidence, settledOneOf, type Transfer } from "./evidence.ts";
import type { Facts } from "./facts.ts";
import { findUndone } from "./find-undone.ts";
import type { BlockRange, LogRanges } from "./log-ranges.ts";
import { MissingLogs } from "./missing-logs.ts";

/** What one pass reads from. */
export interface Pass {
  open: PaymentQueries;
  ranges: LogRanges;
  tokens: readonly Token[];
}

function withoutThoseIn(found: { payment: ReservedPayment }[]): (payments: ReservedPayment[]) => ReservedPayment[] {
  const ids = new Set(found.map(({ payment }) => payment.id));
  return (payments) => payments.filter(({ id }) => !ids.has(id));
}

/** Gathers what the chain says of one wallet's payments on one network. */
export class FactReader {
  readonly #network: Network;
  readonly #payer: Address;
  readonly #clock: Clock;
  readonly #balances = new BalanceCheck();
  readonly #calldata = new CalldataNonces();
  readonly #missingLogs = new MissingLogs();
  /** Tokens in which money was seen held. One may have left the policy since it was paid in. */
  readonly #heldIn = new Set<Address>();

  constructor(network: Network, payer: Address, clock: Clock) {
    this.#network = network;
    this.#payer = payer;
    this.#clock = clock;
  }

  /** Reads the newest blocks. The facts and the holdings are at the same block. */
  async latest(pass: Pass, last: Cursor | undefined, head: Block): Promise<{ facts: Facts; holdings: EvmHolding[] }> {
    const { open, ranges, tokens } = pass;
    const { reader } = ranges;
    const deepNumber = Math.max(0, head.number - this.#network.depth);
    const heldAtFirst = last ? [] : [...this.#held(open, "eip3009"), ...this.#held(open, "permit2")];
    const [deep, holdings, start] = await Promise.all([
      reader.block(deepNumber),
      reader.holdings(this.#payer, tokens, head.number),
      last ? resume(reader, last, head, deepNumber) : firstStart(reader, heldAtFirst, head, deepNumber),
    ]);
    const from = Math.max(Math.min(start.readTo, deepNumber) + 1, deepNumber - LIVE_BLOCKS);
    const gaps: BlockRange[] =
      from > start.readTo + 1 ? [...start.gaps, [start.readTo + 1, from - 1]] : [...start.gaps];

    const logs = await ranges.all(this.#payer, this.#addresses(tokens), [from, head.number]);
    const evidence = await this.#evidence(pass, logs);
    const unpaid = withoutThoseIn(evidence.paid);
    const unexplained = withoutThoseIn([...evidence.paid, ...evidence.voided]);

    // An endpoint that lags answers with too few logs, so a missing log proves nothing: the contract's state does.
    const vanished = unpaid(open.settledBetween(this.#network.id, this.#payer, start.doubtFrom, start.doubtTo));
    const undone = await findUndone(reader, vanished, head.number);
    const expired = this.#held(open, "eip3009", deep.timestamp);
    const oldest = expired.length < NONCES_PER_CALL ? this.#held(open, "eip3009", FOREVER, NONCES_PER_CALL) : expired;
    const asked = unexplained([...oldest, ...this.#held(open, "permit2"), ...undone]);
    const usedWhenDeep = await reader.noncesUsed(asked, deep.number);
    const used = asked.filter((_, index) => usedWhenDeep[index] === true);
    const due = asked.map((payment, index) => ({
      payment,
      used: usedWhenDeep[index] ?? null,
      searchedOut: this.#missingLogs.isLost(payment),
    }));

    const unread = this.#balances.missingLogs({ head: head.number, from, logs, tokens, holdings }, this.#clock.now());
    const unconfirmed = unpaid(open.holdingRest(this.#network.id, this.#payer, deep.number));
    for (const { offer } of [...asked, ...unconfirmed]) this.#heldIn.add(offer.token.address);
    const hasTransfer = (payment: ReservedPayment): boolean =>
      payment.offer.transfer === "permit2" && evidence.unexplained.some((transfer) => isTransferOf(payment, transfer));
    const wanted = [...used.filter((payment) => !hasTransfer(payment)), ...unconfirmed];
    const givenUp = gaps.length > 0 || unread ? [] : wanted.filter((payment) => this.#missingLogs.isLost(payment));
    const stillUsed = await reader.noncesUsed(givenUp, deep.number);
    const lost = givenUp.map((payment, index) => ({ payment, used: stillUsed[index] ?? null }));
    const sought = wanted.filter((payment) => !givenUp.includes(payment));
    const missing = unread
      ? undefined
      : await this.#missingLogs.rangeFor(reader, sought, deep.number, this.#clock.now());
    if (missing && gaps.every(([, to]) => to < missing[0])) gaps.push(missing);
    const readTo = unread && start.readTo === last?.deep.number ? last.deep : deep;

    const cursor = { deep: readTo, gaps, watchedFrom: start.watchedFrom };
    const latest = { deep, undone, due, lost };
    return { facts: { payer: this.#payer, tokens, cursor, evidence, used, latest }, holdings };
  }

  /** Reads some of the older ranges. The shortest goes first: after a month offline, yesterday's outage need not wait for it. */
  async *backlog(pass: Pass, start: Cursor): AsyncGenerator<Facts> {
    const stopAt = this.#clock.now() + POLL_BUSY_MS;
    const failures = new Map<number, unknown>();
    let cursor = start;
    for (let count = 0; count < BACKLOG_RANGES_PER_PASS && this.#clock.now() < stopAt; count++) {
      const [gap] = cursor.gaps.filter(([from]) => !failures.has(from)).sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
      if (!gap) break;
      const facts = await this.#readGap(pass, cursor, gap).catch((error: unknown) => void failures.set(gap[0], error));
      if (!facts) continue;
      yield facts;
      cursor = facts.cursor;
    }
    for (const error of failures.values()) throw error;
  }

  async #readGap(pass: Pass, cursor: Cursor, gap: BlockRange): Promise<Facts> {
    const { open, ranges, tokens } = pass;
    const { logs, to } = await ranges.next(this.#payer, this.#addresses(tokens), gap);
    const evidence = await this.#evidence(pass, logs);
    const candidates = evidence.unexplained.length > 0 ? this.#held(open, "permit2") : [];
    const usedWhenDeep = await ranges.reader.noncesUsed(candidates, cursor.deep.number);
    const used = candidates.filter((_, index) => usedWhenDeep[index]);
    const others = cursor.gaps.filter((other) => other !== gap);
    const gaps: BlockRange[] = to < gap[1] ? [[to + 1, gap[1]], ...others] : others;
    return { payer: this.#payer, tokens, cursor: { ...cursor, gaps }, evidence, used };
  }

  #addresses(tokens: readonly Token[]): Address[] {
    return [...new Set([...tokens.map(({ address }) => address), ...this.#heldIn])];
  }

  #held(
    open: PaymentQueries,
    transfer: ReservedPayment["offer"]["transfer"],
    expiringBefore = FOREVER,
    limit = LAPSES_PER_PASS,
  ): ReservedPayment[] {
    return open.expiringBefore(this.#network.id, this.#payer, transfer, expiringBefore, limit);
  }

  async #evidence({ open, ranges }: Pass, logs: ChainLog[]): Promise<Evidence> {
    const evidence = await readEvidence(
      logs,
      (token, nonce) => open.byNonce(this.#network.id, token, this.#payer, nonce),
      (txHash) => this.#calldata.of(ranges.reader, txHash),
    );
    // Blocks are read more than once. A transfer that has settled one payment is neither another's nor an outflow.
    const isTaken = (transfer: Transfer): boolean =>
      settledOneOf(open.settledBetween(this.#network.id, this.#payer, transfer.block, transfer.block), transfer);
    return { ...evidence, unexplained: evidence.unexplained.filter((transfer) => !isTaken(transfer)) };
  }
}
