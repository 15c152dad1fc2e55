import type { Address, Token } from "../money/catalog.ts";
import { isDelivered, isHeld, type Payment, type ReservedPayment, tallyOf } from "../payment/payment.ts";
import type { Spent, WindowScope } from "../policy/facts.ts";
import { HOUR, SECOND } from "../system/limits.ts";
import type { RowCache } from "./row-cache.ts";
import type { Sql } from "./sql.ts";

export interface Tally {
  spent: bigint;
  held: bigint;
}

/** What open payments claim of one token, in its own units. */
export interface TokenHolds {
  all: bigint;
  throughPermit2: bigint;
  permits: bigint;
}

function book(test: boolean): string {
  return test ? "test" : "real";
}

function tokenKey(token: Token, payer: Address): string {
  return `${token.network} ${token.address} ${payer}`;
}

/** In order of time, so that a range of keys is a range of hours. */
function hourKey(test: boolean, { payTo, mandate }: WindowScope, ms: number): string {
  const scope = JSON.stringify(mandate === undefined ? [payTo] : [null, mandate]);
  return `${book(test)} hour ${scope} ${String(Math.max(0, Math.floor(ms / HOUR))).padStart(10, "0")}`;
}

/** The same as the table's `moved_at`. */
function movedAt({ reservation, finding }: ReservedPayment): number {
  return Math.max(
    reservation.at,
    Math.min(reservation.validBefore * SECOND, finding?.blockTime ?? finding?.at ?? Infinity),
  );
}

/** What one payment adds to each running sum. The sums are always exactly this, added over all payments. */
export function contributions(payment: Payment): [key: string, amount: bigint][] {
  const { reservation, offer, host, agent } = payment;
  if (!reservation) return [];
  const entries: [string, bigint][] = [];
  const tally = book(payment.test);
  const { spent, held } = tallyOf(payment);
  const counted = spent + held;
  if (counted > 0n) {
    const { day } = reservation;
    for (const scope of ["total", `day ${day}`, `host ${day} ${host}`, `agent ${day} ${agent}`]) {
      if (spent > 0n) entries.push([`${tally} spent ${scope}`, spent]);
      if (held > 0n) entries.push([`${tally} held ${scope}`, held]);
    }
    const scopes = [{}, { payTo: offer.payTo }, ...(payment.mandate === null ? [] : [{ mandate: payment.mandate }])];
    for (const scope of scopes)
      entries.push([hourKey(payment.test, scope, movedAt(payment as ReservedPayment)), counted]);
  }
  if (isHeld(payment)) {
    const token = tokenKey(offer.token, reservation.payer);
    entries.push([`token ${token}`, offer.amountAtomic]);
    if (offer.transfer === "permit2") entries.push([`permit2 ${token}`, offer.amountAtomic]);
    if (reservation.permitNonce !== null) entries.push([`permits ${token}`, 1n]);
  }
  if (isDelivered(payment))
    entries.push([`${tally} delivered ${host}`, 1n], [`${tally} payee ${host} ${offer.payTo}`, 1n]);
  if (payment.delivery === "failed") entries.push([`${tally} failed ${host}`, 1n]);
  return entries;
}

/** Running sums over the payments, so that a decision costs the same at a million receipts as at none. */
export class Tallies {
  readonly #sql: Sql;
  readonly #cache: RowCache<bigint>;
  /** What the open transaction adds. Its payments mostly add to the same sums, so each is written once. */
  readonly #unsaved = new Map<string, bigint>();

  constructor(sql: Sql) {
    this.#sql = sql;
    this.#cache = sql.cache();
  }

