import { formatUsd } from "../money/usd.ts";
import { OWNER_ONLY } from "./check-site.ts";
import type { Facts } from "./facts.ts";
import { matchesHost } from "./hosts.ts";
import type { Refusal } from "./refusal.ts";
import type { MandateLimits, Policy } from "./schema.ts";

/** The limits of the client's mandate, if this policy honours it. */
export function mandateLimits(policy: Policy, facts: Facts): MandateLimits | undefined {
  // A member's own mandates are no business of its fleet's, unless the fleet requires one of its own.
  const { mandate } = facts.tightening;
  const own = mandate?.kind === "signed" ? mandate.limits : {};
  return honoured(policy, facts) ?? (policy.ofFleet && !policy.requireMandate ? own : undefined);
}

function honoured(
  policy: Policy,
  { tightening: { mandate }, mandateIssuers, payer }: Facts,
): MandateLimits | undefined {
  switch (mandate?.kind) {
    case "named":
      return policy.mandates.get(mandate.id);
    case "signed": {
      const trusted = mandateIssuers.includes(mandate.issuer) && policy.mandateIssuers.includes(mandate.issuer);
      return trusted && (mandate.wallet === null || mandate.wallet === payer) ? mandate.limits : undefined;
    }
    case "verified":
      return mandate.limits;
    case "unreadable":
    case undefined:
      return undefined;
  }
}

const WHY_INVALID = {
  named: "is not in the policy",
  signed: "is for another wallet, or its issuer is not listed in the policy",
  unreadable: "is neither a mandate's name nor a signed mandate",
  verified: "is not valid",
} as const;

export function checkMandate(policy: Policy, facts: Facts): Refusal | undefined {
  const {
    tightening: { mandate },
    offer,
    site,
    now,
  } = facts;
  if (!mandate) {
    const message = `The policy requires a mandate, and this client's configuration names none. ${OWNER_ONLY}`;
    return policy.requireMandate ? { code: "mandate_missing", rule: "requireMandate", message } : undefined;
  }
  const refuse = (code: Refusal["code"], what: string): Refusal => ({
    code,
    rule: `mandates.${mandate.id}`,
    message: `This client's mandate ${what}. ${OWNER_ONLY}`,
  });
  const limits = mandateLimits(policy, facts);
  if (!limits) return refuse("mandate_invalid", WHY_INVALID[mandate.kind]);
  if (limits.expires !== undefined && now >= limits.expires) {
    return refuse("mandate_expired", `expired at ${new Date(limits.expires).toISOString()}`);
  }
  if (limits.hosts && !matchesHost(limits.hosts, site))
    return refuse("mandate_host_mismatch", `does not cover ${site.host}`);
  if (limits.payTo && limits.payTo !== offer.payTo) {
    return refuse("mandate_payee_mismatch", `pays only ${limits.payTo}, and the invoice names ${offer.payTo}`);
  }
  const {
    network = offer.token.network,
    asset = offer.token.address,
    resource = facts.resource,
  } = mandate.kind === "verified" ? mandate : {};
  if (resource !== facts.resource) return refuse("mandate_host_mismatch", "is for another URL");
  if (network !== offer.token.network || asset !== offer.token.address)
    return refuse("mandate_token_mismatch", "is for another token or network");
  if (limits.maxPaymentUsd !== undefined && offer.priceMicroUsd > limits.maxPaymentUsd) {
    return refuse(
      "mandate_amount_exceeded",
      `allows ${formatUsd(limits.maxPaymentUsd)} a payment, and the price is ${formatUsd(offer.priceMicroUsd)}`,
    );
  }
  return undefined;
}
