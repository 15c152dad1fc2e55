import * as z from "zod";
import type { GrantInput } from "../ipc/views.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { least, leftOf } from "../money/budget.ts";
import { formatUsd, toMicroUsd } from "../money/usd.ts";
import type { GrantTerms } from "../payment/grant.ts";
import { grantsLimit, patternsOf } from "../policy/grant.ts";
import { formatHostPattern, parseHostPattern } from "../policy/hosts.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Policy } from "../policy/schema.ts";
import { DEFAULT_GRANT_MINUTES, MAX_GRANT_HOSTS, MAX_GRANT_MINUTES, MAX_USD } from "../system/limits.ts";

const dollars = z.number().min(0.000001).max(MAX_USD);

/** A grant's terms, as an agent asks for them and as the owner changes them. */
export const grantTermsInput = {
  usd: dollars.describe("The most for the whole job."),
  hosts: z
    .array(z.string().max(300).refine(parseHostPattern, 'Expected one host, like "api.example.com" or "*.example.com"'))
    .min(1)
    .max(MAX_GRANT_HOSTS)
    .describe('Where it may be spent, like ["api.example.com"].'),
  maxPriceUsd: dollars.optional().describe("The most for one payment."),
  minutes: z
    .number()
    .int()
    .min(1)
    .max(MAX_GRANT_MINUTES)
    .optional()
    .describe(`How long the job takes. ${DEFAULT_GRANT_MINUTES} unless given.`),
};

/** With no highest price given, it is the policy's own for one payment. */
export function readTerms(
  { usd, hosts, maxPriceUsd, minutes = DEFAULT_GRANT_MINUTES }: GrantInput,
  policies: readonly Policy[],
): GrantTerms {
  const amount = toMicroUsd(usd);
  const prices = maxPriceUsd === undefined ? policies.map(({ caps }) => caps.perCallUsd) : [toMicroUsd(maxPriceUsd)];
  return {
    hosts: [...new Set(patternsOf({ hosts }).map(formatHostPattern))].sort(),
    amountMicroUsd: String(amount),
    maxPriceMicroUsd: String(least([amount, ...prices])),
    minutes,
  };
}

/** The most that a new grant may be. */
export function roomForGrants(ledger: Ledger, policies: readonly Policy[], now: number): bigint {
  const given = ledger.grants.live(now).reduce((sum, grant) => sum + grant.amountMicroUsd, 0n);
  return leftOf(grantsLimit(policies), given);
}

/** Why a grant of this amount cannot be given now, if it cannot. */
export function checkRoom(
  ledger: Ledger,
  policies: readonly Policy[],
  amountMicroUsd: bigint,
  now: number,
): Refusal | undefined {
  const limit = grantsLimit(policies);
  if (limit === 0n) return { code: "grants_off", rule: "grants.maxUsd", message: "The policy allows no grants." };
  const room = roomForGrants(ledger, policies, now);
  if (amountMicroUsd <= room) return undefined;
  return {
    code: "grants_limit",
    rule: "grants.maxUsd",
    message: `All grants together may be ${formatUsd(limit)}, which leaves room for ${formatUsd(room)} now.`,
  };
}
