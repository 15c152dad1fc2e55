import type { Ledger } from "../../../ledger/ledger.ts";
import type { Address, Network, Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Clock } from "../../../system/clock.ts";
import {
  BACKLOG_RANGES_PER_PASS,
  DEEP_REORG_BLOCKS,
  LAPSES_PER_PASS,
  LIVE_BLOCKS,
  NONCES_PER_CALL,
  POLL_BUSY_MS,
  SECOND,
} from "../../../system/limits.ts";
import { BalanceCheck } from "./balance-check.ts";
import { type Block, type ChainLog, type ChainReader, type Holding, RpcError } from "./chain-reader.ts";
import {
  CalldataNonces,
  type Evidence,
  isTransferOf,
  readEvidence,
  settledOneOf,
  type Transfer,
  takeTransferOf,
} from "./evidence.ts";
import { findUndone } from "./find-undone.ts";
import { Findings } from "./findings.ts";
import { type BlockRange, blockAt, type LogRanges } from "./log-ranges.ts";
import { MissingLogs } from "./missing-logs.ts";

/** How far the chain has been read. */
interface Cursor {
  /** Logs after this block are read again in each pass, since a reorganisation may still change them. */
  deep: Block;
  /** Older ranges that are still to be read. */
  gaps: BlockRange[];
  /** What left the wallet up to this block is from before Purser knew it. */
  watchedFrom: number;
}

const FOREVER = Number.MAX_SAFE_INTEGER;

function withoutThoseIn(found: { payment: ReservedPayment }[]): (payments: ReservedPayment[]) => ReservedPayment[] {
  const ids = new Set(found.map(({ payment }) => payment.id));
  return (payments) => payments.filter(({ id }) => !ids.has(id));
}

/** Compares one wallet's payments on one network with the chain. */
export class Watcher {
  /** Ids of the Permit2 payments that the last pass found paid, until the search for their log gives up. */
  spent: ReadonlySet<string> = new Set();
  readonly #network: Network;
  readonly #payer: Address;
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  readonly #balances = new BalanceCheck();
  readonly #calldata = new CalldataNonces();
  readonly #missingLogs = new MissingLogs();
  /** Tokens in which money was seen held. One may have left the policy since it was paid in. */
  readonly #heldIn = new Set<Address>();
  #cursor: Cursor | undefined;

  constructor(network: Network, payer: Address, ledger: Ledger, clock: Clock) {
    this.#network = network;
    this.#payer = payer;
    this.#ledger = ledger;
    this.#clock = clock;
    const stored = ledger.settings.get(`cursor ${network.id} ${payer}`);
    this.#cursor = stored === undefined ? undefined : (JSON.parse(stored) as Cursor);
  }

