import { visit } from "jsonc-parser";
import { asObject } from "../../invoice/decode.ts";
import { parseRequest } from "../../ipc/lines.ts";

export interface JsonSchema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  contentEncoding?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
}

/** No comma, which divides thousands for some writers and marks the fraction for others. */
const DECIMAL = /^(\d{1,16}(\.\d{1,16})?|\.\d{1,16})$/;

/** Undefined if it is no JSON, or if it names a key twice and so has two readings. */
function fromJson(text: string): unknown {
  const value = parseRequest(text);
  const keys = Object.keys(asObject(value) ?? {}).length;
  if (keys === 0) return value;
  let written = 0;
  try {
    visit(text, { onObjectProperty: () => void written++ });
  } catch {
    // It is nested too deeply to look through.
    return undefined;
  }
  return written === keys ? value : undefined;
}

function fromText(text: string, { type, enum: values, contentEncoding }: JsonSchema, name: string): unknown {
  if (contentEncoding === "base64") return text.replace(/[\r\n]/g, "");
  if (type === "object" || type === "array") return fromJson(text) ?? text;
  if (type === "number" || type === "integer") {
    const digits = name.toLowerCase().endsWith("usd") ? text.trim().replace(/^\$/, "") : text.trim();
    return DECIMAL.test(digits) ? Number(digits) : text;
  }
  const words = type === "boolean" ? [true, false] : values;
  return words?.find((word) => String(word).toLowerCase() === text.trim().toLowerCase()) ?? text;
}

/**
 * Models fill unused arguments with `null` or `""`, and quote numbers, booleans and objects. This gives the value that
 * was meant wherever there is only one. Anything else is left as it came, for the schema to refuse by name.
 */
export function readLoosely(given: unknown, schema: JsonSchema, name = ""): unknown {
  const value = typeof given === "string" ? fromText(given, schema, name) : given;
  const { type, properties = {}, required = [], additionalProperties, items } = schema;
  if (items && Array.isArray(value)) return value.map((item) => readLoosely(item, items, name));
  if (type === "string" && name.endsWith("Id") && Number.isSafeInteger(value)) return String(value);
  const object = type === "object" && asObject(value);
  if (!object) return value;
  const entries = Object.entries(object).flatMap(([key, one]) => {
    // In a map such as `headers` an empty text is a value.
    if (additionalProperties) return one === null ? [] : [[key, one]];
    const known = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (known && !required.includes(key) && (one === null || one === "")) return [];
    return [[key, known ? readLoosely(one, known, key) : one]];
  });
  return Object.fromEntries(entries);
}
