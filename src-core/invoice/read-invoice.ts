import { MAX_INVOICE_BYTES, MAX_INVOICE_DEPTH, MAX_OFFERS } from "../system/limits.ts";
import { asObject, decodeHeader, type HeaderMap, parseObject } from "./decode.ts";
import { readChallenges, readMppTerms } from "./mpp-terms.ts";
import type { InvoiceEntry } from "./offer.ts";
import { type Flaw, flaw, isFlaw, type JsonObject } from "./offer.ts";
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
function findDocument({ headers, body }: PaymentRequired): { document: JsonObject; inHeader: boolean } | Flaw {
  const header = headers["payment-required"] ?? headers["x-payment-required"];
  const fromHeader = decodeHeader(header);
  if (isX402(fromHeader)) return { document: fromHeader, inHeader: true };
  const fromBody = body ? parseObject(body) : undefined;
  if (isX402(fromBody)) return { document: fromBody, inHeader: false };
  if (header !== undefined) {
    return flaw("bad_header", `PAYMENT-REQUIRED is not a base64 x402 invoice of at most ${MAX_INVOICE_DEPTH} levels.`);
  }
  if (!body) return flaw("too_large", `The 402's body is over ${MAX_INVOICE_BYTES / 1024} KiB.`);
  return flaw("not_x402", "The 402 has no PAYMENT-REQUIRED header, no x402 JSON body and no MPP challenge.");
}

function readX402(response: PaymentRequired): (InvoiceEntry | Flaw)[] | Flaw {
  const found = findDocument(response);
  return isFlaw(found) ? found : readX402Document(found.document, found.inHeader);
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

function readMpp(response: PaymentRequired): (InvoiceEntry | Flaw)[] {
  return readChallenges(response.headers["www-authenticate"])
    .slice(0, MAX_OFFERS)
    .map((challenge) => (isFlaw(challenge) ? challenge : readMppTerms(challenge.parameters)));
}

/** Takes a 402's entries out of their envelopes, judging each on its own. It never throws. */
export function readInvoice(response: PaymentRequired): (InvoiceEntry | Flaw)[] | Flaw {
  const [mpp, x402] = [readMpp(response), readX402(response)];
  if (isFlaw(x402)) return mpp.length === 0 ? x402 : mpp;
  return [...mpp, ...x402];
}
