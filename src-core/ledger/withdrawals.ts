import type { Address, Token } from "../money/catalog.ts";
import { isOpen, type Replacement, type Withdrawal } from "../payment/withdrawal.ts";
import type { ReplacementRecord, WithdrawalRecord } from "./record.ts";
import { readRecords } from "./records.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";

interface Newest {
  all: Withdrawal[];
  open: Withdrawal[];
  replacements: Replacement[];
}

/** Finds withdrawals and retired wallets, oldest first. They are few, so they have no table: each is its newest record. */
export class Withdrawals {
  readonly #sql: Sql;
  readonly #cache: RowCache<Newest>;

  constructor(sql: Sql) {
    this.#sql = sql;
    this.#cache = sql.cache();
  }

  /** For the ledger, once it has written one of these records. */
  changed(): void {
    this.#cache.clear();
  }

  all(): Withdrawal[] {
    return this.#newest().all;
  }

  open(): Withdrawal[] {
    return this.#newest().open;
  }

  get(id: string): Withdrawal | undefined {
    return this.all().find((one) => one.id === id);
  }

  /** Each state that it has been in, oldest first, up to record `throughSeq`. They are read anew, so no caller can have changed them. */
  versionsOf(id: string, throughSeq?: number): Withdrawal[] {
    return this.#records(throughSeq).flatMap((record) =>
      record.kind === "withdrawal" && record.withdrawal.id === id ? record.withdrawal : [],
    );
  }

  from(network: string, wallet: Address): Withdrawal[] {
    return this.all().filter((one) => one.network === network && one.from === wallet);
  }

  /** Where a wallet has several open on a network, the chain can take only one of them. */
  held({ network, address }: Token, wallet: Address): bigint {
    let held = 0n;
    for (const one of this.open())
      if (
        one.network === network &&
        one.from === wallet &&
        one.token?.address === address &&
        BigInt(one.heldAtomic) > held
      )
        held = BigInt(one.heldAtomic);
    return held;
  }

  replacements(): Replacement[] {
    return this.#newest().replacements;
  }

  replacementOf(wallet: Address): Replacement | undefined {
    return this.replacements().find(({ retired }) => retired === wallet);
  }

  /** The wallet that a retired one's money belongs in now, however many replacements have followed. */
  successorOf(wallet: Address): Address {
    const replacement = this.replacementOf(wallet);
    return replacement ? this.successorOf(replacement.successor) : wallet;
  }

  #records(throughSeq = Number.MAX_SAFE_INTEGER): (WithdrawalRecord | ReplacementRecord)[] {
    const from = "records WHERE tag IN ('withdrawal', 'replacement') AND seq <= ? ORDER BY seq";
    return readRecords(this.#sql, from, throughSeq);
  }

  /** Every payment asks, so they are kept in memory. */
  #newest(): Newest {
    return this.#cache.get("", () => {
      const [withdrawals, replacements] = [new Map<string, Withdrawal>(), new Map<Address, Replacement>()];
      for (const record of this.#records()) {
        if (record.kind === "withdrawal") withdrawals.set(record.withdrawal.id, record.withdrawal);
        else replacements.set(record.replacement.retired, record.replacement);
      }
      const all = [...withdrawals.values()];
      return { all, open: all.filter(isOpen), replacements: [...replacements.values()] };
    });
  }
}
