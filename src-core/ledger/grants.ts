import { type Tally, usedOf } from "../money/budget.ts";
import type { Grant } from "../payment/grant.ts";
import { grantEndsAt, isInForce } from "../payment/grant.ts";
import { type LiveGrant, patternsOf } from "../policy/grant.ts";
import type { Payments } from "./payments.ts";
import type { GrantRecord } from "./record.ts";
import { readRecords } from "./records.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";
import type { Tallies } from "./tallies.ts";

/** Finds grants. The table only points at each one's newest record, so the hash chain is what says what it allows. */
export class Grants {
  readonly #sql: Sql;
  readonly #tallies: Tallies;
  readonly #payments: Payments;
  readonly #cache: RowCache<Grant[]>;

  constructor(sql: Sql, tallies: Tallies, payments: Payments) {
    this.#payments = payments;
    this.#sql = sql;
    this.#tallies = tallies;
    this.#cache = sql.cache();
  }

  /** For the ledger, once it has written a grant's record. */
  changed(): void {
    this.#cache.clear();
  }

  get(id: string): Grant | undefined {
    return this.#select("id = ?", id)[0];
  }

  /** Those that have not been marked as over, oldest first. Every payment asks, so they are kept in memory. */
  unfinished(): Grant[] {
    return this.#cache.get("", () => this.#select("unfinished ORDER BY id"));
  }

  isOver(id: string): boolean {
    return !this.unfinished().some((grant) => grant.id === id);
  }

  inState(state: Grant["state"], now: number): Grant[] {
    return this.unfinished().filter((grant) => grant.state === state && isInForce(grant, now));
  }

  /** The newest of those that were given and are over, newest first. */
  ended(now: number, limit: number): Grant[] {
    return this.#select("true ORDER BY seq DESC LIMIT ?", limit).filter(
      (grant) => grant.state === "ended" || (grant.state === "given" && !isInForce(grant, now)),
    );
  }

  /** Test money and real money alike. */
  tally(id: string): Tally {
    const [test, real] = [this.#tallies.of(true, `grant ${id}`), this.#tallies.of(false, `grant ${id}`)];
    return { spent: test.spent + real.spent, held: test.held + real.held };
  }

  /** Given, not expired and not all spent. A payment that was approved along with one has its share kept, unless it is `deciding`. */
  live(now: number, deciding?: string): LiveGrant[] {
    return this.inState("given", now).flatMap((grant) => {
      const { id, agent, testOnly } = grant;
      const [tally, amountMicroUsd] = [this.tally(id), BigInt(grant.amountMicroUsd)];
      const hosts = patternsOf(grant);
      const terms = {
        hosts,
        amountMicroUsd,
        maxPriceMicroUsd: BigInt(grant.maxPriceMicroUsd),
        expiresAt: grantEndsAt(grant),
      };
      const approved =
        grant.paymentId && grant.paymentId !== deciding ? this.#payments.get(grant.paymentId) : undefined;
      const kept = approved?.state === "approved" ? approved.offer.priceMicroUsd : 0n;
      return tally.spent < amountMicroUsd ? { id, agent, testOnly, ...terms, usedMicroUsd: usedOf(tally) + kept } : [];
    });
  }

  #select(condition: string, ...values: unknown[]): Grant[] {
    const from = `grants JOIN records USING (seq) WHERE ${condition}`;
    return readRecords<GrantRecord>(this.#sql, from, ...values).map(({ grant }) => grant);
  }
}
