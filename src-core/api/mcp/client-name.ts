import { CLIENT_INFO_META_KEY } from "@modelcontextprotocol/server";
import { asObject } from "../../invoice/decode.ts";

/** What a client calls itself: in `initialize`, or since the revision 2026-07-28 in each request. */
export function clientNameIn(message: unknown): string | undefined {
  const params = asObject(asObject(message)?.params);
  const name = asObject(asObject(params?._meta)?.[CLIENT_INFO_META_KEY] ?? params?.clientInfo)?.name;
  return typeof name === "string" ? name : undefined;
}
