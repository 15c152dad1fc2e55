import type { Address, Token } from "../money/catalog.ts";
import type { Packed } from "./pack.ts";
import { decodeRecord } from "./records.ts";
import type { Sql } from "./sql.ts";

/** One of the owner's addresses, in one token. */
export interface Account {
  address: Address;
  token: Pick<Token, "network" | "address" | "symbol" | "decimals">;
}

/** What an account held at the end of a block. `time` is the block's, in ms. */
export interface Balance {
  block: number;
  time: number;
  amountAtomic: string;
}

/** Two balances, between which the ledger explained every change when it was read. */
export interface Stretch {
  account: Account;
  first: Balance;
  last: Balance;
}

/** A stretch has ended. Until then it is a setting, since each reading of the chain makes it longer. */
export interface BalancesRecord extends Stretch {
  kind: "balances";
  ts: number;
}

/** Money arrived, perhaps from another of the owner's addresses. */
export interface Deposit {
  kind: "deposit";
  /** The transaction's hash and the log's index, or else the account and the block. */
  id: string;
  ts: number;
  account: Account;
  amountAtomic: string;
  block: number;
  time: number;
  /** Null, as the transaction is, where only the balance showed it. It then arrived after `afterBlock`, and by `block`. */
  from: Address | null;
  txHash: string | null;
  afterBlock?: number;
  /** A statement found it, so it is no news. */
  isLate?: true;
}

/** A reorganisation may have replaced the blocks after this one, so the balances and deposits recorded for them are void. */
export interface RewindRecord {
  kind: "rewind";
  ts: number;
  account: Account;
  block: number;
}

export type BookRecord = BalancesRecord | Deposit | RewindRecord;

/** Every new record is tested against it, and for an `IN` of three SQLite would build a table each time. */
const IS_BOOK_RECORD = "(tag = 'balances' OR tag = 'deposit' OR tag = 'rewind')";

export const BOOKS_INDEX = `CREATE INDEX IF NOT EXISTS records_of_books ON records (seq) WHERE ${IS_BOOK_RECORD};`;

export function accountKey({ address, token }: Account): `balance ${string}` {
  return `balance ${token.network} ${address} ${token.address}`;
}

/** Finds the recorded balances and deposits. They are few, so they are kept in memory. Use it outside any write. */
export class Books {
  readonly #sql: Sql;
  readonly #balances = new Map<string, Balance[]>();
  #deposits: Deposit[] = [];
  #readUpTo = 0;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** Each account's present stretch. */
  stretches(): Stretch[] {
    return this.#sql
      .column<string>("SELECT value FROM settings WHERE key GLOB 'balance *'")
      .map((text) => JSON.parse(text));
  }

  /** Those of the stretches that have ended, oldest first. */
  balances(account: Account): Balance[] {
    this.#readOn();
    return this.#balances.get(accountKey(account)) ?? [];
  }

  /** In the order in which they were recorded. */
  deposits(): readonly Deposit[] {
    this.#readOn();
    return this.#deposits;
  }

  #readOn(): void {
    const query = `SELECT seq, body FROM records WHERE ${IS_BOOK_RECORD} AND seq > ? ORDER BY seq`;
    for (const { seq, body } of this.#sql.rows<{ seq: number; body: Packed }>(query, this.#readUpTo)) {
      this.#take(decodeRecord<BookRecord>(body));
      this.#readUpTo = seq;
    }
  }

  #take(record: BookRecord): void {
    const key = accountKey(record.account);
    const balances = this.#balances.get(key) ?? [];
    const dropDeposits = (isVoid: (deposit: Deposit) => boolean): void => {
      this.#deposits = this.#deposits.filter((one) => !isVoid(one) || accountKey(one.account) !== key);
    };
    switch (record.kind) {
      case "balances":
        balances.push(record.first, record.last);
        this.#balances.set(key, balances);
        break;
      case "deposit":
        // One that only the balance had shown now has a name.
        dropDeposits(({ afterBlock = Infinity, block }) => afterBlock < record.block && record.block <= block);
        this.#deposits.push(record);
        break;
      case "rewind":
        dropDeposits(({ block }) => block > record.block);
        this.#balances.set(
          key,
          balances.filter(({ block }) => block <= record.block),
        );
    }
  }
}
