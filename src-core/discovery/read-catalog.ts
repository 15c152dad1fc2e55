import { asObject } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { bodyPlace, describeInputs, exampleBody, exampleQuery, type Input, inputsOf } from "./describe-inputs.ts";
import type { Listing } from "./listing.ts";
import { type Claimed, listIn, newListing, readEach } from "./new-listing.ts";
import { readX402Prices } from "./read-prices.ts";

/** Unlike an invoice it is never echoed, so one entry that nests deeply is no reason to refuse the rest. */
export function parseDocument(bytes: Uint8Array): JsonObject | undefined {
  try {
    return asObject(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

type Calling = Pick<Claimed, "method" | "text">;

/** x402 v2: `info` has examples, and `schema` describes them. */
function readBazaar(input: JsonObject, schema: unknown): Calling {
  if (input.type === "mcp") {
    const inputs = describeInputs(inputsOf("arguments", input.inputSchema));
    const text = {
      tool: input.toolName,
      description: input.description,
      inputs,
      exampleBody: exampleBody(input.example),
    };
    return { method: "MCP", text };
  }
  const fields = asObject(asObject(asObject(asObject(schema)?.properties)?.input)?.properties) ?? {};
  const inputsAt = (place: string, field: string): Input[] => {
    const described = inputsOf(place, fields[field]);
    const shown = Object.keys(asObject(input[field]) ?? {});
    return described.length > 0 ? described : shown.map((name) => ({ place, name, required: false, schema: {} }));
  };
  const inputs = describeInputs([
    ...inputsAt("path", "pathParams"),
    ...inputsAt("query", "queryParams"),
    ...inputsAt(bodyPlace(input.bodyType), "body"),
    ...inputsAt("headers", "headers"),
  ]);
  return {
    method: input.method ?? (input.bodyType === undefined ? undefined : "POST"),
    text: { inputs, exampleQuery: exampleQuery(input.queryParams), exampleBody: exampleBody(input.body) },
  };
}

/** x402 v1 has the fields in an offer's `outputSchema`, under several spellings. */
function readOutputSchema(input: JsonObject): Calling {
  const inputsAt = (place: string, ...names: string[]): Input[] => {
    const fields = names.map((name) => asObject(input[name])).find(Boolean);
    return inputsOf(place, fields?.type === "object" ? fields : { properties: fields });
  };
  const inputs = describeInputs([
    ...inputsAt("query", "queryParams", "query_params", "query", "params"),
    ...inputsAt(bodyPlace(input.bodyType ?? input.body_type), "bodyFields", "body_fields", "bodyParams", "body"),
    ...inputsAt("headers", "headerFields", "header_fields", "headers"),
  ]);
  return { method: input.method, text: { inputs } };
}

/** One item of a Bazaar catalog. A site's `/.well-known/x402` may hold them too, with URLs relative to `base`. */
export function readItem(item: JsonObject, tokens: readonly Token[], base?: string): Listing | undefined {
  const accepts = [item.accepts].flat().map((offer) => asObject(offer) ?? {});
  const bazaar = asObject(asObject(item.extensions)?.bazaar);
  const v2 = asObject(asObject(bazaar?.info)?.input);
  const v1 = accepts.map(({ outputSchema }) => asObject(asObject(outputSchema)?.input)).find(Boolean);
  if (v1?.discoverable === false) return undefined;
  const { method, text } = v2 ? readBazaar(v2, bazaar?.schema) : readOutputSchema(v1 ?? {});
  const resource = asObject(item.resource) ?? { url: item.resource ?? item.url ?? item.path };
  const descriptions = [text, item, resource, ...accepts, asObject(item.metadata)].map((one) => one?.description);
  const { lastUpdated } = item;
  return newListing(base === undefined ? "catalog" : "origin", {
    url: resource.url,
    base,
    method: item.type === "mcp" ? "MCP" : (method ?? item.method),
    text: {
      name: item.serviceName ?? resource.serviceName,
      ...text,
      description: descriptions.find((one) => typeof one === "string" && one.trim() !== ""),
    },
    tags: item.tags ?? resource.tags,
    payers: asObject(item.quality)?.l30DaysUniquePayers,
    updatedAt: typeof lastUpdated === "number" ? lastUpdated * 1000 : Date.parse(String(lastUpdated)),
    ...readX402Prices(item, tokens),
  });
}

export interface CatalogPage {
  listings: Listing[];
  /** Of the page's items, whether or not they could be read. */
  count: number;
  total: number | undefined;
}

/** Undefined if it is no page of a catalog. */
export function readCatalogPage(bytes: Uint8Array, tokens: readonly Token[]): CatalogPage | undefined {
  const page = parseDocument(bytes);
  if (!Array.isArray(page?.items)) return undefined;
  const items = listIn(page.items);
  const total = asObject(page.pagination)?.total;
  return {
    listings: readEach(items, (item) => readItem(asObject(item) ?? {}, tokens)),
    count: items.length,
    total: typeof total === "number" && total >= items.length ? total : undefined,
  };
}
