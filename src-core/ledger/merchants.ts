import type { Order, Payment } from "../payment/payment.ts";
import { productOf } from "../payment/request.ts";
import { type AutoDenial, judgeHost } from "../policy/strikes.ts";
import { MAX_RESPONSE_MS, QUOTE_MEMORY_MS, STRIKES } from "../system/limits.ts";
import type { Packed } from "./pack.ts";
import { decodePayment, fromBoth } from "./payment-row.ts";
import type { RowCache } from "./row-cache.ts";
import type { SettingKey, Settings } from "./settings.ts";
import type { Sql } from "./sql.ts";
import type { Tallies } from "./tallies.ts";

export interface MerchantHistory {
  delivered: number;
  failed: number;
  /** The host has delivered before, but never for this payee. */
  newPayee: boolean;
  lastPriceMicroUsd: bigint | null;
}

function strikes(column: string, condition: string): string {
  return fromBoth((table) => `SELECT ${column} FROM ${table} INDEXED BY ${table}_struck WHERE struck AND ${condition}`);
}

const OF_HOST = "host = +@host AND moved_at > +@since";
const STRIKES_DIGEST = `SELECT count(*) || ' ' || total(moved_at) FROM (${strikes("moved_at", OF_HOST)}) HAVING count(*) > 0`;

const DELIVERIES = `${fromBoth(
  (table) =>
    `SELECT reserved_at FROM ${table} INDEXED BY ${table}_by_time WHERE reserved_at >= +@since AND host = +@host AND standing IN ('paid', 'confirming')`,
)} ORDER BY 1 DESC LIMIT @limit`;

/** The oldest payment that can bear on a block. A stream can fail hours after its money moved. */
const LOOK_BACK_MS = STRIKES.blockMs + STRIKES.windowMs + MAX_RESPONSE_MS;

function priceKey(method: string, url: string, agent?: string): string {
  return `paid ${method} ${productOf(url)}${agent === undefined ? "" : ` ${agent}`}`;
}

/** What the ledger knows of the hosts that it has paid. */
export class Merchants {
  readonly #sql: Sql;
  readonly #settings: Settings;
  readonly #tallies: Tallies;
  /** Times that are slow to read, each under a key that changes when they do. */
  readonly #times: RowCache<number[]>;

  constructor(sql: Sql, settings: Settings, tallies: Tallies) {
    this.#sql = sql;
    this.#settings = settings;
    this.#tallies = tallies;
    this.#times = sql.cache();
  }

  /** The host's block or rest, if it has one now. Strikes are derived from the payments, so a reorganisation undoes one. */
  autoDeniedUntil(host: string, now: number): AutoDenial | null {
    const failures = this.#failures(host, now);
    const deliveries = failures.length < STRIKES.incidents ? [] : this.#deliveries(host, failures);
    const denial = judgeHost({ failures, deliveries, lastDeliveryAt: this.#time(`delivered ${host}`) }, now);
    const imported = this.#time(`imported-deny ${host}`);
    return imported > (denial?.kind === "block" ? denial.untilTs : now) ? { kind: "block", untilTs: imported } : denial;
  }

  autoDenied(now: number): ({ host: string } & AutoDenial)[] {
    const hosts = this.#sql.column<string>(
      `${strikes("host", "moved_at > @since")} UNION SELECT substr(key, 15) FROM settings WHERE key GLOB 'imported-deny *'`,
      { since: now - STRIKES.blockMs - MAX_RESPONSE_MS },
    );
    return hosts.flatMap((host) => {
      const denial = this.autoDeniedUntil(host, now);
      return denial ? { host, ...denial } : [];
    });
  }

  clearStrikes(host: string, now: number): void {
    // A clock that was ahead may have dated a strike later than now.
    const last = this.#failures(host, now).reduce((latest, at) => Math.max(latest, at), now);
    this.#settings.set(`cleared ${host}`, String(last));
    this.#settings.remove(`imported-deny ${host}`);
  }

  #time(key: SettingKey): number {
    return Number(this.#settings.get(key) ?? 0);
  }

  /** When each of the host's strikes failed, but for those that the owner has cleared. */
  #failures(host: string, now: number): number[] {
    if (this.#tallies.ever("failed", host) === 0) return [];
    const range = { host, since: now - LOOK_BACK_MS };
    const digest = this.#sql.value<string>(STRIKES_DIGEST, range);
    if (digest === undefined) return [];
    const failures = this.#times.get(`failures ${host} ${digest}`, () =>
      this.#sql
        .column<Packed>(strikes("body", OF_HOST), range)
        .flatMap((body) => decodePayment(body).failure?.since ?? []),
    );
    const clearedAt = this.#time(`cleared ${host}`);
    return failures.filter((at) => at > clearedAt);
  }