  #stored(key: string): bigint {
    return this.#cache.get(key, () =>
      BigInt(this.#sql.value<string>("SELECT value FROM tallies WHERE key = ?", key) ?? 0),
    );
  }

  #get(key: string): bigint {
    return this.#stored(key) + (this.#unsaved.get(key) ?? 0n);
  }

  apply(before: Payment | undefined, after: Payment): void {
    const add = (key: string, change: bigint): unknown =>
      this.#unsaved.set(key, (this.#unsaved.get(key) ?? 0n) + change);
    for (const [key, amount] of contributions(after)) add(key, amount);
    for (const [key, amount] of before ? contributions(before) : []) add(key, -amount);
  }

  /** The last step of each transaction. */
  save(): void {
    for (const [key, change] of this.#unsaved) {
      if (change === 0n) continue;
      const sum = this.#stored(key) + change;
      this.#sql.run(
        "INSERT INTO tallies VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
        key,
        String(sum),
      );
      this.#cache.set(key, sum);
    }
    this.#unsaved.clear();
  }

  discard(): void {
    this.#unsaved.clear();
  }

  /** `scope` is "total", "day <day>", "host <day> <host>" or "agent <day> <agent>". */
  of(test: boolean, scope: string): Tally {
    return { spent: this.#get(`${book(test)} spent ${scope}`), held: this.#get(`${book(test)} held ${scope}`) };
  }

  hostsOn(test: boolean, day: string): string[] {
    const hosts = ["spent", "held"].flatMap((kind) => {
      const prefix = `${book(test)} ${kind} host ${day} `;
      const stored = this.#sql.column<string>(
        "SELECT key FROM tallies WHERE key > ? AND key < ?",
        prefix,
        `${prefix}\x7f`,
      );
      const keys = [...stored, ...this.#unsaved.keys()].filter(
        (key) => key.startsWith(prefix) && this.#get(key) !== 0n,
      );
      return keys.map((key) => key.slice(prefix.length));
    });
    return [...new Set(hosts)];
  }

  spent({
    test,
    day,
    host,
    agent,
    now,
  }: {
    test: boolean;
    day: string;
    host: string;
    agent: string;
    now: number;
  }): Spent {
    const used = (scope: string): bigint => {
      const { spent, held } = this.of(test, scope);
      return spent + held;
    };
    return {
      day: used(`day ${day}`),
      host: used(`host ${day} ${host}`),
      agent: used(`agent ${day} ${agent}`),
      total: used("total"),
      inWindow: (spanMs, scope) => this.#since(test, scope, now - spanMs),
    };
  }

  /** Whole hours come from their sums, so only the hour in which the window begins is read payment by payment. */
  #since(test: boolean, scope: WindowScope, since: number): bigint {
    const [firstHour, lastHour] = [hourKey(test, scope, since), hourKey(test, scope, Number.MAX_SAFE_INTEGER)];
    const stored = this.#sql.value<string>(
      `SELECT CAST((SELECT coalesce(sum(CAST(value AS INTEGER)), 0) FROM tallies WHERE key > @firstHour AND key <= @lastHour)
         + (SELECT coalesce(sum(counted), 0) FROM payments INDEXED BY payments_by_move
            WHERE counted IS NOT NULL AND test = @test AND moved_at > @since AND moved_at < @nextHour
              AND (@payTo IS NULL OR pay_to = @payTo) AND (@mandate IS NULL OR mandate = @mandate)) AS TEXT)`,
      {
        test: Number(test),
        since,
        nextHour: (Math.max(0, Math.floor(since / HOUR)) + 1) * HOUR,
        firstHour,
        lastHour,
        payTo: scope.payTo ?? null,
        mandate: scope.mandate ?? null,
      },
    );
    let sum = BigInt(stored ?? 0);
    for (const [key, change] of this.#unsaved) if (key > firstHour && key <= lastHour) sum += change;
    return sum;
  }

  tokenHolds(token: Token, payer: Address): TokenHolds {
    const key = tokenKey(token, payer);
    return {
      all: this.#get(`token ${key}`),
      throughPermit2: this.#get(`permit2 ${key}`),
      permits: this.#get(`permits ${key}`),
    };
  }

  deliveries(test: boolean, host: string, payTo: Address): { delivered: number; failed: number; toPayee: number } {
    const count = (key: string): number => Number(this.#get(`${book(test)} ${key}`));
    return {
      delivered: count(`delivered ${host}`),
      failed: count(`failed ${host}`),
      toPayee: count(`payee ${host} ${payTo}`),
    };
  }
}
