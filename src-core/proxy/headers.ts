import type { HeaderMap } from "../invoice/decode.ts";
import { PASS_HEADER } from "../ipc/run-environment.ts";

/** Headers are kept as Node's raw lists, a name and then its value, so that their order and spelling pass through. */

const FOR_THE_PROXY = new RegExp(`^(proxy-(authorization|connection)|${PASS_HEADER})$`, "i");
const FOR_ONE_CONNECTION = /^(connection|keep-alive|transfer-encoding|te|trailer|upgrade|expect|http2-settings)$/i;

function without(raw: readonly string[], isDropped: (name: string) => boolean): string[] {
  return raw.filter((_, index) => !isDropped(raw[index - (index % 2)] as string));
}

export function withoutProxyHeaders(raw: readonly string[]): string[] {
  return without(raw, (name) => FOR_THE_PROXY.test(name));
}

export function endToEnd(raw: readonly string[]): string[] {
  return without(raw, (name) => FOR_THE_PROXY.test(name) || FOR_ONE_CONNECTION.test(name));
}

export function toHeaderMap(raw: readonly string[]): HeaderMap {
  const headers = new Map<string, string>();
  for (let index = 0; index < raw.length; index += 2) {
    const [name, value] = [(raw[index] as string).toLowerCase(), raw[index + 1] as string];
    headers.set(name, headers.has(name) ? `${headers.get(name)}${name === "cookie" ? ";" : ","} ${value}` : value);
  }
  return Object.fromEntries(headers);
}
