import { mostAtomic } from "../invoice/offer.ts";
import { sharesOf } from "../invoice/splits.ts";
import { type Tally, usedOf } from "../money/budget.ts";
import type { Address, Token } from "../money/catalog.ts";
import { isDelivered, isHeld, movedAt, type Payment, type ReservedPayment, tallyOf } from "../payment/payment.ts";
import type { Spent, WindowScope } from "../policy/facts.ts";
import { DAY, HOUR } from "../system/limits.ts";
import { keyOf } from "./pack.ts";
import { fromBoth, oncePerPayment } from "./payment-row.ts";
import type { RowCache } from "./row-cache.ts";
import type { Settings } from "./settings.ts";
import type { Sql } from "./sql.ts";

/** Payments that a wrong clock dated in the future. Their dates are in the records for good, so they count as made when they were found. */
export interface Misdated {
  foundAt: number;
  /** What they add to that day's sums, by key. */
  carried: Record<string, string>;
}

/** Money that left between a backup and its restore. It has no payments, and counts as spent when the owner recognised it. */
export interface Recognised {
  test: boolean;
  microUsd: string;
  day: string;
  at: number;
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

/**
 * A payment's row and its hour count it all for its recipient. These keys, in order of time, correct that for one with splits:
 * what a payee `gets` from another's payment, and what a recipient `passes` on.
 */
function splitKey(test: boolean, way: "gets" | "passes", payTo: Address, ms: number): string {
  return `${book(test)} split ${way} ${payTo} ${String(Math.max(0, Math.floor(ms))).padStart(16, "0")}`;
}

function splitContributions(payment: ReservedPayment): [key: string, amount: bigint][] {
  const { test, offer, finding } = payment;
  if (!offer.splits || finding?.feeOnly) return [];
  return [...sharesOf(offer)]
    .map(([payTo, share]): [string, bigint] =>
      payTo === offer.payTo
        ? [splitKey(test, "passes", payTo, movedAt(payment)), offer.priceMicroUsd - share]
        : [splitKey(test, "gets", payTo, movedAt(payment)), share],
    )
    .filter(([, amount]) => amount > 0n);
}

/** What a payment adds to the sums of one day. */
export function dayContributions(payment: Payment, day: string): [key: string, amount: bigint][] {
  // One job's grant must not use up the day for every other agent.
  const shared = payment.grantId === undefined ? [`day ${day}`, `host ${day} ${payment.host}`] : [`granted ${day}`];
  return inScopes(payment, [...shared, `agent ${day} ${payment.agent}`]);
}

function inScopes(payment: Payment, scopes: string[]): [key: string, amount: bigint][] {
  const entries: [string, bigint][] = [];
  const [tally, { spent, held }] = [book(payment.test), tallyOf(payment)];
  for (const scope of scopes) {
    if (spent > 0n) entries.push([`${tally} spent ${scope}`, spent]);
    if (held > 0n) entries.push([`${tally} held ${scope}`, held]);
  }
  return entries;
}

/** What one payment adds to each running sum. The sums are always exactly this, added over all payments. */
export function contributions(payment: Payment): [key: string, amount: bigint][] {
  const { reservation, offer, host } = payment;
  if (!reservation) return [];
  const entries: [string, bigint][] = [];
  const tally = book(payment.test);
  const counted = usedOf(tallyOf(payment));
  if (counted > 0n) {
    entries.push(
      ...inScopes(payment, payment.grantId === undefined ? ["total"] : ["total", `grant ${payment.grantId}`]),
      ...dayContributions(payment, reservation.day),
    );
    for (const id of payment.runIds ?? []) entries.push([`${tally} run ${id}`, counted], [`payments of run ${id}`, 1n]);
    const scopes = [{}, { payTo: offer.payTo }, ...(payment.mandate === null ? [] : [{ mandate: payment.mandate }])];
    for (const scope of scopes)
      entries.push([hourKey(payment.test, scope, movedAt(payment as ReservedPayment)), counted]);
    entries.push(...splitContributions(payment as ReservedPayment));
  }
  if (isHeld(payment)) {
    const token = tokenKey(offer.token, reservation.payer);
    entries.push([`token ${token}`, mostAtomic(offer)]);
    for (const [pool, amount] of Object.entries(reservation.draws)) entries.push([`${pool} ${token}`, BigInt(amount)]);
  }
  if (isDelivered(payment)) {
    entries.push([`${tally} delivered ${host}`, 1n]);
    for (const payTo of sharesOf(offer).keys()) entries.push([`${tally} payee ${host} ${payTo}`, 1n]);
  }
  if (payment.delivery === "failed") entries.push([`${tally} failed ${host}`, 1n]);
  return entries;
}

const knownContributions = oncePerPayment(contributions);

/** Running sums over the payments, so that a decision costs the same at a million receipts as at none. */
export class Tallies {
  readonly #sql: Sql;
  readonly #cache: RowCache<bigint>;
  /** What the open transaction adds. Its payments mostly add to the same sums, so each is written once. */
  readonly #unsaved = new Map<string, bigint>();

  readonly #settings: Settings;
  #parsed: { text?: string; misdated?: Misdated } = {};

  constructor(sql: Sql, settings: Settings) {
    this.#sql = sql;
    this.#settings = settings;
    this.#cache = sql.cache();
  }

