import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import {
  LISTING_LENGTHS,
  MAX_LISTED_INPUTS,
  MAX_ORIGIN_LISTINGS,
  MAX_REFERENCE_HOPS,
  MAX_REFERENCED_CHARACTERS,
} from "../system/limits.ts";
import { bodyPlace, describeInputs, exampleBody, type Input, inputsOf, type Resolve } from "./describe-inputs.ts";
import type { Listing } from "./listing.ts";
import { type Claimed, HTTP_METHODS, isShortUrl, listIn, newListing, readEach, shortText } from "./new-listing.ts";
import { parseDocument, readItem } from "./read-catalog.ts";
import { readPaymentInfo } from "./read-prices.ts";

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

function sizeOf(node: JsonObject): number {
  try {
    return JSON.stringify(node).length;
  } catch {
    // It nests too deeply.
    return Infinity;
  }
}

/** Only references within the document are followed. Any other would be a request that the document chose. */
function resolverOf(document: JsonObject): Resolve {
  const sizes = new Map<JsonObject, number>();
  let left = MAX_REFERENCED_CHARACTERS;
  return (value) => {
    let node = asObject(value);
    for (let hops = 0; typeof node?.$ref === "string"; hops++) {
      if (hops === MAX_REFERENCE_HOPS || !node.$ref.startsWith("#/")) return undefined;
      const steps = node.$ref.split("/", MAX_REFERENCE_HOPS).slice(1);
      node = steps.reduce<JsonObject | undefined>(
        (holder, step) => asObject(holder?.[step.replaceAll("~1", "/").replaceAll("~0", "~")]),
        document,
      );
      if (!node) return undefined;
      const size = sizes.get(node) ?? sizeOf(node);
      sizes.set(node, size);
      if (size > left) return undefined;
      left -= size;
    }
    return node;
  };
}

function readInputs(item: JsonObject, operation: JsonObject, resolve: Resolve): Claimed["text"] {
  const parameters = [operation, item]
    .flatMap((holder) => listIn(holder.parameters).slice(0, MAX_LISTED_INPUTS))
    .flatMap((given): Input[] => {
      const { in: place, name, required, description, schema } = resolve(given) ?? {};
      if (typeof name !== "string" || (place !== "path" && place !== "query" && place !== "header")) return [];
      const { type, enum: choices } = resolve(schema) ?? {};
      return [{ place, name, required: required === true, schema: { type, enum: choices, description } }];
    });
  const content = asObject(resolve(operation.requestBody)?.content) ?? {};
  const [type] = "application/json" in content ? ["application/json"] : Object.keys(content);
  const body = asObject(content[type ?? ""]);
  return {
    inputs: describeInputs([...parameters, ...inputsOf(bodyPlace(type), body?.schema, resolve)]),
    exampleBody: exampleBody(body?.example ?? resolve(body?.schema)?.example),
  };
}

/** The URL that an operation's path is added to. Undefined if it is too long for a listing. */
function serverOf(holders: JsonObject[], documentUrl: string): string | undefined {
  const { url = "/", variables } = holders.map(({ servers }) => asObject(listIn(servers)[0])).find(Boolean) ?? {};
  if (!isShortUrl(url)) return undefined;
  const filled = url.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = asObject(asObject(variables)?.[name])?.default;
    return typeof value === "object" ? "" : String(value).slice(0, LISTING_LENGTHS.url + 1);
  });
  return isShortUrl(filled) ? new URL(filled, documentUrl).href.replace(/\/$/, "") : undefined;
}

function readOpenApi(document: JsonObject, url: string, tokens: readonly Token[]): Published {
  const resolve = resolverOf(document);
  const name = shortText(asObject(document.info)?.title, LISTING_LENGTHS.name);
  const paid = Object.entries(asObject(document.paths) ?? {}).flatMap(([path, given]) => {
    const item = resolve(given) ?? {};
    return HTTP_METHODS.flatMap((method) => {
      const operation = asObject(item[method.toLowerCase()]);
      const isPaid = operation?.["x-payment-info"] ?? asObject(operation?.responses)?.["402"];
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
      ...readPaymentInfo(info, tokens),
    });
  });
}

/** Its entries are URLs, perhaps after a method, or items as a catalog has them. */
function readWellKnown({ resources }: JsonObject, url: string, tokens: readonly Token[]): Published {
  return readFirst(listIn(resources), (entry) => {
    if (typeof entry !== "string") return readItem(asObject(entry) ?? {}, tokens, url);
    const [, method, resource] = /^(?:([A-Z]+) )?((?:\/|https?:)\S*)$/.exec(entry.trim()) ?? [];
    return readItem({ resource, method }, tokens, url);
  });
}

/** The paid operations of a site's OpenAPI document, and the entries of its `/.well-known/x402`. */
export function readSite(documents: SiteDocument[], tokens: readonly Token[]): Published {
  const parts = documents.flatMap(({ url, bytes }) => {
    const document = parseDocument(bytes) ?? {};
    return [readOpenApi(document, url, tokens), readWellKnown(document, url, tokens)];
  });
  const all = parts.flatMap(({ listings }) => listings);
  return {
    listings: all.slice(0, MAX_ORIGIN_LISTINGS),
    isCut: all.length > MAX_ORIGIN_LISTINGS || parts.some(({ isCut }) => isCut),
  };
}
