import { asObject, type HeaderMap } from "../../invoice/decode.ts";
import { MAX_INVOICE_DEPTH } from "../../system/limits.ts";
import { digitsOr } from "./parse-exact.ts";

/** What a header cannot carry as it is, or would be mistaken for what is encoded. */
const NEEDS_ENCODING = /^$|^\s|\s$|[^\t\x20-\x7e]|^=\?base64\?.*\?=$/;

/** Since MCP 2026-07-28 a tool's schema may want arguments repeated in headers, which a client on stdio never sends. */
export function paramHeaders(schema: unknown, args: unknown, depth = 0): HeaderMap {
  const properties = Object.entries(asObject(asObject(schema)?.properties) ?? {});
  const headers = properties.flatMap(([key, property]) => {
    const [name, value] = [asObject(property)?.["x-mcp-header"], digitsOr(asObject(args)?.[key])];
    if (typeof value === "object")
      return depth < MAX_INVOICE_DEPTH ? Object.entries(paramHeaders(property, value, depth + 1)) : [];
    if (typeof name !== "string" || value === undefined) return [];
    const text = String(value);
    return [
      [`mcp-param-${name}`, NEEDS_ENCODING.test(text) ? `=?base64?${Buffer.from(text).toString("base64")}?=` : text],
    ];
  });
  return Object.fromEntries(headers);
}
