import { asObject, parseDocument } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { callingText } from "./describe-inputs.ts";
import type { Listing } from "./listing.ts";
import { type Claimed, newListing, readEach } from "./new-listing.ts";
import { readCalling } from "./read-calling.ts";
import { readDirectory } from "./read-directory.ts";
import { readX402Prices } from "./read-prices.ts";

/** All that an x402 item says but its price. Undefined if it asks not to be listed. */
export function claimsOf(item: JsonObject): Claimed | undefined {
  const accepts = [item.accepts].flat().map((offer) => asObject(offer) ?? {});
  const calling = readCalling(item.extensions, accepts);
  if (calling?.isHidden) return undefined;
  const resource = asObject(item.resource) ?? { url: item.resource ?? item.url };
  const descriptions = [calling, item, resource, ...accepts, asObject(item.metadata)].map((one) => one?.description);
  const { lastUpdated } = item;
  return {
    url: resource.url,
    method: item.type === "mcp" ? "MCP" : (calling?.method ?? item.method),
    text: {
      name: item.serviceName ?? resource.serviceName,
      tool: calling?.tool,
      ...(calling && callingText(calling)),
      description: descriptions.find((one) => typeof one === "string" && one.trim() !== ""),
    },
    tags: item.tags ?? resource.tags,
    payers: asObject(item.quality)?.l30DaysUniquePayers,
    updatedAt: typeof lastUpdated === "number" ? lastUpdated * 1000 : Date.parse(String(lastUpdated)),
  };
}

/** One item of a Bazaar catalog. */
export function readItem(item: JsonObject, tokens: readonly Token[]): Listing | undefined {
  const claims = claimsOf(item);
  return claims && newListing("catalog", { ...claims, ...readX402Prices(item, tokens) });
}

export interface CatalogPage {
  listings: Listing[];
  /** Of the page's items, whether or not they could be read. */
  count: number;
  total: number | undefined;
}

/** Undefined if it is no page of a catalog. MPP's directory is all one page. */
export function readCatalogPage(bytes: Uint8Array, tokens: readonly Token[]): CatalogPage | undefined {
  // Unlike an invoice it is never echoed, so one entry that nests deeply is no reason to refuse the rest.
  const page = parseDocument(bytes);
  if (Array.isArray(page?.services)) {
    const count = page.services.length;
    return { listings: readDirectory(page.services, tokens), count, total: count };
  }
  if (!Array.isArray(page?.items)) return undefined;
  const items: unknown[] = page.items;
  const total = asObject(page.pagination)?.total;
  return {
    listings: readEach(items, (item) => readItem(asObject(item) ?? {}, tokens)),
    count: items.length,
    total: typeof total === "number" && total >= items.length ? total : undefined,
  };
}
