import { MAX_INVOICE_BYTES, MAX_INVOICE_DEPTH, MAX_OFFERS } from "../system/limits.ts";
import { asObject, decodeHeader, type HeaderMap, parseObject } from "./decode.ts";
import { readChallenges } from "./mpp-terms.ts";
import { type Flaw, flaw, type InvoiceEntry, isFlaw, type JsonObject } from "./offer.ts";
import { readX402Terms } from "./x402-terms.ts";

export interface PaymentRequired {
  headers: HeaderMap;
  /** Null for a body too large to be an invoice. */
  body: Uint8Array | null;
}

export function isX402(document: JsonObject | undefined): document is JsonObject {
  return document !== undefined && (document.x402Version != null || document.accepts != null);
}

/** The header wins. The body stands in only where the header holds no invoice at all. */
function readX402({ headers, body }: PaymentRequired): (InvoiceEntry | Flaw)[] | Flaw {
  const header = headers["payment-required"] ?? headers["x-payment-required"];
  const fromHeader = decodeHeader(header);
  if (isX402(fromHeader)) return readX402Document(fromHeader, true);
  const fromBody = body ? parseObject(body) : undefined;
  if (isX402(fromBody)) return readX402Document(fromBody);
  if (header !== undefined) {
    return flaw("bad_header", `PAYMENT-REQUIRED is not a base64 x402 invoice of at most ${MAX_INVOICE_DEPTH} levels.`);
  }
  if (!body) return flaw("too_large", `The 402's body is over ${MAX_INVOICE_BYTES / 1024} KiB.`);
  return flaw("not_x402", "The 402 has no PAYMENT-REQUIRED header, no x402 JSON body and no MPP challenge.");
}

export function readX402Document(document: JsonObject, inHeader = false): (InvoiceEntry | Flaw)[] | Flaw {
  // Only v2 uses the header, so an invoice there has one reading even without its version.
  const declared = document.x402Version ?? (inHeader ? 2 : undefined);
  const version = ([1, 2] as const).find((known) => declared === known || declared === String(known));
  if (!version) return flaw("unsupported_x402_version", "`x402Version` is not 1 or 2.");
  const accepts: unknown = asObject(document.accepts) ? [document.accepts] : document.accepts;
  if (!Array.isArray(accepts) || accepts.length === 0) return flaw("no_offers", "`accepts` lists no offer.");
  if (accepts.length > MAX_OFFERS) return flaw("too_large", `\`accepts\` lists over ${MAX_OFFERS} offers.`);
  return accepts.map((entry: unknown) => readX402Terms(entry, document, version));
}

/** Takes a 402's entries out of their envelopes, judging each on its own. It never throws. */
export function readInvoice(response: PaymentRequired): (InvoiceEntry | Flaw)[] | Flaw {
  const [mpp, x402] = [readChallenges(response.headers["www-authenticate"]), readX402(response)];
  if (isFlaw(x402)) return mpp.length === 0 ? x402 : mpp;
  return [...mpp, ...x402];
}
