import { SOLANA_HISTORY } from "../../system/limits.ts";
import { describeFailure } from "../failover.ts";
import { RpcError } from "../rpc-error.ts";
import type { Lifetime, Mark } from "./detail.ts";
import { type Movement, readMovement, type TokenAccount } from "./movement.ts";
import type { HistorySource, Listed } from "./node.ts";
import { NotYet } from "./pace.ts";

/** The successful transactions that name an account, up to a slot, newest first, for as long as `isWanted`. */
export async function* listPages(
  node: HistorySource,
  { address }: TokenAccount,
  throughSlot: number,
  isWanted: (listed: Listed) => boolean,
): AsyncIterable<Listed[]> {
  const ends = new Set<string>();
  for (let before: string | undefined; ; ) {
    const limit = before === undefined ? SOLANA_HISTORY.firstPage : SOLANA_HISTORY.page;
    const page = await node.signatures(address, { limit, before, minContextSlot: throughSlot });
    yield page.filter((one) => one.err == null && one.slot <= throughSlot && isWanted(one));
    const last = page.at(-1);
    if (!last || page.length < limit || !isWanted(last)) return;
    if (ends.has(last.signature) || ends.size >= SOLANA_HISTORY.mostPages)
      throw new RpcError("refused", "gives a history with no end");
    before = last.signature;
    ends.add(before);
  }
}

/** A few at a time, since public endpoints limit the rate. */
export async function* readMovements(
  node: HistorySource,
  account: TokenAccount,
  listed: Listed[],
): AsyncIterable<Movement> {
  for (let start = 0; start < listed.length; start += SOLANA_HISTORY.atOnce) {
    const batch = listed.slice(start, start + SOLANA_HISTORY.atOnce);
    const answers = await Promise.allSettled(batch.map(({ signature }) => node.transaction(signature)));
    // What was given has used up some of the endpoint's rate, so it is kept though another call failed.
    for (const [index, answer] of answers.entries())
      if (answer.status === "fulfilled" && answer.value)
        yield readMovement((batch[index] as Listed).signature, answer.value, account);
    for (const answer of answers) {
      if (answer.status === "rejected") throw answer.reason;
      if (!answer.value) throw new RpcError("refused", "lists a transaction that it does not give");
    }
  }
}

/** What is known of a token account between two slots. */
export interface Stretch {
  movements: Movement[];
  /** There is more than one pass, or the endpoint's rate, allows. */
  hasMore: boolean;
  /** Why the endpoint did not give all of it. */
  problem: string | null;
}

/** The balance that a mark and the movements after it add up to. */
export function balanceAfter({ slot, balance }: Mark, { movements }: Stretch): bigint {
  return movements.reduce((sum, one) => (one.slot > slot ? sum + one.change : sum), BigInt(balance));
}

/** An endpoint leaves out what it has pruned or not yet indexed, and does not say so. The balance shows it. */
export function isWhole(stretch: Stretch, since: Mark, balance: bigint): boolean {
  return !stretch.hasMore && stretch.problem === null && balanceAfter(since, stretch) === balance;
}

/** The runtime takes a transaction in the block after its last valid height too. */
export function isDead({ lastValidBlockHeight }: Pick<Lifetime, "lastValidBlockHeight">, finalHeight: number): boolean {
  return finalHeight > lastValidBlockHeight + 1;
}

/** Reads one token account's history. It remembers the stretch that was last asked for, so no transaction is fetched twice. */
export class History {
  readonly account: TokenAccount;
  readonly #known = new Map<string, Movement>();

  constructor(account: TokenAccount) {
    this.account = account;
  }

  async read(node: HistorySource, afterSlot: number, throughSlot: number): Promise<Stretch> {
    for (const [signature, { slot }] of this.#known) if (slot <= afterSlot) this.#known.delete(signature);
    const unknown: Listed[] = [];
    let problem: string | null = null;
    let mustWait = false;
    try {
      for await (const page of listPages(node, this.account, throughSlot, ({ slot }) => slot > afterSlot))
        unknown.push(...page.filter(({ signature }) => !this.#known.has(signature)));
      for await (const movement of readMovements(node, this.account, unknown.slice(0, SOLANA_HISTORY.perPass)))
        this.#known.set(movement.signature, movement);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      if (error instanceof NotYet) mustWait = true;
      else problem = describeFailure(node, error);
    }
    const movements = [...this.#known.values()].filter(({ slot }) => slot <= throughSlot);
    return { movements, hasMore: mustWait || (problem === null && unknown.length > SOLANA_HISTORY.perPass), problem };
  }
}
