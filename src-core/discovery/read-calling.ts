import { asObject } from "../invoice/decode.ts";
import type { JsonObject, Wire } from "../invoice/offer.ts";
import type { CallingText } from "../ipc/services.ts";
import { MAX_LISTED_INPUTS, MAX_SCHEMA_REFERENCED_CHARACTERS, QUOTE_LENGTHS } from "../system/limits.ts";
import { type CallInputs, callingText } from "./describe-inputs.ts";
import { bodyPlace, type Input, inputsOf, looseInputsOf } from "./inputs.ts";
import { resolverOf } from "./references.ts";

/** How an x402 invoice, or a listing that was made from one, says that its service is called. */
export interface Calling extends CallInputs {
  method?: unknown;
  tool?: unknown;
  description?: unknown;
  /** The merchant asks not to be listed. */
  isHidden?: boolean;
}

/** A schema that was pasted into a larger one still refers to its own definitions, and sometimes to those of the larger. */
export function pastedInputs(place: string, schema: unknown, larger?: unknown): Input[] {
  const document = { ...asObject(larger), ...asObject(schema) };
  return inputsOf(place, schema, resolverOf(document, MAX_SCHEMA_REFERENCED_CHARACTERS));
}

/** x402 v2: `info` has examples, and `schema` describes them. */
function readBazaar(input: JsonObject, schema: unknown): Calling {
  if (input.type === "mcp") {
    const inputs = pastedInputs("arguments", input.inputSchema);
    return { method: "MCP", tool: input.toolName, description: input.description, inputs, body: input.example };
  }
  const fields = asObject(asObject(asObject(asObject(schema)?.properties)?.input)?.properties) ?? {};
  const inputsAt = (place: string, field: string): Input[] => {
    const described = pastedInputs(place, fields[field], schema);
    if (described.length > 0) return described;
    const shown = Object.keys(asObject(input[field]) ?? {}).slice(0, MAX_LISTED_INPUTS);
    return shown.map((name) => ({ place, name, required: false, schema: {}, fields: [] }));
  };
  return {
    method: input.method ?? (input.bodyType === undefined ? undefined : "POST"),
    inputs: [
      ...inputsAt("path", "pathParams"),
      ...inputsAt("query", "queryParams"),
      ...inputsAt(bodyPlace(input.bodyType), "body"),
      ...inputsAt("headers", "headers"),
    ],
    query: input.queryParams,
    body: input.body,
  };
}

/** Fields by where they go, under several spellings. x402 v1 has this in an offer's `outputSchema`. */
export function inputsByPlace(input: JsonObject): Input[] {
  const inputsAt = (place: string, ...names: string[]): Input[] =>
    looseInputsOf(place, names.map((name) => asObject(input[name])).find(Boolean));
  return [
    ...inputsAt("query", "queryParams", "query_params", "query", "params"),
    ...inputsAt(bodyPlace(input.bodyType ?? input.body_type), "bodyFields", "body_fields", "bodyParams", "body"),
    ...inputsAt("headers", "headerFields", "header_fields", "headers"),
  ];
}

export function readCalling(extensions: unknown, offers: JsonObject[]): Calling | undefined {
  const bazaar = asObject(asObject(extensions)?.bazaar);
  const v2 = asObject(asObject(bazaar?.info)?.input);
  const v1 = offers.map(({ outputSchema }) => asObject(asObject(outputSchema)?.input)).find(Boolean);
  const calling = v2 ? readBazaar(v2, bazaar?.schema) : v1 && { method: v1.method, inputs: inputsByPlace(v1) };
  return calling && { ...calling, isHidden: v1?.discoverable === false };
}

/** What a quote shows. An invoice may say it beside any of its offers, and not only beside the one that would be paid. */
export function quotedCalling(wires: Wire[]): CallingText {
  const [extensions] = wires.flatMap((wire) => (wire.format === "x402v2" && wire.extensions) || []);
  const offers = wires.flatMap<JsonObject>((wire) => (wire.format === "mpp" ? [] : wire.accepted));
  const calling = readCalling(extensions, offers);
  return calling ? callingText(calling, QUOTE_LENGTHS) : {};
}
