import { MAX_INVOICE_BYTES, MAX_OFFERS } from "../system/limits.ts";
import { asObject, encodeJson, listIn, parseObject } from "./decode.ts";
import { readMppTerms } from "./mpp-terms.ts";
import { type Flaw, flaw, type InMessage, type InvoiceEntry, type JsonObject } from "./offer.ts";
import { type Addressed, type Credential, paymentOf } from "./payment-header.ts";
import { type Claim, claimOf } from "./read-claim.ts";
import { isX402, readX402Document } from "./read-invoice.ts";

/** How a paid MCP server asks for payment, takes it and confirms it, inside its JSON-RPC messages. */

/** A JSON-RPC response without its id. */
export interface McpReply {
  result?: JsonObject;
  error?: JsonObject;
}

export interface McpInvoice {
  entries: (InvoiceEntry | Flaw)[] | Flaw;
  /** How each entry is to be paid. */
  inMessage(index: number): InMessage;
  /** Where the merchant may say why it asks. */
  document: JsonObject;
}

const X402_PAYMENT = "x402/payment";
const X402_MCP_PAYMENT = "x402.payment";
const MPP_CREDENTIAL = "org.paymentauth/credential";

/** With one of these in its `_meta`, a caller could pay outside the ledger. */
export const PAYMENT_KEYS = [X402_PAYMENT, X402_MCP_PAYMENT, MPP_CREDENTIAL];

/** MPP's codes for "payment required" and "verification failed". MCP itself uses the first too, with no `challenges`. */
const MPP_CODES: readonly unknown[] = [-32042, -32043];

/** The official client reads both. The second is the only code whose `data` the MCP SDK's server lets a tool send. */
const X402_CODES: readonly unknown[] = [402, -32042];

/** Only these words tell an invoice of the package `x402-mcp` from the specification's. */
const X402_MCP_ERROR = `_meta.${X402_MCP_PAYMENT} is required`;

function inFirstText({ content }: JsonObject): JsonObject | undefined {
  const text = asObject(listIn(content)[0])?.text;
  return typeof text === "string" && text.length <= MAX_INVOICE_BYTES ? parseObject(Buffer.from(text)) : undefined;
}

/** An invoice is stored and echoed, so it is held to the size and depth of one that comes over HTTP. */
function bounded(document: JsonObject, read: (document: JsonObject) => McpInvoice["entries"]): McpInvoice["entries"] {
  const tooLarge = flaw("too_large", `The invoice is over ${MAX_INVOICE_BYTES / 1024} KiB, or nested too deeply.`);
  try {
    const bytes = Buffer.from(JSON.stringify(document));
    const plain = bytes.length <= MAX_INVOICE_BYTES && parseObject(bytes);
    return plain ? read(plain) : tooLarge;
  } catch {
    return tooLarge;
  }
}

/** Over HTTP a challenge is all text, and its `request` is encoded. */
function readChallenge(entry: unknown): InvoiceEntry | Flaw {
  const { request, ...rest } = asObject(entry) ?? {};
  const texts = Object.entries(rest).filter((pair): pair is [string, string] => typeof pair[1] === "string");
  const encoded = typeof request === "string" ? request : encodeJson(request ?? null, "base64url");
  return readMppTerms({ ...Object.fromEntries(texts), request: encoded });
}

function findMppInvoice({ result, error }: McpReply): McpInvoice | undefined {
  const inResult = asObject(result?._meta)?.["org.paymentauth/payment-required"];
  const mpp = asObject(MPP_CODES.includes(error?.code) ? error?.data : inResult);
  if (!Array.isArray(mpp?.challenges) || mpp.challenges.length === 0) return undefined;
  const challenges = mpp.challenges.slice(0, MAX_OFFERS);
  return {
    entries: bounded(mpp, () => challenges.map(readChallenge)),
    inMessage: (index) => ({ dialect: "mpp", challenge: challenges[index] }),
    document: asObject(mpp.problem) ?? {},
  };
}

function findX402Invoice({ result, error }: McpReply): McpInvoice | undefined {
  const failed = result?.isError === true ? result : undefined;
  const ofCloudflare = asObject(asObject(failed?._meta)?.["x402/error"]);
  const inError = asObject(X402_CODES.includes(error?.code) && error?.data);
  const document = [
    ofCloudflare,
    asObject(failed?.structuredContent),
    failed && inFirstText(failed),
    inError,
    asObject(inError?.x402),
  ].find((one) => isX402(one) && one.accepts != null);
  if (!document) return undefined;
  const dialect = document === ofCloudflare ? "cloudflare" : document.error === X402_MCP_ERROR ? "x402-mcp" : "x402";
  return { entries: bounded(document, readX402Document), inMessage: () => ({ dialect }), document };
}

/** Undefined for a reply that asks for no payment. One reply may offer both protocols. */
export function findMcpInvoice(reply: McpReply): McpInvoice | undefined {
  const [mpp, x402] = [findMppInvoice(reply), findX402Invoice(reply)];
  if (!mpp || !x402) return mpp ?? x402;
  const first = [mpp.entries].flat();
  return {
    entries: first.concat(x402.entries),
    inMessage: (index) => (index < first.length ? mpp : x402).inMessage(index),
    document: { ...x402.document, ...mpp.document },
  };
}

/** What goes into the paid call's `_meta`. */
export function paymentMeta(
  offer: Addressed,
  inMessage: InMessage,
  credential: Credential,
  paymentId: string,
): JsonObject {
  const payment = paymentOf(offer, credential, paymentId);
  switch (inMessage.dialect) {
    case "x402":
      return { [X402_PAYMENT]: payment };
    case "cloudflare":
      return { [X402_PAYMENT]: encodeJson(payment) };
    case "x402-mcp":
      return { [X402_MCP_PAYMENT]: encodeJson(payment) };
    case "mpp":
      return { [MPP_CREDENTIAL]: { ...payment, challenge: inMessage.challenge } };
  }
}

export function readMcpClaim(reply: McpReply): Claim | null {
  const said = asObject(reply.result?._meta) ?? asObject(reply.error?.data);
  const claim = asObject(
    said?.["x402/payment-response"] ?? said?.["x402.payment-response"] ?? said?.["org.paymentauth/receipt"],
  );
  return claimOf(claim, () => [findMcpInvoice(reply)?.document, reply.error]);
}
