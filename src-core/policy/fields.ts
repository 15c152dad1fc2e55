import { toBytes } from "ox/Base58";
import { isAddress } from "viem";
import * as z from "zod";
import { findNetwork, lowerAddress, NETWORKS } from "../money/catalog.ts";
import { toMicroUsd, toUsd } from "../money/usd.ts";
import { MAX_USD } from "../system/limits.ts";
import { ACCOUNT } from "../system/shapes.ts";
import { formatHostPattern, type HostPattern, parseHostPattern, parseHttpUrl } from "./hosts.ts";
import { parseSpan } from "./span.ts";

/** The kinds of value in a policy, as people type them. Each message finishes the sentence "<key> …". */

/** A value that `read` turns into what the code uses, or leaves undefined. */
function readAs<In, Out>(
  input: z.ZodType<In, In>,
  read: (value: In) => Out | undefined,
  message: string,
): z.ZodType<Out, In> {
  return input.transform((value, context) => {
    const result = read(value);
    if (result !== undefined) return result;
    context.addIssue({ code: "custom", message });
    return z.NEVER;
  });
}

function readText<Out>(read: (text: string) => Out | undefined, message: string): z.ZodType<Out, string> {
  return readAs(z.string(message), read, message);
}

function readNumber<Out>(read: (value: number) => Out | undefined, message: string): z.ZodType<Out, number | string> {
  const unquote = (value: number | string): number =>
    typeof value === "number" ? value : Number(/^\$?\s*(\d+\.?\d*|\.\d+)$/.exec(value.trim())?.[1]);
  return readAs(z.union([z.number(), z.string()], message), (value) => read(unquote(value)), message);
}

/** Dollars in the file, micro-dollars in the code. */
export const usd = readNumber(
  (value) => (value >= 0 && value <= MAX_USD ? toMicroUsd(value) : undefined),
  "must be an amount in dollars, zero or more, written like 0.50",
);

/** A price is never rounded down, since every cap would then allow more than it says. */
export const price = readNumber(
  (value) => (value > 0 && value <= MAX_USD && toUsd(toMicroUsd(value)) === value ? toMicroUsd(value) : undefined),
  "must be an amount in dollars above zero, with at most six decimal places",
);

export function whole(min: number, max: number): z.ZodType<number, number | string> {
  const inRange = (value: number): number | undefined =>
    Number.isInteger(value) && value >= min && value <= max ? value : undefined;
  return readNumber(inRange, `must be a whole number from ${min} to ${max}`);
}

export function quantity(max: number): z.ZodType<number, number | string> {
  return readNumber((value) => (value >= 0 && value <= max ? value : undefined), `must be a number from 0 to ${max}`);
}

export const flag = z.boolean("must be true or false, without quotes");

export function oneOf<const T extends readonly [string, ...string[]]>(words: T): z.ZodType<T[number]> {
  return z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase() : value),
    z.enum(words, `must be one of ${words.map((word) => `"${word}"`).join(", ")}`),
  );
}

export function listOf<T extends z.ZodType>(item: T): z.ZodArray<T> {
  return z.array(item, "must be a list in [ ]");
}

export function group<T extends z.ZodRawShape>(shape: T): z.ZodObject<T, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "invalid_type" ? "must be an object in { }" : undefined),
  });
}

export const words = listOf(z.string("must be text in quotes"));

const HOST_MESSAGE = 'must be one host, like "api.example.com", "*.example.com" or "example.com:8443"';
export const host = readText(parseHostPattern, HOST_MESSAGE);
export const hosts = listOf(host);

export const flagOrHosts = z.union(
  [flag, hosts],
  `must be true, false or a list in which each entry ${HOST_MESSAGE.replace("must be", "is")}`,
);

export function showHosts(patterns: readonly HostPattern[]): string[] {
  return patterns.map(formatHostPattern);
}

export const span = readText(parseSpan, 'must be a span with its unit, like "5m", "24h" or "7d"');

export const address = readText(
  (text) => (isAddress(text.trim()) ? lowerAddress(text.trim()) : undefined),
  "must be an address: 0x and 40 hex digits, with its checksum intact",
);

function isSolanaAddress(text: string): boolean {
  return ACCOUNT.test(text) && !/^0x/i.test(text) && toBytes(text).length === 32;
}

export const payee = readText(
  (text) => (isAddress(text.trim()) || isSolanaAddress(text.trim()) ? lowerAddress(text.trim()) : undefined),
  "must be an address: 0x and 40 hex digits with its checksum intact, or a Solana address",
);

/** A date alone is 00:00 UTC on that day. A time must name its zone. */
export const instant = readText(
  (text) =>
    z.union([z.iso.date(), z.iso.datetime({ offset: true })]).safeParse(text).success ? Date.parse(text) : undefined,
  'must be a date like "2027-06-30" or a time like "2027-06-30T18:00:00Z"',
);

export const NETWORK_MESSAGE = `is not a network that Purser knows. Use one of ${NETWORKS.map(({ id, name }) => `${id} (${name})`).join(", ")}`;
export const network = readText((text) => findNetwork(text.trim())?.id, NETWORK_MESSAGE);

export const httpUrl = readText((text) => parseHttpUrl(text) && text.trim(), "must be an http or https URL");
