import type { CallingText } from "../ipc/services.ts";
import type { Field } from "./output.ts";

/** How to call a service, as rows of a label and the merchant's words. */
export function callingRows({ inputs, exampleQuery, exampleBody }: CallingText = {}): Field[] {
  const example = [exampleQuery && `?${exampleQuery}`, exampleBody].filter(Boolean).join("  ");
  return Object.entries({ "Its inputs": inputs, "Its example": example });
}
