import { asObject, plainName } from "../invoice/decode.ts";
import type { JsonObject } from "../invoice/offer.ts";
import { LISTING_LENGTHS, MAX_LISTED_INPUTS } from "../system/limits.ts";
import { listIn, shortText } from "./new-listing.ts";

/** How to call a service, in few enough words for a model to read of eight services at once. */

export interface Input {
  /** "query", "json body" and the like. */
  place: string;
  name: string;
  required: boolean;
  schema: JsonObject;
}

/** Follows a `$ref`, in a document that has them. */
export type Resolve = (value: unknown) => JsonObject | undefined;

/** The fields of an object's JSON Schema. */
export function inputsOf(place: string, given: unknown, resolve: Resolve = asObject): Input[] {
  const schema = resolve(given) ?? {};
  const parts = [schema, ...listIn(schema.allOf).slice(0, MAX_LISTED_INPUTS).map(resolve)];
  return parts.flatMap((part) =>
    Object.entries(asObject(part?.properties) ?? {})
      .slice(0, MAX_LISTED_INPUTS)
      .map(([name, field]) => {
        const one = resolve(field) ?? (typeof field === "string" ? { description: field } : {});
        return { place, name, schema: one, required: one.required === true || listIn(part?.required).includes(name) };
      }),
  );
}

export function bodyPlace(type: unknown): string {
  const name = typeof type === "string" ? type : "json";
  if (/json/i.test(name)) return "json body";
  if (/urlencoded/i.test(name)) return "url-encoded body";
  return /form|multipart/i.test(name) ? "form-data body" : "raw body";
}

function describe({ name, required, schema }: Input, explained: boolean): string {
  const choices = listIn(schema.enum).filter((choice) => typeof choice !== "object");
  const type = schema.type === undefined ? undefined : plainName([schema.type].flat()[0]);
  const traits = [shortText(choices.join("|"), LISTING_LENGTHS.input) ?? type, required && "required"].filter(Boolean);
  const about = explained ? shortText(schema.description, LISTING_LENGTHS.input) : undefined;
  return [shortText(name, LISTING_LENGTHS.input), traits.length > 0 && `(${traits.join(", ")})`, about]
    .filter(Boolean)
    .join(" ");
}

/** Where room is short the explanations go, those of optional inputs first, and then the optional inputs that come last. */
export function describeInputs(inputs: readonly Input[]): string {
  const kept = inputs.toSorted((a, b) => Number(b.required) - Number(a.required)).slice(0, MAX_LISTED_INPUTS);
  const write = (some: Input[], explains: (input: Input) => boolean): string =>
    [...Map.groupBy(some, ({ place }) => place)]
      .map(([place, group]) => `${place}: ${group.map((one) => describe(one, explains(one))).join(", ")}`)
      .join("; ");
  for (const explains of [() => true, ({ required }: Input) => required]) {
    const text = write(kept, explains);
    if (text.length <= LISTING_LENGTHS.inputs) return text;
  }
  const [required, optional] = [true, false].map((wanted) => kept.filter((one) => one.required === wanted));
  return [required, optional]
    .map((some = []) => write(some, () => false))
    .filter(Boolean)
    .join("; ");
}

/** An example is given whole or not at all, since one that was cut or cleaned would be sent as it stands. */
function ifIntact(text: string, maxLength: number): string | undefined {
  return text.length <= maxLength && shortText(text, maxLength) === text.replace(/\s+/g, " ").trim() ? text : undefined;
}

export function exampleBody(example: unknown): string | undefined {
  const text = typeof example === "string" ? example : JSON.stringify(example ?? {});
  return text === "{}" ? undefined : ifIntact(text, LISTING_LENGTHS.exampleBody);
}

export function exampleQuery(example: unknown): string | undefined {
  const plain = Object.entries(asObject(example) ?? {}).filter(([, value]) => typeof value !== "object");
  const text = String(new URLSearchParams(plain.map(([name, value]): [string, string] => [name, String(value)])));
  return ifIntact(text, LISTING_LENGTHS.exampleQuery);
}