  get #misdated(): Misdated | undefined {
    const text = this.#settings.get("misdated");
    if (text !== this.#parsed.text) this.#parsed = { text, misdated: text ? JSON.parse(text) : undefined };
    return this.#parsed.misdated;
  }

  get recognised(): Recognised[] {
    return JSON.parse(this.#settings.get("recognised") ?? "[]");
  }

  #sumRecognised(test: boolean, counts: (one: Recognised) => boolean): bigint {
    return this.recognised.reduce(
      (sum, one) => (one.test === test && counts(one) ? sum + BigInt(one.microUsd) : sum),
      0n,
    );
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
    for (const [key, amount] of knownContributions(after)) add(key, amount);
    for (const [key, amount] of before ? knownContributions(before) : []) add(key, -amount);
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

  /** `scope` is "total", "day <day>", "host <day> <host>", "agent <day> <agent>", "granted <day>" or "grant <id>". */
  of(test: boolean, scope: string): Tally {
    const carried = this.#misdated?.carried;
    const sum = (key: string): bigint => this.#get(key) + BigInt(carried?.[key] ?? 0);
    const recognised = this.#sumRecognised(test, ({ day }) => scope === "total" || scope === `day ${day}`);
    return { spent: sum(`${book(test)} spent ${scope}`) + recognised, held: sum(`${book(test)} held ${scope}`) };
  }

  /** Spent and held together. */
  inRun(test: boolean, id: string): bigint {
    return this.#get(`${book(test)} run ${id}`);
  }

  paymentsInRun(id: string): number {
    return Number(this.#get(`payments of run ${id}`));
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
    const used = (scope: string): bigint => usedOf(this.of(test, scope));
    return {
      day: used(`day ${day}`),
      host: used(`host ${day} ${host}`),
      agent: used(`agent ${day} ${agent}`),
      total: used("total"),
      inRun: (id) => this.inRun(test, id),
      inWindow: (spanMs, scope) => this.#between(test, scope, now - spanMs, this.#endOfWindow(now - spanMs, now)),
    };
  }

  /**
   * A window has no end, so that setting the clock back takes nothing out of it. Only once it has moved past the finding
   * of misdated payments does it stop short of them: after the last budget day, and the day that a signature may live.
   */
  #endOfWindow(since: number, now: number): number {
    if (since < (this.#misdated?.foundAt ?? Infinity)) return Number.MAX_SAFE_INTEGER;
    return Math.max(now, Date.parse(this.#settings.get("lastDay") ?? "") || 0) + 2 * DAY;
  }

  /** Whole hours come from their sums, so only the hour in which the window begins is read payment by payment. */
  #between(test: boolean, scope: WindowScope, since: number, until: number): bigint {
    const [firstHour, lastHour] = [hourKey(test, scope, since), hourKey(test, scope, until)];
    const inFirstHour = fromBoth(
      (table) => `SELECT counted FROM ${table} INDEXED BY ${table}_by_move
        WHERE counted IS NOT NULL AND test = @test AND moved_at > @since AND moved_at < @nextHour
          AND (@payTo IS NULL OR pay_to = @payTo) AND (@mandate IS NULL OR mandate = @mandate)`,
    );
    const stored = this.#sql.value<string>(`SELECT CAST(coalesce(sum(counted), 0) AS TEXT) FROM (${inFirstHour})`, {
      test: Number(test),
      since,
      nextHour: (Math.max(0, Math.floor(since / HOUR)) + 1) * HOUR,
      payTo: scope.payTo === undefined ? null : keyOf(scope.payTo),
      mandate: scope.mandate ?? null,
    });
    const isOfAll = scope.payTo === undefined && scope.mandate === undefined;
    const recognised = this.#sumRecognised(test, ({ at }) => isOfAll && at > since);
    const sum = BigInt(stored ?? 0) + this.#sumOfKeys(firstHour, lastHour) + recognised;
    const { payTo } = scope;
    if (payTo === undefined) return sum;
    const split = (way: "gets" | "passes"): bigint =>
      this.#sumOfKeys(splitKey(test, way, payTo, since), splitKey(test, way, payTo, until));
    return sum + split("gets") - split("passes");
  }

  #sumOfKeys(after: string, through: string): bigint {
    const stored = this.#sql.value<string>(
      "SELECT CAST(coalesce(sum(CAST(value AS INTEGER)), 0) AS TEXT) FROM tallies WHERE key > @after AND key <= @through",
      { after, through },
    );
    let sum = BigInt(stored ?? 0);
    for (const [key, change] of this.#unsaved) if (key > after && key <= through) sum += change;
    return sum;
  }

  /** What open payments take from the balance ("token") or from one of their rail's `draws`, in the token's own units. */
  held(pool: string, token: Token, payer: Address): bigint {
    return this.#get(`${pool} ${tokenKey(token, payer)}`);
  }

  /** The hosts that have delivered something for a payment to this payee. */
  hostsPaidAt(payTo: Address): string[] {
    return [false, true].flatMap((test) =>
      this.#sql
        .column<string>("SELECT key FROM tallies WHERE key GLOB ? AND value <> '0'", `${book(test)} payee * ${payTo}`)
        .map((key) => key.split(" ").at(-2) as string),
    );
  }

  /** How many of a host's payments have ever ended so, in test money and real. */
  ever(ending: "delivered" | "failed", host: string): number {
    return Number(this.#get(`test ${ending} ${host}`) + this.#get(`real ${ending} ${host}`));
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
