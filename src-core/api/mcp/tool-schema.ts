import type { StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import * as z from "zod";
import { type JsonSchema, readLoosely } from "./read-loosely.ts";

/**
 * One keyword that a model's API does not know makes it refuse every tool. Gemini's knows the fewest, and a model
 * pays for each one in every turn, so these are all that is published, with no `$schema`.
 * What is left out is still checked when a call comes.
 */
function portable(schema: JsonSchema): JsonSchema {
  const { type, description, enum: values, required, properties, items, anyOf } = schema;
  const choices = Array.isArray(type) ? type.map((one) => ({ type: one })) : anyOf?.map(portable);
  const published = {
    ...(choices ? { anyOf: choices } : { type }),
    description,
    enum: values,
    properties: properties && Object.fromEntries(Object.entries(properties).map(([key, one]) => [key, portable(one)])),
    required,
    items: items && portable(items),
  };
  return Object.fromEntries(Object.entries(published).filter(([, value]) => value !== undefined));
}

type ToolSchema<Schema extends z.ZodType> = StandardSchemaWithJSON<unknown, z.output<Schema>>;

function toolSchema<Schema extends z.ZodType>(schema: Schema, io: "input" | "output"): ToolSchema<Schema> {
  let full: JsonSchema | undefined;
  const inFull = (): JsonSchema => (full ??= z.toJSONSchema(schema, { io }) as JsonSchema);
  const publish = (): Record<string, unknown> => ({ ...portable(inFull()) });
  return {
    "~standard": {
      version: 1,
      vendor: "purser",
      validate: (value) => schema["~standard"].validate(io === "input" ? readLoosely(value, inFull()) : value),
      jsonSchema: { input: publish, output: publish },
    },
  };
}

/** Every tool is made here, so that each publishes portable schemas and reads its arguments as models send them. */
export function defineTool<Input extends z.ZodType, Rest extends { outputSchema: z.ZodType }>({
  inputSchema,
  outputSchema,
  ...rest
}: Rest & { inputSchema: Input }): Omit<Rest, "inputSchema" | "outputSchema"> & {
  inputSchema: ToolSchema<Input>;
  outputSchema: ToolSchema<z.ZodType>;
} {
  return {
    ...(rest as Omit<Rest, "inputSchema" | "outputSchema">),
    inputSchema: toolSchema(inputSchema, "input"),
    outputSchema: toolSchema(outputSchema, "output"),
  };
}
