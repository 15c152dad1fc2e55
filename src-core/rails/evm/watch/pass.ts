import { type Address, type Network, networkOf, type Token } from "../../../money/catalog.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Withdrawal } from "../../../payment/withdrawal.ts";
import { LAPSES_PER_PASS } from "../../../system/limits.ts";
import type { PaymentQueries } from "../../observer.ts";
import type { WatchedReserve } from "../../reserve-rail.ts";
import { withoutWithdrawn } from "../withdraw/detail.ts";
import { BlockFinder } from "./block-finder.ts";
import type { Block, ChainLog, ChainReader } from "./chain-reader.ts";
import { type CalldataNonces, type Evidence, readEvidence, settledOneOf } from "./evidence.ts";
import type { BlockRange, LogRanges } from "./log-ranges.ts";

export const FOREVER = Number.MAX_SAFE_INTEGER;

/** One wallet on one network. */
export interface Watched {
  network: string;
  payer: Address;
  /** The transfer that is found by its own log, as a Permit2 one is not. By default it is EIP-3009's. */
  transfer?: string;
  /** Those from this wallet on this network. */
  withdrawals?(): readonly Withdrawal[];
  reserve?(): WatchedReserve | undefined;
}

/** What one pass reads from: the wallet's payments, and one endpoint up to one head. */
export class Pass {
  readonly network: Network;
  readonly payer: Address;
  readonly transfer: string;
  readonly tokens: readonly Token[];
  readonly head: Block;
  readonly reader: ChainReader;
  readonly blocks: BlockFinder;
  readonly withdrawals: () => readonly Withdrawal[];
  readonly reserve: WatchedReserve | undefined;
  readonly #calldata: CalldataNonces;
  readonly #open: PaymentQueries;
  readonly #ranges: LogRanges;
  /** The tokens whose logs are read. One may have left the policy since a payment was made in it. */
  readonly #addresses: Set<Address>;

  constructor(
    watched: Watched & { calldata: CalldataNonces },
    open: PaymentQueries,
    tokens: readonly Token[],
    ranges: LogRanges,
    head: Block,
  ) {
    this.network = networkOf(watched.network);
    this.payer = watched.payer;
    this.transfer = watched.transfer ?? "eip3009";
    this.tokens = tokens;
    this.head = head;
    this.reader = ranges.reader;
    this.blocks = new BlockFinder(ranges.reader, head);
    this.withdrawals = watched.withdrawals ?? (() => []);
    this.reserve = watched.reserve?.();
    this.#calldata = watched.calldata;
    this.#open = open;
    this.#ranges = ranges;
    this.#addresses = new Set(tokens.map(({ address }) => address));
  }

  /** Soonest to expire first. */
  held(transfer: string, expiringBefore = FOREVER, limit = LAPSES_PER_PASS): ReservedPayment[] {
    return this.#follow(this.#open.expiringBefore(this.network.id, this.payer, transfer, expiringBefore, limit));
  }

  holdingRest(block: number): ReservedPayment[] {
    return this.#follow(this.#open.holdingRest(this.network.id, this.payer, block));
  }

  settled(fromBlock: number, toBlock = FOREVER): ReservedPayment[] {
    return this.#follow(this.#open.settledBetween(this.network.id, this.payer, fromBlock, toBlock));
  }

  async readAll(range: BlockRange): Promise<Evidence> {
    return this.#evidence(await this.#ranges.all(this.payer, [...this.#addresses], range));
  }

  /** One answer's worth, from one end of the range. */
  async readPage(range: BlockRange, end: "oldest" | "newest"): Promise<{ evidence: Evidence; read: BlockRange }> {
    const { logs, read } = await this.#ranges.next(this.payer, [...this.#addresses], range, end);
    return { evidence: await this.#evidence(logs), read };
  }

  #follow(payments: ReservedPayment[]): ReservedPayment[] {
    for (const { offer } of payments) this.#addresses.add(offer.token.address);
    return payments;
  }

  async #evidence(logs: ChainLog[]): Promise<Evidence> {
    const evidence = await readEvidence(
      logs,
      (token, nonce) => this.#open.byNonce(this.network.id, token, this.payer, nonce),
      (txHash) => this.#calldata.of(this.reader, txHash),
    );
    // Blocks are read more than once. A transfer that has settled one payment is neither another's nor an outflow.
    const unexplained = evidence.unexplained.filter((log) => !settledOneOf(this.settled(log.block, log.block), log));
    return { ...evidence, unexplained: withoutWithdrawn(unexplained, this.withdrawals(), logs) };
  }
}
