import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { MAX_LISTED_INPUTS, MAX_ORIGIN_LISTINGS, MAX_REFERENCE_HOPS } from "../system/limits.ts";
import { bodyPlace, describeInputs, exampleBody, type Input, inputsOf, type Resolve } from "./describe-inputs.ts";
import type { Listing } from "./listing.ts";
import { type Claimed, HTTP_METHODS, listIn, newListing, readEach } from "./new-listing.ts";
import { parseDocument, readItem } from "./read-catalog.ts";
import { readPaymentInfo } from "./read-prices.ts";

/** What a site publishes about itself, with the URL that it came from. */
export interface SiteDocument {
  url: string;
  bytes: Uint8Array;
}

/** Only references within the document are followed. Any other would be a request that the document chose. */
function resolverOf(document: JsonObject): Resolve {
  return (value) => {
    let node = asObject(value);
    for (let hops = 0; typeof node?.$ref === "string"; hops++) {
      if (hops === MAX_REFERENCE_HOPS || !node.$ref.startsWith("#/")) return undefined;
      const steps = node.$ref.split("/", MAX_REFERENCE_HOPS).slice(1);
      node = steps.reduce<JsonObject | undefined>(
        (holder, step) => asObject(holder?.[step.replaceAll("~1", "/").replaceAll("~0", "~")]),
        document,
      );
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

/** The URL that an operation's path is added to. */
function serverOf(holders: JsonObject[], documentUrl: string): string {
  const { url = "/", variables } = holders.map(({ servers }) => asObject(listIn(servers)[0])).find(Boolean) ?? {};
  const filled = String(url).replace(/\{(\w+)\}/g, (_, name: string) =>
    String(asObject(asObject(variables)?.[name])?.default),
  );
  return new URL(filled, documentUrl).href.replace(/\/$/, "");
}

function readOpenApi(document: JsonObject, url: string, tokens: readonly Token[]): Listing[] {
  const resolve = resolverOf(document);
  const paid = Object.entries(asObject(document.paths) ?? {}).flatMap(([path, given]) => {
    const item = resolve(given) ?? {};
    return HTTP_METHODS.flatMap((method) => {
      const operation = asObject(item[method.toLowerCase()]);
      const isPaid = operation?.["x-payment-info"] ?? asObject(operation?.responses)?.["402"];
      return operation && isPaid && path.startsWith("/") ? [{ path, item, method, operation }] : [];
    });
  });
  return readEach(paid.slice(0, MAX_ORIGIN_LISTINGS), ({ path, item, method, operation }) => {
    const info = asObject(operation["x-payment-info"]) ?? {};
    const said = [operation.summary, operation.description ?? info.description].filter(
      (one) => typeof one === "string",
    );
    return newListing("origin", {
      url: serverOf([operation, item, document], url) + path,
      method,
      text: {
        name: asObject(document.info)?.title,
        description: [...new Set(said)].join(": "),
        ...readInputs(item, operation, resolve),
      },
      tags: [operation.operationId, ...listIn(operation.tags)],
      ...readPaymentInfo(info, tokens),
    });
  });
}

/** Its entries are URLs, perhaps after a method, or items as a catalog has them. */
function readWellKnown({ resources }: JsonObject, url: string, tokens: readonly Token[]): Listing[] {
  return readEach(listIn(resources).slice(0, MAX_ORIGIN_LISTINGS), (entry) => {
    if (typeof entry !== "string") return readItem(asObject(entry) ?? {}, tokens, url);
    const [, method, resource] = /^(?:([A-Z]+) )?((?:\/|https?:)\S*)$/.exec(entry.trim()) ?? [];
    return readItem({ resource, method }, tokens, url);
  });
}

/** The paid operations of an OpenAPI document, or the entries of a `/.well-known/x402`. */
export function readSiteDocument({ url, bytes }: SiteDocument, tokens: readonly Token[]): Listing[] {
  const document = parseDocument(bytes) ?? {};
  return [...readOpenApi(document, url, tokens), ...readWellKnown(document, url, tokens)];
}
