import { asObject, listIn } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { MAX_LISTED_INPUTS, NESTED_INPUTS } from "../system/limits.ts";
import type { Resolve } from "./references.ts";

/** A call's inputs, out of JSON Schema and the looser forms that merchants write. */

export interface Field {
  name: string;
  required: boolean;
  schema: JsonObject;
  /** The schema of an array's members. */
  items?: JsonObject;
  /** Those of an object, or of an array's members. */
  fields: Field[];
}

export interface Input extends Field {
  /** "query", "json body" and the like. */
  place: string;
}

export function bodyPlace(type: unknown): string {
  const name = typeof type === "string" ? type : "json";
  if (/json/i.test(name)) return "json body";
  if (/urlencoded/i.test(name)) return "url-encoded body";
  return /form|multipart/i.test(name) ? "form-data body" : "raw body";
}

/** A schema and those that it is made of. Of alternatives the first is taken, since one valid call is enough. */
function partsOf(given: unknown, resolve: Resolve): JsonObject[] {
  const schema = resolve(given) ?? (typeof given === "string" ? { description: given } : {});
  const first = listIn(schema.anyOf ?? schema.oneOf)
    .slice(0, MAX_LISTED_INPUTS)
    .find((one) => asObject(one)?.type !== "null");
  return [
    schema,
    ...[first, ...listIn(schema.allOf).slice(0, MAX_LISTED_INPUTS)].flatMap<JsonObject>((one) => resolve(one) ?? []),
  ];
}

/** The fields of an object's JSON Schema. They are read level by level, so that a limit costs only the deepest. */
export function inputsOf(place: string, given: unknown, resolve: Resolve = asObject): Input[] {
  const top: Field[] = [];
  const queue = [{ into: top, parts: partsOf(given, resolve), above: [] as JsonObject[] }];
  let left: number = NESTED_INPUTS.fields;
  for (const { into, parts, above } of queue) {
    const required = new Set(parts.flatMap((part) => listIn(part.required)));
    const named = parts
      .filter((part) => !above.includes(part))
      .flatMap((part) => Object.entries(asObject(part.properties) ?? {}))
      .sort(([a], [b]) => Number(required.has(b)) - Number(required.has(a)));
    for (const [name, field] of named.slice(0, Math.min(left, MAX_LISTED_INPUTS))) {
      left--;
      const own = partsOf(field, resolve);
      const schema = summaryOf(own);
      const members = schema.items === undefined ? undefined : partsOf(schema.items, resolve);
      const fields: Field[] = [];
      const items = members && summaryOf(members);
      into.push({ name, schema, items, fields, required: schema.required === true || required.has(name) });
      if (above.length + 1 < NESTED_INPUTS.levels)
        queue.push({ into: fields, parts: members ?? own, above: [...above, parts.at(-1) ?? {}] });
    }
  }
  return top.map((field) => ({ place, ...field }));
}

const KEYWORDS = [
  ...["type", "enum", "const", "format", "pattern", "minimum", "maximum", "minLength", "maxLength"],
  ...["default", "example", "examples", "description", "items", "required"],
];

function summaryOf(parts: JsonObject[]): JsonObject {
  return Object.fromEntries(KEYWORDS.map((key) => [key, parts.find((part) => part[key] !== undefined)?.[key]]));
}

/** For a schema, or for its fields given bare, by name. */
export function looseInputsOf(place: string, given: unknown): Input[] {
  const fields = asObject(given);
  const isSchema = fields?.type === "object" || asObject(fields?.properties);
  return inputsOf(place, isSchema ? fields : { properties: fields });
}

/** Purser writes these, so an agent must not be told to. */
const PAYMENT_HEADER = /^(x-payment|payment-signature)$/i;

/** OpenAPI's list of parameters. One that does not say where it goes is left out, unless there is a `usualPlace`. */
export function parameterInputs(parameters: JsonObject[], usualPlace?: string, resolve: Resolve = asObject): Input[] {
  return parameters.slice(0, 2 * MAX_LISTED_INPUTS).flatMap((parameter) => {
    const { name, required, description } = parameter;
    const place = ["path", "query", "header"].find((known) => known === parameter.in) ?? usualPlace;
    if (typeof name !== "string" || !place || PAYMENT_HEADER.test(name)) return [];
    const field = { description, required: required === true, allOf: [parameter.schema ?? parameter] };
    return inputsOf(place, { properties: { [name]: field } }, resolve);
  });
}
