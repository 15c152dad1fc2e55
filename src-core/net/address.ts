import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";

export type Resolver = (host: string) => Promise<{ address: string; family: number }[]>;

export const systemResolver: Resolver = (host) => lookup(host, { all: true });

export class PrivateAddressError extends Error {}

const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
const NAT64 = ipaddr.parseCIDR("64:ff9b::/96");

/** Only ordinary internet addresses are public. Whatever is reserved for anything else is not. */
function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  if (address.kind() === "ipv4") return address.range() === "unicast";
  // An IPv6-only network reaches all of IPv4 through this prefix, so the address inside decides.
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(12).join("."));
  return address.match(GLOBAL_IPV6) && address.range() === "unicast";
}

/** For hosts that need no lookup to be known as private. */
export function isPrivateName(host: string): boolean {
  return ipaddr.isValid(host) ? !isPublicAddress(host) : host === "localhost" || host.endsWith(".localhost");
}

export async function resolveChecked(resolve: Resolver, host: string, allowPrivate: boolean): ReturnType<Resolver> {
  const addresses = await resolve(host);
  if (!allowPrivate && !addresses.every(({ address }) => isPublicAddress(address))) throw new PrivateAddressError(host);
  return addresses;
}

/** The check is the socket's own lookup, so the address that was checked is the one that is dialled. */
export function checkedLookup(resolve: Resolver, allowPrivate: boolean): LookupFunction {
  return (host, _options, done) => {
    resolveChecked(resolve, host, allowPrivate).then(
      (addresses) => done(null, addresses),
      (error: NodeJS.ErrnoException) => done(error, []),
    );
  };
}
