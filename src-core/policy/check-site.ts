import { matchesHost, type Site } from "./hosts.ts";
import type { Refusal } from "./refusal.ts";
import type { Policy } from "./schema.ts";

export const OWNER_ONLY = "Only the owner can change this.";

/** Whether a site may be contacted at all. It runs before the first request and at each redirect. */
export function checkSite(policy: Policy, site: Site): Refusal | undefined {
  if (matchesHost(policy.deny, site)) {
    return { code: "host_denied", rule: "deny", message: `${site.host} is on the owner's deny list. ${OWNER_ONLY}` };
  }
  if (policy.mode === "allowlist" && !matchesHost(policy.allow, site)) {
    return {
      code: "host_not_allowlisted",
      rule: "allow",
      message: `${site.host} is not on the owner's allow list. ${OWNER_ONLY}`,
    };
  }
  return undefined;
}

export function checkAutoDeny(policy: Policy, site: Site, deniedUntil: number | null): Refusal | undefined {
  if (!policy.autoDeny.enabled || deniedUntil === null) return undefined;
  const until = new Date(deniedUntil).toISOString();
  return {
    code: "host_auto_denied",
    rule: "autoDeny",
    retryAt: deniedUntil,
    message: `${site.host} took two payments and delivered nothing, so it is blocked until ${until}. Use another source.`,
  };
}
