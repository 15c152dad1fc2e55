import { getPublicSuffix } from "tough-cookie";
import { listIn } from "../invoice/decode.ts";
import type { ServiceText } from "../ipc/services.ts";
import { parseHttpUrl, siteOf } from "../policy/hosts.ts";
import { LISTING_LENGTHS } from "../system/limits.ts";
import type { Listing } from "./listing.ts";
import { shortText } from "./short-text.ts";

export const HTTP_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

/** Checked before it is parsed, which for a long host in Unicode takes minutes. */
export function isShortUrl(value: unknown): value is string {
  return typeof value === "string" && value.length <= LISTING_LENGTHS.url;
}

/** Reads each entry on its own, so that one which cannot be read, however it is built, costs only itself. */
export function readEach<T>(entries: readonly T[], read: (entry: T) => Listing | undefined): Listing[] {
  return entries.flatMap((entry) => {
    try {
      return read(entry) ?? [];
    } catch {
      return [];
    }
  });
}

export interface Claimed extends Partial<Pick<Listing, "offers" | "dollars" | "unpayable">> {
  url: unknown;
  /** What a relative `url` is read against. */
  base?: string;
  method?: unknown;
  text: { [Field in keyof ServiceText]?: unknown };
  tags?: unknown;
  payers?: unknown;
  updatedAt?: number;
}

/** Every listing is made here. Undefined if it has no URL that could be fetched. */
export function newListing(source: Listing["sources"][number], claimed: Claimed): Listing | undefined {
  const url = isShortUrl(claimed.url) ? parseHttpUrl(claimed.url, claimed.base) : undefined;
  if (!url || url.username || url.password) return undefined;
  url.hash = "";
  if (url.href.length > LISTING_LENGTHS.url) return undefined;
  const { host } = siteOf(url);
  const { offers = [], dollars, unpayable, payers, updatedAt } = claimed;
  const method = typeof claimed.method === "string" ? claimed.method.toUpperCase() : "";
  const text = Object.entries(claimed.text)
    .map(([field, value]) => [field, shortText(value, LISTING_LENGTHS[field as keyof ServiceText])])
    .filter(([, value]) => value);
  const tags = listIn(claimed.tags).filter((tag) => typeof tag === "string");
  return {
    // A parameter's place in the path stays readable.
    url: url.href.replace(/%7B([\w-]+)%7D/g, "{$1}"),
    method: method === "MCP" || HTTP_METHODS.includes(method) ? method : null,
    domain: getPublicSuffix(host, { allowSpecialUseDomain: true, ignoreError: true }) ?? host,
    text: Object.fromEntries(text),
    tags: shortText(tags.join(" "), LISTING_LENGTHS.tags) ?? "",
    offers,
    dollars,
    unpayable,
    payers: typeof payers === "number" && payers > 0 && Number.isFinite(payers) ? payers : 0,
    updatedAt: updatedAt || 0,
    sources: [source],
  };
}
