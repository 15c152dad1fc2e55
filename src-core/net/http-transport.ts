import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { HeaderMap } from "../invoice/decode.ts";
import { siteOf } from "../policy/hosts.ts";
import { CONNECT_TIMEOUT_MS, MAX_RESPONSE_HEADER_BYTES } from "../system/limits.ts";
import { VERSION } from "../system/version.ts";
import { checkedLookup, isPrivateName, PrivateAddressError, type Resolver, resolveChecked } from "./address.ts";
import { ACCEPT_ENCODING, decompress } from "./decompress.ts";
import { proxyFor } from "./proxy-for.ts";
import type { HttpRequest, Transport } from "./transport.ts";

/** Deadlines are the caller's, through its signal. */
const OPTIONS = { maxHeaderSize: MAX_RESPONSE_HEADER_BYTES, headersTimeout: 0, bodyTimeout: 0 };

function flatten(headers: Dispatcher.ResponseData["headers"]): HeaderMap {
  // Cookies may hold commas, so they alone are kept a line each.
  const join = (name: string, values: string[]): string =>
    [...new Set(values)].join(name === "set-cookie" ? "\n" : ", ");
  return Object.fromEntries(Object.entries(headers).map(([name, value = ""]) => [name, join(name, [value].flat())]));
}

export function createHttpTransport(resolve: Resolver): Transport {
  // Two pools, so that a connection opened for a host that may be private is never reused once it may not.
  const direct = (allowPrivate: boolean): Agent =>
    new Agent({
      ...OPTIONS,
      autoSelectFamily: true,
      connect: { lookup: checkedLookup(resolve, allowPrivate), timeout: CONNECT_TIMEOUT_MS },
    });
  const [publicOnly, anywhere] = [direct(false), direct(true)];
  const proxies = new Map<string, ProxyAgent>();

  async function route({ url, allowPrivate }: HttpRequest): Promise<Dispatcher> {
    const { host } = siteOf(url);
    if (!allowPrivate && isPrivateName(host)) throw new PrivateAddressError(host);
    const proxy = proxyFor(url);
    if (!proxy) return allowPrivate ? anywhere : publicOnly;
    // The proxy resolves the name for itself. A name that does not resolve here may well resolve there.
    if (!allowPrivate) {
      await resolveChecked(resolve, host, false).catch((error: unknown) => {
        if (error instanceof PrivateAddressError) throw error;
      });
    }
    const agent = proxies.get(proxy) ?? new ProxyAgent({ ...OPTIONS, uri: proxy });
    proxies.set(proxy, agent);
    return agent;
  }

  return async (request) => {
    const { url, method, body, signal } = request;
    const response = await (await route(request)).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: {
        accept: "*/*",
        "user-agent": `purser/${VERSION}`,
        ...request.headers,
        "accept-encoding": ACCEPT_ENCODING,
      },
      body,
      signal,
    });
    // A body that is dropped unread must not take the process down with its abort error.
    response.body.on("error", () => {});
    const status = response.statusCode;
    const plain = { headers: flatten(response.headers), body: response.body };
    const bodiless = method === "HEAD" || status === 204 || status === 304 || plain.headers["content-length"] === "0";
    // Draining a short body keeps the connection; a long one is cut off.
    const discard = (): void => void response.body.dump().catch(() => {});
    return { status, ...(bodiless ? plain : decompress(plain.headers, plain.body)), discard };
  };
}
