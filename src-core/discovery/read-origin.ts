import { asObject, listIn, parseDocument } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { isPrivateName } from "../net/address.ts";
import { siteOf } from "../policy/hosts.ts";
import {
  LISTING_LENGTHS,
  MAX_LISTED_INPUTS,
  MAX_ORIGIN_LISTINGS,
  MAX_REFERENCED_CHARACTERS,
} from "../system/limits.ts";
import { callingText } from "./describe-inputs.ts";
import { bodyPlace, inputsOf, parameterInputs } from "./inputs.ts";
import type { Listing } from "./listing.ts";
import { type Claimed, HTTP_METHODS, isShortUrl, newListing, readEach } from "./new-listing.ts";
import { readLoosePrices } from "./read-loose-prices.ts";
import { readPaymentInfo } from "./read-prices.ts";
import { entriesIn, readEntry } from "./read-site-list.ts";
import { type Resolve, resolverOf } from "./references.ts";
import { shortText } from "./short-text.ts";

/** What a site publishes about itself, with the URL that it came from. */
export interface SiteDocument {
  url: string;
  bytes: Uint8Array;
}

export interface Published {
  listings: Listing[];
  /** There were more entries than are read. */
  isCut: boolean;
}

function readFirst<T>(entries: T[], read: (entry: T) => Listing | undefined): Published {
  return {
    listings: readEach(entries.slice(0, MAX_ORIGIN_LISTINGS), read),
    isCut: entries.length > MAX_ORIGIN_LISTINGS,
  };
}

/** OpenAPI has one `example`, or several by name, and JSON Schema has a list. */
function exampleIn(holder: JsonObject | undefined, resolve: Resolve): unknown {
  const [named] = Object.values(asObject(holder?.examples) ?? {});
  const schema = resolve(holder?.schema);
  return holder?.example ?? resolve(named)?.value ?? schema?.example ?? listIn(schema?.examples)[0];
}

function readInputs(item: JsonObject, operation: JsonObject, resolve: Resolve): Claimed["text"] {
  const parameters = [operation, item]
    .flatMap((holder) => listIn(holder.parameters).slice(0, MAX_LISTED_INPUTS))
    .map((given) => resolve(given) ?? {});
  const content = asObject(resolve(operation.requestBody)?.content) ?? {};
  const [type] = "application/json" in content ? ["application/json"] : Object.keys(content);
  const body = asObject(content[type ?? ""]);
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  return callingText({
    inputs: [...parameterInputs(parameters, undefined, resolve), ...inputsOf(bodyPlace(type), body?.schema, resolve)],
    query: Object.fromEntries(inQuery.map((parameter) => [parameter.name, exampleIn(parameter, resolve)])),
    body: exampleIn(body, resolve),
  });
}

/** The URL that an operation's path is added to. Undefined if it is too long for a listing. */
function serverOf(holders: JsonObject[], documentUrl: string): string | undefined {
  const { url = "/", variables } = holders.map(({ servers }) => asObject(listIn(servers)[0])).find(Boolean) ?? {};
  if (!isShortUrl(url)) return undefined;
  const filled = url.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = asObject(asObject(variables)?.[name])?.default;
    return typeof value === "object" ? "" : String(value).slice(0, LISTING_LENGTHS.url + 1);
  });
  if (!isShortUrl(filled)) return undefined;
  const [server, site] = [new URL(filled, documentUrl), new URL(documentUrl)];
  // Documents are often published with their author's own machine still named as the server.
  const isLeftOver = isPrivateName(siteOf(server).host) && !isPrivateName(siteOf(site).host);
  return (isLeftOver ? site.origin + server.pathname : server.href).replace(/\/$/, "");
}

function readOpenApi(document: JsonObject, url: string, tokens: readonly Token[]): Published {
  const resolve = resolverOf(document, MAX_REFERENCED_CHARACTERS);
  const name = shortText(asObject(document.info)?.title, LISTING_LENGTHS.name);
  const paid = Object.entries(asObject(document.paths) ?? {}).flatMap(([path, given]) => {
    const item = resolve(given) ?? {};
    return HTTP_METHODS.flatMap((method) => {
      const operation = asObject(item[method.toLowerCase()]);
      const isPaid = operation?.["x-payment-info"] ?? operation?.["x-x402"] ?? asObject(operation?.responses)?.["402"];
      return operation && isPaid && path.startsWith("/") ? [{ path, item, method, operation }] : [];
    });
  });
  return readFirst(paid, ({ path, item, method, operation }) => {
    const info = asObject(operation["x-payment-info"]) ?? {};
    const said = [operation.summary, operation.description ?? info.description].filter(
      (one) => typeof one === "string",
    );
    const server = serverOf([operation, item, document], url);
    return newListing("origin", {
      url: server && server + path,
      method,
      text: {
        name,
        description: [...new Set(said)].join(": "),
        ...readInputs(item, operation, resolve),
      },
      tags: [operation.operationId, ...listIn(operation.tags)],
      ...(operation["x-payment-info"]
        ? readPaymentInfo(info, tokens)
        : readLoosePrices(asObject(operation["x-x402"]) ?? {}, {}, tokens)),
    });
  });
}

function readList(document: JsonObject, url: string, tokens: readonly Token[]): Published {
  const entries = entriesIn(document);
  return readFirst(entries, (entry) => readEntry(entry, { document, url, isAlone: entries.length === 1 }, tokens));
}

/** The paid operations of a site's OpenAPI document, and the entries of its x402 list. */
export function readSite(documents: SiteDocument[], tokens: readonly Token[]): Published {
  const parts = documents.flatMap(({ url, bytes }) => {
    const document = parseDocument(bytes) ?? {};
    return [readOpenApi(document, url, tokens), readList(document, url, tokens)];
  });
  const all = parts.flatMap(({ listings }) => listings);
  return {
    listings: all.slice(0, MAX_ORIGIN_LISTINGS),
    isCut: all.length > MAX_ORIGIN_LISTINGS || parts.some(({ isCut }) => isCut),
  };
}
