import type { Clock } from "../../../system/clock.ts";
import { AWAY_SECONDS, FALL_SEARCH, LAG_BLOCKS, LAPSES_PER_PASS, MAX_KEPT_STRAYS } from "../../../system/limits.ts";
import { type Balances, type Cursor, reserveFall, type Stray } from "./cursor.ts";
import { type Evidence, NO_EVIDENCE } from "./evidence.ts";
import { type Comparison, compareBalances, sourceOfFall } from "./falls.ts";
import type { BlockRange } from "./log-ranges.ts";
import type { Pass } from "./pass.ts";
import type { Scan } from "./scan.ts";

function straysOf({ unexplained }: Evidence): Stray[] {
  return unexplained.map(({ token, block, txHash, logIndex, amount }) => ({
    token,
    block,
    txHash,
    logIndex,
    amount: String(amount),
  }));
}

function merge(kept: Stray[], found: Stray[]): Stray[] {
  return [...new Map([...kept, ...found].map((stray) => [`${stray.txHash} ${stray.logIndex}`, stray])).values()];
}

/** The cursor, once it knows of these logs. */
export function withStrays(cursor: Cursor, evidence: Evidence): Cursor {
  const isNew = ({ block }: Stray): boolean => block > cursor.checked.block.number && block <= cursor.deep.number;
  return { ...cursor, strays: merge(cursor.strays, straysOf(evidence).filter(isNew)).slice(-MAX_KEPT_STRAYS) };
}

export function wasAway(before: Balances, after: Balances): boolean {
  return after.block.timestamp - before.block.timestamp > AWAY_SECONDS;
}

/** What a pass over the newest blocks hands on. */
export interface Newest {
  scan: Scan;
  current: Balances;
}

/**
 * Compares the pending balance with the checked one, once its block is deep. A difference is first looked for in the
 * logs between the two, newest first and only so far. A fall that is still unexplained then is reported as it is.
 * `isSearching` says that some open payment's charge may soon be known.
 */
export async function* checkBalances(
  pass: Pass,
  { scan, current }: Newest,
  start: Cursor,
  isSearching: boolean,
  clock: Clock,
): AsyncGenerator<Scan> {
  const { checked, pending, deep } = start;
  if (!pending || pending.block.number > deep.number) return;
  const edge = Math.max(LAG_BLOCKS, pass.head.number - deep.number);
  const unused = new Set(scan.latest?.due.filter(({ used }) => used === false).map(({ payment }) => payment.id));
  // A log from before the checked balance raises no alarm of its own, so it must not explain a fall either.
  const newer = straysOf(scan.evidence).filter(({ block }) => block > checked.block.number);
  let strays = merge(start.strays, newer);
  const compare = (): Comparison[] => {
    const held = [pass.held(pass.transfer), pass.held("permit2")];
    const since = Math.max(0, checked.block.number - edge);
    const settled = pass.settled(since);
    const withdrawals = pass
      .withdrawals()
      .filter((one) => (one.finding ? one.finding.block >= since : one.state === "sent"));
    const books = {
      checked,
      pending,
      current,
      settled,
      strays,
      withdrawals,
      held: held.flat().filter(({ id }) => !unused.has(id)),
    };
    // Past this many, some held payments are not in the books, and any of them could explain a fall.
    const isWhole = held.every(({ length }) => length < LAPSES_PER_PASS);
    return compareBalances(books).map((one) => ({ ...one, isShort: one.isShort && isWhole }));
  };
  const reading = (cursor: Cursor, evidence = NO_EVIDENCE): Scan => ({
    ...scan,
    cursor,
    evidence,
    latest: undefined,
  });

  let comparisons = compare();
  if (isSearching && !comparisons.some(({ isShort }) => isShort)) return;
  if (await pass.blocks.isReplaced(pending.block)) return yield reading({ ...start, pending: undefined });

  // Money may have come and gone while nobody watched, so after a time away the logs are read even if the sums agree.
  const isAway = wasAway(checked, pending);
  const unread: BlockRange = [checked.block.number + 1, pending.block.number];
  const stopAt = clock.now() + FALL_SEARCH.ms;
  for (let count = 0; count < FALL_SEARCH.ranges && unread[0] <= unread[1] && clock.now() < stopAt; count++) {
    if (!isAway && comparisons.every(({ fell }) => fell === 0n)) break;
    // The alarm does not depend on logs, so an endpoint that refuses them only leaves it without a transaction.
    const page = await pass.readPage(unread, "newest").catch(() => undefined);
    if (!page) break;
    unread[1] = page.read[0] - 1;
    strays = merge(strays, straysOf(page.evidence));
    if (Object.values(page.evidence).every(({ length }) => length === 0)) continue;
    yield reading(start, page.evidence);
    comparisons = compare();
  }

  const { number } = pending.block;
  const falls = comparisons.flatMap(({ token, fell, isShort }) => {
    if (!isShort || fell === null || fell <= 0n) return [];
    const source = sourceOfFall(fell, reserveFall(checked, pending, token), unread[0] > unread[1]);
    return { token, amount: fell, block: number, source };
  });
  const cursor: Cursor = {
    ...start,
    checked: pending,
    pending: undefined,
    strays: strays.filter(({ block }) => block > number - edge && block <= deep.number).slice(-MAX_KEPT_STRAYS),
    unread: isAway && unread[0] <= unread[1] ? unread : start.unread,
  };
  yield { ...reading(cursor), falls };
}
