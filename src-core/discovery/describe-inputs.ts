import { asObject, listIn, plainName } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import type { CallingText } from "../ipc/services.ts";
import { LISTING_LENGTHS, MAX_LISTED_INPUTS } from "../system/limits.ts";
import type { Field, Input } from "./inputs.ts";
import { shortText } from "./short-text.ts";

/** How to call a service, in few enough words for a model to read of eight services at once. */

type Lengths = Record<keyof CallingText | "input", number>;

/** A call's inputs, and the merchant's examples of its query and body. */
export interface CallInputs {
  inputs: Input[];
  query?: unknown;
  body?: unknown;
}

/** Which fields are shown, and which of those are explained. */
interface Detail {
  shows(field: Field, isTop: boolean): boolean;
  explains(field: Field): boolean;
}

/** From the fullest to the shortest. What a valid call needs goes last. */
const DETAILS: Detail[] = [
  { shows: () => true, explains: () => true },
  { shows: () => true, explains: ({ required }) => required },
  { shows: () => true, explains: () => false },
  { shows: ({ required }, isTop) => required || isTop, explains: () => false },
];

function isPlain(value: unknown): boolean {
  return value !== undefined && typeof value !== "object";
}

/** Its choices, or else its type. A choice is never cut, since it would be sent as it stands. */
function kindOf(schema: JsonObject, maxLength: number): string | undefined {
  const choices = listIn(schema.enum ?? [schema.const]).filter(isPlain);
  const listed = shortText(choices.slice(0, maxLength).join("|"), maxLength)?.replace(/[^|]*…$/, "…");
  const type = [schema.type].flat().find((one) => one !== "null");
  return listed ?? (type === undefined ? undefined : plainName(type));
}

function describe(field: Field, detail: Detail, maxLength: number): string {
  const { name, required, schema, items, fields } = field;
  const explained = detail.explains(field);
  const noted = (label: string, value: unknown): string | undefined => {
    const text = isPlain(value) ? ifIntact(String(value), maxLength) : undefined;
    return text && `${label} ${text}`;
  };
  const traits = [
    items ? `array of ${kindOf(items, maxLength) ?? "values"}` : kindOf(schema, maxLength),
    noted("format", schema.format),
    noted("pattern", schema.pattern),
    required && "required",
    noted("min", schema.minimum),
    noted("max", schema.maximum),
    noted("min length", schema.minLength),
    noted("max length", schema.maxLength),
    explained && (noted("default", schema.default) ?? noted("e.g.", schema.example ?? listIn(schema.examples)[0])),
  ].filter(Boolean);
  const inner = fields.map((one) => (detail.shows(one, false) ? describe(one, detail, maxLength) : "…"));
  return [
    shortText(name, maxLength),
    traits.length > 0 && `(${traits.join(", ")})`,
    explained && shortText(schema.description, maxLength),
    inner.length > 0 && `{${[...new Set(inner)].join(", ")}}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Where room is short the explanations go, then the optional fields within fields, and then the inputs that come last. */
function describeInputs(inputs: readonly Input[], lengths: Lengths): string | undefined {
  const kept = inputs.toSorted((a, b) => Number(b.required) - Number(a.required)).slice(0, MAX_LISTED_INPUTS);
  const write = (some: Input[], detail: Detail): string =>
    [...Map.groupBy(some, ({ place }) => place)]
      .map(([place, group]) => `${place}: ${group.map((one) => describe(one, detail, lengths.input)).join(", ")}`)
      .join("; ");
  for (const detail of DETAILS) {
    const text = write(kept, detail);
    if (text.length <= lengths.inputs) return text;
  }
  const byNeed = [...Map.groupBy(kept, ({ required }) => required).values()];
  return shortText(byNeed.map((some) => write(some, DETAILS.at(-1) as Detail)).join("; "), lengths.inputs);
}

/** An example is given whole or not at all, since one that was cut or cleaned would be sent as it stands. */
function ifIntact(text: string, maxLength: number): string | undefined {
  return text.length <= maxLength && shortText(text, maxLength) === text.replace(/\s+/g, " ").trim() ? text : undefined;
}

function exampleBody(example: unknown): string {
  const text = typeof example === "string" ? example : JSON.stringify(example ?? {});
  return text === "{}" ? "" : text;
}

function exampleQuery(example: unknown): string {
  const plain = Object.entries(asObject(example) ?? {}).filter(([, value]) => isPlain(value));
  return String(new URLSearchParams(plain.map(([name, value]): [string, string] => [name, String(value)])));
}

export function callingText({ inputs, query, body }: CallInputs, lengths: Lengths = LISTING_LENGTHS): CallingText {
  const text = {
    inputs: describeInputs(inputs, lengths),
    exampleQuery: ifIntact(exampleQuery(query), lengths.exampleQuery),
    exampleBody: ifIntact(exampleBody(body), lengths.exampleBody),
  };
  return Object.fromEntries(Object.entries(text).filter(([, words]) => words));
}
