import { payeesOf } from "../invoice/splits.ts";
import { formatUsd } from "../money/usd.ts";
import { OWNER_ONLY } from "./check-site.ts";
import type { CallFacts, MandateClaim, PolicyFacts } from "./facts.ts";
import { matchesHost } from "./hosts.ts";
import type { Refusal } from "./refusal.ts";
import type { MandateLimits, Policy } from "./schema.ts";

/** The limits of the client's mandate, if this policy honours it. */
export function mandateLimits(policy: Policy, facts: CallFacts): MandateLimits | undefined {
  // A member's own mandates are no business of its fleet's, unless the fleet requires one of its own.
  const { mandate } = facts.tightening;
  const own = mandate?.kind === "signed" ? mandate.limits : {};
  return honoured(policy, facts) ?? (policy.ofFleet && !policy.requireMandate ? own : undefined);
}

function honoured(
  policy: Policy,
  { tightening: { mandate }, mandateIssuers, payer }: CallFacts,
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

function refusalOf({ id }: MandateClaim, code: Refusal["code"], what: string): Refusal {
  return { code, rule: `mandates.${id}`, message: `This client's mandate ${what}. ${OWNER_ONLY}` };
}

/** Whether the mandate covers this merchant at all, whatever is signed. `payTo` is null where no payee is known. */
export function checkMandateScope(policy: Policy, facts: CallFacts, payTo: string | null): Refusal | undefined {
  const { tightening, site, now } = facts;
  const { mandate } = tightening;
  if (!mandate) {
    const message = `The policy requires a mandate, and this client's configuration names none. ${OWNER_ONLY}`;
    return policy.requireMandate ? { code: "mandate_missing", rule: "requireMandate", message } : undefined;
  }
  const refuse = (code: Refusal["code"], what: string): Refusal => refusalOf(mandate, code, what);
  const limits = mandateLimits(policy, facts);
  if (!limits) return refuse("mandate_invalid", WHY_INVALID[mandate.kind]);
  if (limits.expires !== undefined && now >= limits.expires) {
    return refuse("mandate_expired", `expired at ${new Date(limits.expires).toISOString()}`);
  }
  if (limits.hosts && !matchesHost(limits.hosts, site))
    return refuse("mandate_host_mismatch", `does not cover ${site.host}`);
  if (limits.payTo && limits.payTo !== payTo) {
    const other = payTo === null ? "nothing shows that this host is that payee" : `the invoice names ${payTo}`;
    return refuse("mandate_payee_mismatch", `pays only ${limits.payTo}, and ${other}`);
  }
  const { resource = facts.resource } = mandate.kind === "verified" ? mandate : {};
  return resource === facts.resource ? undefined : refuse("mandate_host_mismatch", "is for another URL");
}

export function checkMandate(policy: Policy, facts: PolicyFacts): Refusal | undefined {
  const { tightening, offer } = facts;
  const { mandate } = tightening;
  const outside = payeesOf(offer)
    .map(({ to }) => checkMandateScope(policy, facts, to))
    .find(Boolean);
  const limits = mandateLimits(policy, facts);
  if (outside || !mandate || !limits) return outside;
  const refuse = (code: Refusal["code"], what: string): Refusal => refusalOf(mandate, code, what);
  const { network = offer.token.network, asset = offer.token.address } = mandate.kind === "verified" ? mandate : {};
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
