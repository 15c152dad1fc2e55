import { asObject, listIn } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { Token } from "../money/catalog.ts";
import { LISTING_LENGTHS, MAX_LISTED_INPUTS } from "../system/limits.ts";
import { type CallInputs, callingText } from "./describe-inputs.ts";
import { type Input, looseInputsOf, parameterInputs } from "./inputs.ts";
import type { Listing } from "./listing.ts";
import { isShortUrl, newListing } from "./new-listing.ts";
import { inputsByPlace, pastedInputs } from "./read-calling.ts";
import { claimsOf } from "./read-catalog.ts";
import { readLoosePrices } from "./read-loose-prices.ts";

/** A site's `/.well-known/x402`. No standard fixes its shape, so the names here are those that real sites use. */

const LISTS =
  "resources resource_details endpoints payable_endpoints paidHttpResources services routes items products pricing".split(
    " ",
  );
const ADDRESSES = ["url", "resource", "endpoint", "route", "path"];
const BASES = ["baseUrl", "base_url", "serviceBaseUrl", "public_base_url"];
const SCHEMAS = ["inputSchema", "input_schema", "requestSchema", "body_schema"];

/** A path or a URL, perhaps after its method. Any other text is a name, and must not be taken for a path. */
function readRoute(value: unknown): { method?: string; address: string } | undefined {
  const text = asObject(value)?.url ?? value;
  const [, method, address] = (isShortUrl(text) && /^(?:([a-z]+) +)?((?:\/|https?:)\S*)$/i.exec(text.trim())) || [];
  return address === undefined ? undefined : { method, address };
}

function routesOf(entry: JsonObject): NonNullable<ReturnType<typeof readRoute>>[] {
  return ADDRESSES.flatMap((name) => readRoute(entry[name]) ?? []);
}

/** A list's entries are routes or objects. A map has routes for keys, and objects or descriptions for values. */
function membersOf(list: unknown): JsonObject[] {
  if (Array.isArray(list))
    return list.map((one) => (asObject(one) ? { ...one, ...asObject(one.checkout) } : { route: one }));
  return Object.entries(asObject(list) ?? {}).map(([route, one]) => ({
    route,
    ...(asObject(one) ?? { description: one }),
  }));
}

function isPaidRoute(entry: JsonObject): boolean {
  const isFree = entry.free === true || (typeof entry.description === "string" && entry.description.endsWith("(free)"));
  return !isFree && routesOf(entry).length > 0;
}

/** Some keep every route's x402 extension in one map. Each is read once, however often its route is listed. */
function withExtensions(entries: JsonObject[], { extensions }: JsonObject): JsonObject[] {
  const unread = new Map<unknown, unknown>(Object.entries(asObject(asObject(extensions)?.bazaar) ?? {}));
  return entries.map((entry) => {
    const bazaar = unread.get(entry.route);
    return unread.delete(entry.route) ? { extensions: { bazaar }, ...entry } : entry;
  });
}

/** A document with no list may be the invoice, or the one entry, of a site that sells one thing. */
export function entriesIn(document: JsonObject): JsonObject[] {
  const entries = LISTS.flatMap((name) => membersOf(document[name])).filter(isPaidRoute);
  if (entries.length > 0) return withExtensions(entries, document);
  const { x402Version, accepts, price } = document;
  // Its `url` is the home page.
  const whole = { ...document, url: undefined };
  if ((accepts ?? price) !== undefined && isPaidRoute(whole)) return [whole];
  const byResource = [...Map.groupBy(listIn(accepts), (offer) => asObject(offer)?.resource)];
  const shared = byResource.length === 1 ? whole : { x402Version };
  return byResource.map(([resource, offers]) => ({ ...shared, resource, accepts: offers })).filter(isPaidRoute);
}

/** Inputs that do not say where they go are in the path if it names them, and else where the method has them. */
function readCall(entry: JsonObject, method: string | undefined, address: string): CallInputs {
  const place = method === undefined ? "inputs" : /^(GET|HEAD|DELETE)$/i.test(method) ? "query" : "json body";
  const schema = asObject(SCHEMAS.map((name) => entry[name]).find(Boolean));
  const input = asObject(entry.input) ?? {};
  const given = entry.parameters ?? entry.params;
  const parameters = Array.isArray(given)
    ? given.slice(0, MAX_LISTED_INPUTS).map((one) => asObject(one) ?? { name: one })
    : Object.entries(asObject(given) ?? {})
        .slice(0, MAX_LISTED_INPUTS)
        .map(([name, one]) => ({ ...(asObject(one) ?? { description: one }), name }));
  const byPlace = input.properties ? [] : inputsByPlace(input);
  const inputs = [
    ...(schema?.properties ? pastedInputs(place, schema) : looseInputsOf(place, schema)),
    ...(byPlace.length > 0 ? byPlace : looseInputsOf(place, input)),
    ...parameterInputs(parameters, place),
  ];
  const inPath = ({ name }: Input): boolean => address.includes(`{${name}}`) || address.split("/").includes(`:${name}`);
  return {
    inputs: inputs.map((one) => (inPath(one) ? { ...one, place: "path" } : one)),
    body: asObject(entry.request)?.body,
  };
}

interface Site {
  document: JsonObject;
  /** Where the document came from. */
  url: string;
  /** It has no other entry, so what it says of itself is about this one. */
  isAlone: boolean;
}

export function readEntry(entry: JsonObject, site: Site, tokens: readonly Token[]): Listing | undefined {
  const { document, url, isAlone } = site;
  const routes = routesOf(entry);
  const [route] = routes;
  const claims = claimsOf(entry);
  if (!route || !claims) return undefined;
  const stated = routes.find(({ method }) => method)?.method ?? claims.method;
  const method = typeof stated === "string" ? stated.slice(0, LISTING_LENGTHS.name) : undefined;
  const base = BASES.map((name) => document[name]).find(isShortUrl);
  const isUnderBase = base !== undefined && /^https?:/.test(base) && route.address.startsWith("/");
  const { text } = claims;
  return newListing("origin", {
    ...claims,
    url: isUnderBase ? base.replace(/\/$/, "") + route.address : route.address,
    base: url,
    method,
    text: {
      ...callingText(readCall(entry, method, route.address)),
      ...text,
      name: text.name ?? entry.name ?? document.name,
      description: text.description ?? entry.summary ?? (isAlone ? document.description : undefined),
    },
    ...readLoosePrices(entry, document, tokens),
  });
}
