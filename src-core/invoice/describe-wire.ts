import { hash } from "node:crypto";
import { asObject, merchantText } from "./decode.ts";
import type { JsonObject, Wire } from "./offer.ts";

/** The offer as the merchant wrote it, under the names that receipts show. Nothing is decided on it. */
export interface Declared {
  rail: "x402" | "parallel" | "mpp";
  x402Version: 1 | 2 | null;
  networkAsDeclared: string | null;
  resource: string | null;
  mimeType: string | null;
  outputSchemaSha256: string | null;
  /** Null for an offer too large to repeat in every receipt. */
  rawAccepts: JsonObject | null;
}

const MAX_RAW_LENGTH = 2048;

export function describeWire(wire: Wire): Declared {
  const raw = wire.format === "mpp" ? wire.challenge : wire.accepted;
  const resource = wire.format === "x402v2" ? asObject(wire.resource) : undefined;
  const schema = raw.outputSchema == null ? null : JSON.stringify(raw.outputSchema);
  return {
    rail: wire.format === "mpp" || wire.format === "parallel" ? wire.format : "x402",
    x402Version: ({ x402v1: 1, x402v2: 2, parallel: 2, mpp: null } as const)[wire.format],
    networkAsDeclared: merchantText(raw.network),
    resource: merchantText(resource?.url ?? raw.resource),
    mimeType: merchantText(resource?.mimeType ?? raw.mimeType),
    outputSchemaSha256: schema && hash("sha256", schema),
    rawAccepts: JSON.stringify(raw).length <= MAX_RAW_LENGTH ? raw : null,
  };
}
