import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";
import ipaddr from "ipaddr.js";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { proxyFor } from "../net/proxy-for.ts";
import { siteOf } from "../policy/hosts.ts";
import { CONNECT_TIMEOUT_MS, MAX_RESPONSE_HEADER_BYTES } from "../system/limits.ts";

/** How long to wait for an answer is the program's business. */
const OPTIONS = { maxHeaderSize: MAX_RESPONSE_HEADER_BYTES, headersTimeout: 0, bodyTimeout: 0 };

/** curl and Python also read an entry of NO_PROXY as a domain or a range, and their users rely on that. */
function isExcepted(host: string, entry: string): boolean {
  if (!ipaddr.isValidCIDR(entry)) return `.${host}`.endsWith(`.${entry.replace(/^\./, "")}`);
  const range = ipaddr.parseCIDR(entry);
  return ipaddr.isValid(host) && ipaddr.parse(host).kind() === range[0].kind() && ipaddr.parse(host).match(range);
}

/** The way on from the run's proxy: kept-alive connections, under the user's own roots and through the user's own proxy. */
export class Upstream {
  readonly #roots: string[];
  readonly #exceptions = (process.env.no_proxy || process.env.NO_PROXY || "").toLowerCase().match(/[^\s,]+/g) ?? [];
  readonly #dispatchers = new Map<string, Dispatcher>();
  #context: SecureContext | undefined;

  constructor(roots: string[]) {
    this.#roots = roots;
  }

  /** Programs trust the run's authority, so this is their only check. NODE_TLS_REJECT_UNAUTHORIZED must not turn it off for all of them. */
  get tls(): { secureContext: SecureContext; rejectUnauthorized: true } {
    this.#context ??= createSecureContext({ ca: [...new Set([...rootCertificates, ...this.#roots])] });
    return { secureContext: this.#context, rejectUnauthorized: true };
  }

  /** "" for none. */
  proxyFor(origin: URL): string {
    const proxy = proxyFor(origin);
    return proxy && this.#exceptions.some((entry) => isExcepted(siteOf(origin).host, entry)) ? "" : proxy;
  }

  dispatcherFor(origin: URL): Dispatcher {
    const proxy = this.proxyFor(origin);
    const dispatcher = this.#dispatchers.get(proxy) ?? this.#create(proxy);
    this.#dispatchers.set(proxy, dispatcher);
    return dispatcher;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }

  #create(proxy: string): Dispatcher {
    const connect = { ...this.tls, timeout: CONNECT_TIMEOUT_MS };
    if (!proxy) return new Agent({ ...OPTIONS, autoSelectFamily: true, connect });
    // Many proxies allow a tunnel only to port 443, so plain http goes to them as it is.
    const uri = proxy.replace(/^socks5h:/, "socks5:");
    return new ProxyAgent({ ...OPTIONS, uri, proxyTunnel: false, requestTls: connect, proxyTls: connect });
  }
}
