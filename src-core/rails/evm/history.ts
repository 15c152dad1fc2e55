import type { Token } from "../../money/catalog.ts";
import { DEPOSIT_SEARCH, SECOND } from "../../system/limits.ts";
import { ignoreEndpointFailure } from "../failover.ts";
import type { AccountHistory, ArrivalSearch } from "../history.ts";
import type { Endpoint } from "./watch/chain-reader.ts";
import { readCursor } from "./watch/cursor.ts";
import { outflowIdOf } from "./watch/evidence.ts";
import type { BlockRange, LogRanges } from "./watch/log-ranges.ts";
import { transferRanges } from "./watch/transfer-ranges.ts";

/** Reads one answer's worth from the newest end of a range, and returns the first block that it covered. */
async function readPage(ranges: LogRanges, search: ArrivalSearch, range: BlockRange): Promise<number> {
  const { logs, read } = await ranges.next(search.address, [search.token], range, "newest");
  const transfers = logs.filter((log) => log.kind === "transfer").filter(({ amount }) => amount > 0n);
  const times = new Map<number, number | null>();
  // Not every endpoint puts the time in its logs.
  for (const { block, blockTime } of transfers.toSorted((a, b) => Number(b.amount - a.amount))) {
    if (blockTime !== null || times.has(block) || times.size >= DEPOSIT_SEARCH.ranges) continue;
    const header = await ranges.reader.block(block);
    times.set(block, header && header.timestamp * SECOND);
  }
  search.found(
    transfers.map((log) => {
      const { block, txHash, amount, to: from } = log;
      return { id: outflowIdOf(log), block, time: log.blockTime ?? times.get(block) ?? null, from, txHash, amount };
    }),
  );
  return read[0];
}

async function readNewestFirst(ranges: LogRanges, search: ArrivalSearch, pages: number, to: number): Promise<number> {
  let unread = to;
  for (let page = 0; page < pages && unread > search.afterBlock && !search.isOver(); page++)
    unread = (await readPage(ranges, search, [search.afterBlock + 1, unread])) - 1;
  return unread;
}

/** An endpoint that has old balances shows a deposit's block in a few dozen requests, however narrow its logs are. */
async function readByHalving(ranges: LogRanges, search: ArrivalSearch, token: Token, to: number): Promise<void> {
  let requests = 0;
  const surplusAt = async (block: number): Promise<bigint | undefined> => {
    if (search.isOver() || ++requests > DEPOSIT_SEARCH.halvings) return undefined;
    const state = await ranges.reader.state([], block, { payer: search.address, tokens: [token] });
    // Before the token's contract was deployed, nobody held any.
    return state.isLatest ? undefined : (state.balances[0]?.balance ?? 0n) - search.expectedAt(block);
  };
  for (let end = to; end > search.afterBlock; ) {
    let [low, high] = [search.afterBlock, end];
    const surplus = await surplusAt(high);
    if (surplus === undefined || surplus <= 0n) return;
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      const then = await surplusAt(middle);
      if (then === undefined) return;
      if (then < surplus) low = middle;
      else high = middle;
    }
    end = (await readPage(ranges, search, [high, high])) - 1;
  }
}

export function createHistory(
  endpoints: (network: string) => Endpoint[],
  tokens: () => readonly Token[],
): AccountHistory {
  const known = new WeakMap<Endpoint, LogRanges>();

  async function findOn(endpoint: Endpoint, search: ArrivalSearch): Promise<void> {
    const ranges = known.get(endpoint) ?? transferRanges(endpoint, endpoint.request, "incoming");
    known.set(endpoint, ranges);
    // This checks the endpoint's chain, and one that is behind would answer with too few logs.
    if ((await endpoint.head()).number < search.throughBlock) return;
    const unread = await readNewestFirst(ranges, search, 2, search.throughBlock);
    const token = tokens().find(({ network, address }) => network === search.network && address === search.token);
    if (token) await readByHalving(ranges, search, token, unread).catch(ignoreEndpointFailure);
    await readNewestFirst(ranges, search, DEPOSIT_SEARCH.ranges, unread);
  }

  return {
    checked(cursor, token, reserve) {
      const { block, amounts, reserve: read } = readCursor(cursor).checked;
      const ofReserve = read?.address === reserve ? read?.balance : undefined;
      return {
        block: block.number,
        time: block.timestamp * SECOND,
        amountAtomic: reserve ? ofReserve : amounts[token],
      };
    },
    async findArrivals(search) {
      for (const endpoint of endpoints(search.network))
        if (!search.isOver()) await findOn(endpoint, search).catch(ignoreEndpointFailure);
    },
  };
}