  get catchingUp(): boolean {
    return (this.#cursor?.gaps.length ?? 0) > 0;
  }

  /** Reads the newest blocks. The holdings that it returns are at the same block as the ledger then is. */
  async readLatest(ranges: LogRanges, head: Block, tokens: readonly Token[]): Promise<Holding[]> {
    const { reader } = ranges;
    const deepNumber = Math.max(0, head.number - this.#network.depth);
    const [deep, holdings, cursor] = await Promise.all([
      reader.block(deepNumber),
      reader.holdings(this.#payer, tokens, head.number),
      this.#resume(reader, head, deepNumber),
    ]);
    const from = Math.max(Math.min(cursor.readTo, deepNumber) + 1, deepNumber - LIVE_BLOCKS);
    const gaps: BlockRange[] =
      from > cursor.readTo + 1 ? [...cursor.gaps, [cursor.readTo + 1, from - 1]] : [...cursor.gaps];

    const logs = await ranges.all(this.#payer, this.#addresses(tokens), [from, head.number]);
    const evidence = await this.#evidence(reader, logs);
    const unpaid = withoutThoseIn(evidence.paid);
    const unexplained = withoutThoseIn([...evidence.paid, ...evidence.voided]);

    // An endpoint that lags answers with too few logs, so a missing log proves nothing: the contract's state does.
    const vanished = unpaid(
      this.#ledger.payments.settledBetween(this.#network.id, this.#payer, cursor.doubtFrom, cursor.doubtTo),
    );
    const undone = await findUndone(reader, vanished, head.number);
    const expired = this.#held("eip3009", deep.timestamp);
    const oldest = expired.length < NONCES_PER_CALL ? this.#held("eip3009", FOREVER, NONCES_PER_CALL) : expired;
    const due = unexplained([...oldest, ...this.#held("permit2", FOREVER), ...undone]);
    const usedWhenDeep = await reader.noncesUsed(due, deep.number);
    const used = due.filter((_, index) => usedWhenDeep[index] === true);
    const spent = used.filter((payment) => payment.offer.transfer === "permit2" && !this.#missingLogs.isLost(payment));
    this.spent = new Set(spent.map(({ id }) => id));

    const unread = this.#balances.missingLogs({ head: head.number, from, logs, tokens, holdings }, this.#clock.now());
    const unconfirmed = unpaid(this.#ledger.payments.holdingRest(this.#network.id, this.#payer, deep.number));
    for (const { offer } of [...due, ...unconfirmed]) this.#heldIn.add(offer.token.address);
    const hasTransfer = (payment: ReservedPayment): boolean =>
      payment.offer.transfer === "permit2" && evidence.unexplained.some((transfer) => isTransferOf(payment, transfer));
    const wanted = [...used.filter((payment) => !hasTransfer(payment)), ...unconfirmed];
    const lost = gaps.length > 0 || unread ? [] : wanted.filter((payment) => this.#missingLogs.isLost(payment));
    const lostAndUsed = await reader.noncesUsed(lost, deep.number);
    const sought = wanted.filter((payment) => !lost.includes(payment));
    const missing = unread
      ? undefined
      : await this.#missingLogs.rangeFor(reader, sought, deep.number, this.#clock.now());
    if (missing && gaps.every(([, to]) => to < missing[0])) gaps.push(missing);
    const readTo = (unread && cursor.readTo === this.#cursor?.deep.number && this.#cursor.deep) || deep;

    const next = { deep: readTo, gaps, watchedFrom: cursor.watchedFrom };
    this.#commit(next, evidence, { used, undone: [...undone, ...lost] }, tokens, (findings) => {
      const place = { block: deep.number, blockTime: deep.timestamp * SECOND, txHash: null, logIndex: null };
      for (const [index, payment] of due.entries()) {
        if (usedWhenDeep[index] === false && deep.timestamp > payment.reservation.validBefore)
          findings.lapse(payment, "expired", place);
      }
      // The place that was noted stays, so that its transfer is known as Purser's own if it is read again.
      for (const payment of lost.filter((_, index) => lostAndUsed[index]))
        findings.settleAtMaximum(payment, payment.finding ?? place);
    });
    return holdings;
  }

  /** Reads some of the older ranges. The shortest goes first: after a month offline, yesterday's outage need not wait for it. */
  async readBacklog(ranges: LogRanges, tokens: readonly Token[]): Promise<void> {
    const stopAt = this.#clock.now() + POLL_BUSY_MS;
    const failures = new Map<number, unknown>();
    for (let count = 0; count < BACKLOG_RANGES_PER_PASS && this.#cursor && this.#clock.now() < stopAt; count++) {
      const [gap] = this.#cursor.gaps
        .filter(([from]) => !failures.has(from))
        .sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
      if (!gap) break;
      await this.#readGap(ranges, tokens, this.#cursor, gap).catch((error: unknown) => failures.set(gap[0], error));
    }
    for (const error of failures.values()) throw error;
  }

  async #readGap(ranges: LogRanges, tokens: readonly Token[], cursor: Cursor, gap: BlockRange): Promise<void> {
    const { logs, to } = await ranges.next(this.#payer, this.#addresses(tokens), gap);
    const evidence = await this.#evidence(ranges.reader, logs);
    const candidates = evidence.unexplained.length > 0 ? this.#held("permit2", FOREVER) : [];
    const used = await ranges.reader.noncesUsed(candidates, cursor.deep.number);
    const others = cursor.gaps.filter((other) => other !== gap);
    const gaps: BlockRange[] = to < gap[1] ? [[to + 1, gap[1]], ...others] : others;
    this.#commit(
      { ...cursor, gaps },
      evidence,
      { used: candidates.filter((_, index) => used[index]), undone: [] },
      tokens,
    );
  }

  #addresses(tokens: readonly Token[]): Address[] {
    return [...new Set([...tokens.map(({ address }) => address), ...this.#heldIn])];
  }

  #held(
    transfer: ReservedPayment["offer"]["transfer"],
    expiringBefore: number,
    limit = LAPSES_PER_PASS,
  ): ReservedPayment[] {
    return this.#ledger.payments.expiringBefore(this.#network.id, this.#payer, transfer, expiringBefore, limit);
  }

  async #evidence(reader: ChainReader, logs: ChainLog[]): Promise<Evidence> {
    const { payments } = this.#ledger;
    const evidence = await readEvidence(
      logs,
      (token, nonce) => payments.byNonce(this.#network.id, token, this.#payer, nonce),
      (txHash) => this.#calldata.of(reader, txHash),
    );
    // Blocks are read more than once. A transfer that has settled one payment is neither another's nor an outflow.
    const isTaken = (transfer: Transfer): boolean =>
      settledOneOf(payments.settledBetween(this.#network.id, this.#payer, transfer.block, transfer.block), transfer);
    return { ...evidence, unexplained: evidence.unexplained.filter((transfer) => !isTaken(transfer)) };
  }

  /** Where to read on from, and which settlements are in doubt: from the start, after a deep reorganisation, or as usual. */
  async #resume(
    reader: ChainReader,
    head: Block,
    deepNumber: number,
  ): Promise<Omit<Cursor, "deep"> & { readTo: number; doubtFrom: number; doubtTo: number }> {
    if (!this.#cursor) {
      const starts = [...this.#held("eip3009", FOREVER), ...this.#held("permit2", FOREVER)].map(
        ({ reservation }) => reservation.validAfter,
      );
      const readTo = starts.length > 0 ? (await blockAt(reader, Math.min(...starts), deepNumber)) - 1 : deepNumber;
      return { readTo, gaps: [], watchedFrom: head.number, doubtFrom: readTo + 1, doubtTo: head.number };
    }
    const { deep, gaps, watchedFrom } = this.#cursor;
    if (head.number < deep.number && head.timestamp <= deep.timestamp)
      throw new RpcError("unreachable", "is behind blocks that were already read");
    if (head.number >= deep.number && (await reader.block(deep.number)).hash === deep.hash) {
      return { readTo: deep.number, gaps, watchedFrom, doubtFrom: deep.number + 1, doubtTo: head.number };
    }
    const readTo = Math.max(-1, Math.min(deep.number, deepNumber) - DEEP_REORG_BLOCKS);
    const kept = gaps.filter(([from]) => from <= readTo).map(([from, to]): BlockRange => [from, Math.min(to, readTo)]);
    return {
      readTo,
      gaps: kept,
      watchedFrom: Math.min(watchedFrom, head.number),
      doubtFrom: readTo + 1,
      doubtTo: FOREVER,
    };
  }

  /** Findings and cursor are one transaction, so a crash skips no block. `used` are held payments whose nonce is spent. */
  #commit(
    cursor: Cursor,
    evidence: Evidence,
    { used, undone }: Record<"used" | "undone", ReservedPayment[]>,
    tokens: readonly Token[],
    more?: (findings: Findings) => void,
  ): void {
    this.#ledger.transaction(() => {
      const findings = new Findings(this.#ledger, this.#clock.now());
      for (const payment of undone) findings.undoSettlement(payment);
      findings.record(evidence, cursor.deep.number);
      const strays = evidence.unexplained.filter(({ block }) => block <= cursor.deep.number);
      // A facilitator that settles through a contract of its own leaves a transfer with no calldata to name it.
      for (const payment of used.filter(
        ({ id, offer }) => offer.transfer === "permit2" && this.#ledger.payments.get(id)?.state === "sent",
      )) {
        const transfer = takeTransferOf(payment, strays);
        if (transfer) findings.settleAtMaximum(payment, transfer);
      }
      for (const transfer of strays.filter(({ block }) => block > cursor.watchedFrom)) {
        const token = tokens.find(({ address }) => address === transfer.token);
        if (token) findings.outflow(transfer, token, this.#payer);
      }
      more?.(findings);
      this.#ledger.settings.set(`cursor ${this.#network.id} ${this.#payer}`, JSON.stringify(cursor));
    });
    this.#cursor = cursor;
  }
}
