import type { Address, Token } from "../../../money/catalog.ts";
import { LAPSE_OVERDUE_MS } from "../../../system/limits.ts";
import type { Holding } from "../../observer.ts";
import type { ChainLog } from "./chain-reader.ts";

interface Sample {
  /** The logs are those of blocks `from` to `head`, and the holdings are at `head`. */
  from: number;
  head: number;
  logs: readonly ChainLog[];
  tokens: readonly Token[];
  holdings: readonly Holding[];
}

/** An endpoint can answer with too few logs and no error. A balance that has fallen by more than they show gives it away. */
export class BalanceCheck {
  #agreed: { head: number; at: number; balances: Map<Address, bigint | null | undefined> } | undefined;

  /** True while blocks should be read again. It gives up in the end, since a balance can also fall without a log. */
  missingLogs({ from, head, logs, tokens, holdings }: Sample, now: number): boolean {
    const balances = new Map(tokens.map(({ address }, index) => [address, holdings[index]?.balance]));
    const last = this.#agreed;
    if (last && last.head + 1 >= from && last.head <= head && Math.abs(now - last.at) < LAPSE_OVERDUE_MS) {
      const expected = new Map(last.balances);
      for (const log of logs) {
        const before = expected.get(log.token);
        if (log.kind === "transfer" && log.block > last.head && before != null)
          expected.set(log.token, before - log.amount);
      }
      if ([...balances].some(([token, balance]) => balance != null && balance < (expected.get(token) ?? 0n)))
        return true;
    }
    this.#agreed = { head, at: now, balances };
    return false;
  }
}
