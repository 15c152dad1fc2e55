import type { Address } from "../money/catalog.ts";
import type { Reserve, ReserveTerms, ReserveTransfer } from "../payment/reserve.ts";
import { IS_OWN_OUTFLOW } from "./outflows.ts";
import type { Packed } from "./pack.ts";
import type { ReserveRecord } from "./record.ts";
import { decodeRecord } from "./records.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";

export const RESERVES_INDEX = "CREATE INDEX IF NOT EXISTS records_of_reserves ON records (seq) WHERE tag = 'reserve';";

interface Books {
  agreed: Map<Address, ReserveTerms>;
  reserves: Map<Address, Reserve>;
  /** By the reserve and the nonce. */
  transfers: Map<string, ReserveTransfer>;
  readTo: number;
}

function enter({ agreed, reserves, transfers }: Books, { event, ts }: ReserveRecord, seq: number): void {
  if (event.type === "agreed") agreed.set(event.terms.address, event.terms);
  else if (event.type === "transfer") transfers.set(`${event.transfer.from} ${event.transfer.nonce}`, event.transfer);
  else if (event.type === "signed") {
    const { address, signatures } = event;
    const terms = agreed.get(address) as ReserveTerms;
    reserves.set(address, { state: "open", seq, ...reserves.get(address), ...terms, signatures, changedAt: ts });
    agreed.delete(address);
  } else reserves.set(event.address, { ...(reserves.get(event.address) as Reserve), state: event.type, changedAt: ts });
}

/** Finds reserves and their transfers, oldest first. They have no table: the records are all that there is. */
export class Reserves {
  readonly #sql: Sql;
  readonly #cache: RowCache<Books>;
  #hasNew = false;

  constructor(sql: Sql) {
    this.#sql = sql;
    this.#cache = sql.cache();
  }

  /** For the ledger, once it has written one of these records. */
  changed(): void {
    this.#hasNew = true;
  }

  /** Only those whose draws are stored. */
  all(): Reserve[] {
    return [...this.#books().reserves.values()];
  }

  get(address: Address): Reserve | undefined {
    return this.#books().reserves.get(address);
  }

  /** At most one is open. */
  open(): Reserve | undefined {
    return this.all().find(({ state }) => state === "open");
  }

  /** The newest whose draws pay a wallet, open or not: a deposit would revive them. */
  paying(network: string, wallet: Address): Reserve | undefined {
    return this.all().findLast((one) => one.wallet === wallet && one.token.network === network);
  }

  /** Terms that the owner has agreed to, and that are still to be signed. */
  agreed(address: Address): ReserveTerms | undefined {
    return this.#books().agreed.get(address);
  }

  /** They may be from a reserve that this ledger knows only by a withdrawal with its phrase. */
  transfers(from?: Address): ReserveTransfer[] {
    return [...this.#books().transfers.values()].filter((one) => from === undefined || one.from === from);
  }

  transfer(from: Address, nonce: string): ReserveTransfer | undefined {
    return this.#books().transfers.get(`${from} ${nonce}`);
  }

  /** Whether the theft alarm has rung since a reserve was made, seen or not. What the owner recognised after a restore was none. */
  hadAlarm({ seq }: Reserve): boolean {
    return this.#sql.value(`SELECT 1 FROM outflows WHERE seq > ? AND NOT ${IS_OWN_OUTFLOW}`, seq) !== undefined;
  }

  /** Every payment asks, so they are kept in memory. A transaction that is rolled back clears the cache. */
  #books(): Books {
    const books = this.#cache.get("", () => {
      this.#hasNew = true;
      return { agreed: new Map(), reserves: new Map(), transfers: new Map(), readTo: 0 };
    });
    if (!this.#hasNew) return books;
    const query = "SELECT seq, body FROM records WHERE tag = 'reserve' AND seq > ? ORDER BY seq";
    for (const { seq, body } of this.#sql.rows<{ seq: number; body: Packed }>(query, books.readTo)) {
      enter(books, decodeRecord<ReserveRecord>(body), seq);
      books.readTo = seq;
    }
    this.#hasNew = false;
    return books;
  }
}
