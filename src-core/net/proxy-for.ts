import { getProxyForUrl } from "proxy-from-env";
import { outsideRun, PROXY_USER } from "../ipc/run-environment.ts";
import { isLoopback, siteOf } from "../policy/hosts.ts";

/** The user's own proxy for a URL, or "". It is never that of a `purser run` that this process is under. */
export function proxyFor(url: URL): string {
  if (isLoopback(siteOf(url).host)) return "";
  const proxy = getProxyForUrl(url.href);
  if (!proxy.startsWith(`http://${PROXY_USER}:`)) return proxy;
  // The library reads only `process.env`, which in an embedded core is the host program's, so it is put back at once.
  const { env } = process;
  process.env = outsideRun(env);
  try {
    return getProxyForUrl(url.href);
  } finally {
    process.env = env;
  }
}
