import type { Token } from "../money/catalog.ts";
import { DEFAULT_LIFETIME_SECONDS, MIN_LIFETIME_SECONDS, SECOND } from "../system/limits.ts";
import { type Flaw, flaw, isFlaw, type JsonObject } from "./offer.ts";

/** The terms that x402 and MPP share. Each reader gives the one reading that a field has, or names the field. */

export function wholeNumber(value: unknown): bigint | undefined {
  if (typeof value === "number") return Number.isSafeInteger(value) && value >= 0 ? BigInt(value) : undefined;
  return typeof value === "string" && /^\d{1,78}$/.test(value.trim()) ? BigInt(value) : undefined;
}

export function readAmount(value: unknown, field: string): bigint | Flaw {
  const amount = wholeNumber(value);
  if (amount !== undefined && amount > 0n && amount < 2n ** 256n) return amount;
  return flaw("bad_amount", `\`${field}\` is not a whole, positive number of the token's smallest units.`);
}

/** What a whole offer costs. One of zero is a sign-in, and `readOffers` lets none be paid. */
export function readTotal(value: unknown, field: string): bigint | Flaw {
  return wholeNumber(value) === 0n ? 0n : readAmount(value, field);
}

export function readLifetime(value: unknown): number | Flaw {
  if (value === undefined || value === null) return DEFAULT_LIFETIME_SECONDS;
  const seconds = wholeNumber(typeof value === "number" ? Math.floor(value) : value);
  if (seconds === undefined) return flaw("bad_lifetime", "`maxTimeoutSeconds` is not a number of seconds.");
  if (seconds >= MIN_LIFETIME_SECONDS) return Number(seconds);
  return flaw("bad_lifetime", `\`maxTimeoutSeconds\` is under ${MIN_LIFETIME_SECONDS}, too short to settle.`);
}

/** A merchant that counts in other decimals than the token means another price than it names. */
export function checkDecimals(declared: unknown, token: Token): Flaw | undefined {
  if (declared === undefined || declared === null || Number(wholeNumber(declared)) === token.decimals) return undefined;
  return flaw(
    "decimals_mismatch",
    `\`decimals\` is not ${token.symbol}'s ${token.decimals}, so the price is in doubt.`,
  );
}

/** v2 says `amount` and v1 `maxAmountRequired`. Either will do, and both must agree. */
export function readPrice(accepted: JsonObject, version: 1 | 2): bigint | Flaw {
  const fields = ["amount", "maxAmountRequired"].filter((field) => accepted[field] != null);
  const [first = version === 1 ? "maxAmountRequired" : "amount", second] = fields;
  const amount = readTotal(accepted[first], first);
  if (isFlaw(amount) || second === undefined || readTotal(accepted[second], second) === amount) return amount;
  return flaw("conflicting_amounts", "`amount` and `maxAmountRequired` name different prices.");
}

export function readExpiry(expires: string | undefined, now: number): number | null | Flaw {
  if (expires === undefined) return null;
  const at = Date.parse(/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/i.exec(expires)?.[0] ?? "");
  return at >= now + MIN_LIFETIME_SECONDS * SECOND
    ? at
    : flaw("bad_lifetime", "`expires` is not a time far enough ahead to settle.");
}
