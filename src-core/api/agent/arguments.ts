import * as z from "zod";
import { toMicroUsd } from "../../money/usd.ts";
import { OUTCOMES } from "../../payment/receipt.ts";
import {
  MAX_NAME_LENGTH,
  MAX_QUERY_LENGTH,
  MAX_REASON_LENGTH,
  MAX_RECEIPTS_PER_PAGE,
  MAX_USD,
} from "../../system/limits.ts";

/** The arguments that MCP, the library and HTTP share. A wrong type or an unknown name is an error, never ignored. */

/** A fraction is refused, because version 2.10 would be sent as 2.1. */
const headerValue = z.union([z.string(), z.int(), z.boolean()], "Expected text").transform(String);

export const requestArguments = {
  url: z.string(),
  method: z.string().optional().describe("GET unless given, or POST with a body."),
  headers: z.record(z.string(), headerValue).optional(),
  payWith: z.string().max(16).optional().describe('A token to prefer, like "USDC".'),
  maxAmountUsd: z.number().nonnegative().optional().describe("Refuse a higher price."),
};

export const BODY_TWICE = "Give `body` or `bodyBase64`, not both";

export function hasOneBody({ body, bodyBase64 }: { body?: unknown; bodyBase64?: string }): boolean {
  return body === undefined || bodyBase64 === undefined;
}

export const purchaseArguments = {
  intentId: z
    .string()
    .min(1)
    .max(MAX_NAME_LENGTH)
    .optional()
    .describe("Your name for this one purchase. A repeat gives the kept answer."),
  reason: z.string().max(MAX_REASON_LENGTH).optional().describe("Why, in a sentence for the owner."),
  dryRun: z.boolean().optional().describe("Give the verdict, and pay nothing."),
};

/** A program's own words for whom a call is for. `readNames` checks them. No tool takes them, since a model must not choose. */
export const nameArguments = {
  intentId: z.union([z.string(), z.int()]).transform(String).optional(),
  user: z.union([z.string(), z.int()]).transform(String).optional(),
  client: z.string().optional(),
};

/** Below this a time in ms lies in 1973, and was surely meant in seconds. */
const EARLIEST_MS = 1e11;
const time = z.number().refine((ms) => ms <= 0 || ms >= EARLIEST_MS, "Expected epoch milliseconds, not seconds");

export const filterArguments = {
  sinceTs: time.optional().describe("Epoch ms, inclusive."),
  untilTs: time.optional().describe("Epoch ms, exclusive."),
  host: z.string().max(300).optional(),
  agent: z.string().max(300).optional(),
  outcome: z.enum(OUTCOMES).optional(),
  network: z.string().max(64).optional(),
  search: z
    .string()
    .max(300)
    .optional()
    .describe("Text in the URL, reason, description or payee; or a receipt id or transaction hash."),
};

export const receiptQuery = z.strictObject({
  ...filterArguments,
  limit: z.number().optional().describe(`50 unless given; at most ${MAX_RECEIPTS_PER_PAGE}.`),
  cursor: z
    .string()
    .regex(/^-?\d+\.\d+$/, "Expected the nextCursor of an earlier page")
    .optional(),
  totalsBy: z.enum(["host", "day", "agent", "network"]).optional().describe("Give totals instead of receipts."),
});

export const exportQuery = z.strictObject({
  ...filterArguments,
  format: z.enum(["csv", "json"]),
  cursor: receiptQuery.shape.cursor,
});

export const serviceQuery = z
  .strictObject({
    query: z.string().max(MAX_QUERY_LENGTH).describe('A few words, like "weather forecast".'),
    maxPriceUsd: z.number().nonnegative().optional(),
    origin: z.string().max(MAX_QUERY_LENGTH).optional().describe('A site, like "https://api.example.com".'),
  })
  .refine(({ query, origin }) => query.trim() !== "" || origin !== undefined, {
    path: ["query"],
    message: "Give some words, or an `origin`",
  });

export function toLimit(usd: number | undefined): bigint | null {
  return usd === undefined ? null : toMicroUsd(Math.min(usd, MAX_USD));
}

export function describeInvalid({ issues }: z.ZodError): string {
  return issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `\`${path.join(".")}\`: ${message}` : message))
    .join("; ");
}
