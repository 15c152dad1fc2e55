import { MAX_ECHOED_DESCRIPTION_LENGTH } from "../system/limits.ts";
import { asObject, merchantText, plainName } from "./decode.ts";
import { type Flaw, flaw, type InvoiceEntry, type JsonObject } from "./offer.ts";

function toEcho(resource: JsonObject): JsonObject {
  const { description } = resource;
  if (typeof description !== "string" || description.length <= MAX_ECHOED_DESCRIPTION_LENGTH) return resource;
  return { ...resource, description: description.slice(0, MAX_ECHOED_DESCRIPTION_LENGTH).toWellFormed() };
}

export function readX402Terms(entry: unknown, invoice: JsonObject, version: 1 | 2): InvoiceEntry | Flaw {
  const accepted = asObject(entry);
  if (!accepted) return flaw("bad_offer", "The offer is not an object.");
  // PHP writes an empty object as an empty list.
  const isEmpty = accepted.extra == null || (Array.isArray(accepted.extra) && accepted.extra.length === 0);
  const extra = isEmpty ? {} : asObject(accepted.extra);
  if (!extra) return flaw("bad_offer", "`extra` is not an object.");
  const scheme = typeof accepted.scheme === "string" ? accepted.scheme.trim().toLowerCase() : undefined;
  if (scheme !== "exact" && scheme !== "upto") {
    return flaw(`unsupported_scheme_${plainName(scheme)}`, `Purser does not pay the \`scheme\` ${plainName(scheme)}.`);
  }
  // It calls itself `exact` too, and is signed for Circle's contract instead of the token's.
  if (extra.name === "GatewayWalletBatched") {
    return flaw(
      "unsupported_circle_gateway",
      "This offer is paid from a deposit in Circle's Gateway, and Purser pays only from the wallet.",
    );
  }
  const flow = plainName(extra.paymentFlow ?? "authorization").toLowerCase();
  if (flow !== "authorization" && flow !== "upfront") {
    return flaw("unsupported_payment_flow", `Purser does not pay by the flow ${flow} (\`extra.paymentFlow\`).`);
  }
  const resource = asObject(invoice.resource);
  const description = merchantText(resource?.description) ?? merchantText(accepted.description);
  return {
    protocol: "x402",
    version,
    scheme,
    accepted,
    extra,
    resource: resource && toEcho(resource),
    extensions: asObject(invoice.extensions),
    paymentFlow: flow === "upfront" ? flow : undefined,
    description,
  };
}
