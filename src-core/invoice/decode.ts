import { MAX_INVOICE_DEPTH, MAX_MERCHANT_TEXT_LENGTH } from "../system/limits.ts";
import type { JsonObject } from "./offer.ts";

/** Response headers by lower-case name, each byte a Latin-1 character as HTTP has it. */
export type HeaderMap = Record<string, string>;

export function asObject(value: unknown): JsonObject | undefined {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? (value as JsonObject) : undefined;
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => nestsWithin(child, depth - 1));
}

/** A JSON object of any depth, for what is only read and never echoed. */
export function parseDocument(bytes: Uint8Array): JsonObject | undefined {
  try {
    return asObject(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    return undefined;
  }
}

/** Undefined for anything but a JSON object that is shallow enough to be echoed and stored. */
export function parseObject(bytes: Uint8Array): JsonObject | undefined {
  const document = parseDocument(bytes);
  return nestsWithin(document, MAX_INVOICE_DEPTH) ? document : undefined;
}

export function encodeJson(value: unknown, alphabet: "base64" | "base64url" = "base64"): string {
  return Buffer.from(JSON.stringify(value)).toString(alphabet);
}

/** Merchants send base64 in either alphabet, padded or not, and some send plain or percent-encoded JSON. */
export function decodeHeader(value: string | undefined): JsonObject | undefined {
  if (value === undefined) return undefined;
  const trimmed = value.trim();
  const unescaped = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  const text = trimmed.startsWith("{") ? trimmed : trimmed.replace(/%([0-9a-f]{2})/gi, unescaped);
  if (text.startsWith("{")) return parseObject(Buffer.from(text, "latin1"));
  // A comma means that the header came twice with different values, and either might be meant.
  return text.includes(",") ? undefined : parseObject(Buffer.from(text, "base64"));
}

/** Long unbroken runs go, because an error message may quote the signature, which is never stored. */
export function cutMerchantText(text: string, maxLength: number): string {
  return text
    .slice(0, 4 * maxLength)
    .replace(/[\w+/=-]{100,}/g, "[…]")
    .slice(0, maxLength)
    .toWellFormed();
}

/** A merchant's words, cut to a length that can be kept and shown. */
export function merchantText(value: unknown): string | null {
  return typeof value === "string" && value.trim() !== "" ? cutMerchantText(value, MAX_MERCHANT_TEXT_LENGTH) : null;
}

/** A merchant's name for a scheme or network, if it is plain enough to stand in one of our sentences. */
export function plainName(value: unknown): string {
  return typeof value === "string" && /^[\w:.-]{1,48}$/.test(value) ? value : "unknown";
}
