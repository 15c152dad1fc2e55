import type { Order, Payment } from "../payment/payment.ts";
import { productOf } from "../payment/request.ts";
import { AUTO_DENY_MS, QUOTE_MEMORY_MS, STRIKE_WINDOW_MS, STRIKES_TO_BLOCK } from "../system/limits.ts";
import { fromBoth } from "./payment-row.ts";
import type { Settings } from "./settings.ts";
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

const STRIKES_OF_HOST = `${strikes("moved_at", "host = +@host AND moved_at > +@since")} ORDER BY 1 DESC`;

function priceKey(method: string, url: string, agent?: string): string {
  return `paid ${method} ${productOf(url)}${agent === undefined ? "" : ` ${agent}`}`;
}

/** What the ledger knows of the hosts that it has paid. */
export class Merchants {
  readonly #sql: Sql;
  readonly #settings: Settings;
  readonly #tallies: Tallies;

  constructor(sql: Sql, settings: Settings, tallies: Tallies) {
    this.#sql = sql;
    this.#settings = settings;
    this.#tallies = tallies;
  }

  /** Strikes are derived from the payments, so a reorganisation undoes one. */
  autoDeniedUntil(host: string, now: number): number | null {
    const clearedAt = Math.max(
      ...(["cleared", "delivered"] as const).map((by) => Number(this.#settings.get(`${by} ${host}`) ?? 0)),
    );
    const since = Math.max(clearedAt, now - AUTO_DENY_MS - STRIKE_WINDOW_MS);
    const times = this.#sql.column<number>(STRIKES_OF_HOST, { host, since });
    const tripped = times.find(
      (at, index) => at - (times[index + STRIKES_TO_BLOCK - 1] ?? -Infinity) <= STRIKE_WINDOW_MS,
    );
    const until = Math.max(
      tripped === undefined ? 0 : tripped + AUTO_DENY_MS,
      Number(this.#settings.get(`imported-deny ${host}`) ?? 0),
    );
    return until > now ? until : null;
  }

  autoDenied(now: number): { host: string; untilTs: number }[] {
    const hosts = this.#sql.column<string>(
      `${strikes("host", "moved_at > @since")} UNION SELECT substr(key, 15) FROM settings WHERE key GLOB 'imported-deny *'`,
      { since: now - AUTO_DENY_MS },
    );
    return hosts.flatMap((host) => {
      const untilTs = this.autoDeniedUntil(host, now);
      return untilTs === null ? [] : { host, untilTs };
    });
  }

  clearStrikes(host: string, now: number): void {
    this.#forgive("cleared", host, now);
    this.#settings.remove(`imported-deny ${host}`);
  }

  /** With `agent`, the last price is the one that this agent paid, so that it learns nothing of what others buy. */
  history(
    { test, host, method, url }: Pick<Payment, "test" | "host" | "method" | "url">,
    offer: Pick<Order["offer"], "payTo">,
    agent?: string,
  ): MerchantHistory {
    const { delivered, failed, toPayee } = this.#tallies.deliveries(test, host, offer.payTo);
    const last = this.#sql.value<string>("SELECT micro_usd FROM prices WHERE key = ?", priceKey(method, url, agent));
    return {
      delivered,
      failed,
      newPayee: delivered > 0 && toPayee === 0,
      lastPriceMicroUsd: last === undefined ? null : BigInt(last),
    };
  }

  #forgive(by: "cleared" | "delivered", host: string, now: number): void {
    const last = this.#sql.value<number>(STRIKES_OF_HOST, { host, since: now }) ?? now;
    this.#settings.set(`${by} ${host}`, String(last));
  }

  hasDelivered({ test, host, offer }: Order): boolean {
    return this.#tallies.deliveries(test, host, offer.payTo).delivered > 0;
  }

  /** A delivery clears the host's strikes, and its price is the one that the next is compared with. */
  noteDelivery({ test, host, method, url, offer, agent }: Order, now: number): void {
    if (this.#tallies.deliveries(test, host, offer.payTo).failed > 0) this.#forgive("delivered", host, now);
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
