import ipaddr from "ipaddr.js";

/** Where a request goes, in the one spelling that lists and caps use. */
export interface Site {
  /** Lower case, punycode, no trailing dot, no brackets; an IPv4-mapped address is its IPv4 one. */
  host: string;
  port: number;
  secure: boolean;
}

function canonicalHost(hostname: string): string {
  if (hostname.startsWith("[")) return ipaddr.process(hostname.slice(1, -1)).toString();
  let end = hostname.length;
  while (hostname[end - 1] === ".") end--;
  return hostname.slice(0, end);
}

export function parseHttpUrl(text: string, base?: string): URL | undefined {
  const url = URL.parse(text, base);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

export function siteOf(url: URL): Site {
  const secure = url.protocol === "https:";
  return { host: canonicalHost(url.hostname), port: Number(url.port || (secure ? 443 : 80)), secure };
}

export function withoutQuery({ origin, pathname }: URL): string {
  return origin + pathname;
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || (ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback");
}

export interface HostPattern {
  host: string;
  /** `*.example.com`: names below the host at any depth, and not the host itself. */
  subdomains: boolean;
  port: number | null;
}

/** Reads a list entry: a host, `*.` and a host, either with a port, or a pasted URL. */
export function parseHostPattern(entry: string): HostPattern | undefined {
  const text = ipaddr.IPv6.isValid(entry.trim()) ? `[${entry.trim()}]` : entry.trim();
  const match = /^(?:https?:\/\/)?(\*\.)?(\[[^\]]+\]|[^\s/:?#@*,;\\]+)(?::(\d{1,5}))?(?:[/?#]\S*)?$/i.exec(text);
  const url = match && URL.parse(`http://${match[2]}`);
  if (!match || !url) return undefined;
  const host = canonicalHost(url.hostname);
  const port = match[3] === undefined ? null : Number(match[3]);
  // "10.0.0.0/8" would otherwise read as one host with a path.
  const isRange = ipaddr.isValidCIDR(text);
  // A slip of the pen would otherwise name a host that does not exist, and leave the one that was meant unlisted.
  const isName =
    /^[\w-]+(\.[\w-]+)*$/.test(host) && !/^https?$/.test(host) && !/[\p{Pi}\p{Pf}]|,[\w*.-]+\.[a-z]{2,}$/u.test(text);
  if (!(isName || ipaddr.isValid(host)) || isRange || port === 0 || (port ?? 0) > 65535) return undefined;
  return { host, subdomains: match[1] !== undefined, port };
}

export function formatHostPattern({ host, subdomains, port }: HostPattern): string {
  const name = host.includes(":") ? `[${host}]` : host;
  return `${subdomains ? "*." : ""}${name}${port === null ? "" : `:${port}`}`;
}

/** Whether some site would match both. */
export function overlaps(a: HostPattern, b: HostPattern): boolean {
  const isBelow = (one: HostPattern, other: HostPattern): boolean =>
    other.subdomains && one.host.endsWith(`.${other.host}`);
  const isSame = a.host === b.host && a.subdomains === b.subdomains;
  return (a.port ?? b.port) === (b.port ?? a.port) && (isSame || isBelow(a, b) || isBelow(b, a));
}

export function matchesHost(patterns: boolean | readonly HostPattern[], site: Site): boolean {
  if (typeof patterns === "boolean") return patterns;
  return patterns.some(
    ({ host, subdomains, port }) =>
      (port === null || port === site.port) && (subdomains ? site.host.endsWith(`.${host}`) : site.host === host),
  );
}