  /** When the host's newest deliveries were paid for: enough of them to outweigh these failures. */
  #deliveries(host: string, failures: number[]): number[] {
    const since = failures.reduce((first, at) => Math.min(first, at)) - STRIKES.windowMs;
    const ever = this.#tallies.ever("delivered", host);
    const limit = Math.min(ever, failures.length);
    return this.#times.get(`deliveries ${host} ${since} ${limit} ${ever}`, () =>
      this.#sql.column<number>(DELIVERIES, { host, since, limit }),
    );
  }

  /** With `agent`, the last price is the one that this agent paid, so that it learns nothing of what others buy. */
  history(
    { test, host, method, url }: Pick<Payment, "test" | "host" | "method" | "url">,
    offer: Pick<Order["offer"], "payTo" | "splits">,
    agent?: string,
  ): MerchantHistory {
    const { delivered, failed } = this.#tallies.deliveries(test, host, offer.payTo);
    const isNew = ({ payTo }: { payTo: string }): boolean => this.#tallies.deliveries(test, host, payTo).toPayee === 0;
    const last = this.#sql.value<string>("SELECT micro_usd FROM prices WHERE key = ?", priceKey(method, url, agent));
    return {
      delivered,
      failed,
      newPayee: delivered > 0 && [offer, ...(offer.splits ?? [])].some(isNew),
      lastPriceMicroUsd: last === undefined ? null : BigInt(last),
    };
  }

  hasDelivered({ test, host, offer }: Order): boolean {
    return this.#tallies.deliveries(test, host, offer.payTo).delivered > 0;
  }

  /** A delivery ends the host's rest, and its price is the one that the next is compared with. */
  noteDelivery({ test, host, method, url, offer, agent }: Order, now: number): void {
    if (this.#tallies.deliveries(test, host, offer.payTo).failed > 0)
      this.#settings.set(`delivered ${host}`, String(now));
    this.#sql.run(
      "INSERT INTO prices VALUES (?, ?, NULL), (?, ?, NULL) ON CONFLICT DO UPDATE SET micro_usd = excluded.micro_usd WHERE micro_usd <> excluded.micro_usd",
      ...[undefined, agent].flatMap((buyer) => [priceKey(method, url, buyer), String(offer.priceMicroUsd)]),
    );
  }

  noteQuote(agent: string, requestHash: string, priceMicroUsd: bigint, now: number): void {
    this.#sql.run("DELETE FROM prices WHERE expires_at < ?", now);
    this.#sql.run(
      "REPLACE INTO prices VALUES (?, ?, ?)",
      `quoted ${requestHash} ${agent}`,
      String(priceMicroUsd),
      now + QUOTE_MEMORY_MS,
    );
  }

  quoted(agent: string, requestHash: string, now: number): bigint | null {
    const price = this.#sql.value<string>(
      "SELECT micro_usd FROM prices WHERE key = ? AND expires_at >= ?",
      `quoted ${requestHash} ${agent}`,
      now,
    );
    return price === undefined ? null : BigInt(price);
  }
}
