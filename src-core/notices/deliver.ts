import { unescape as percentDecode } from "node:querystring";
import { readSmallBody } from "../net/body.ts";
import type { Transport } from "../net/transport.ts";
import { isMasked } from "../policy/mask-urls.ts";
import type { Clock } from "../system/clock.ts";
import { codeOf } from "../system/errors.ts";
import { MAX_NOTICE_REPLY_BYTES, NOTICE_TIMEOUT_MS, SECOND } from "../system/limits.ts";
import type { Destination, Message } from "./formats.ts";

export interface Failure {
  /** It has the host alone, and none of the server's words, since those may repeat the topic or the token. */
  message: string;
  /** `refused` would be refused again. After `silent` the server may have the message all the same. */
  kind: "refused" | "unavailable" | "silent";
}

interface Deps {
  transport: Transport;
  clock: Clock;
  signal: AbortSignal;
}

function authorizationFor({ token }: Destination, { username, password }: URL): { authorization?: string } {
  if (token !== null) return { authorization: `Bearer ${token}` };
  if (username + password === "") return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}

function failureOf(host: string, status: number): Failure {
  const answered = `${host} answered ${status}.`;
  if (status === 429) return { kind: "unavailable", message: `${answered} Its limit on messages is reached.` };
  if (status >= 500 || status === 408) return { kind: "unavailable", message: answered };
  const advice =
    status === 401 || status === 403
      ? "Check notify.token."
      : status < 400
        ? "No redirect is followed, so give notify.url its final address."
        : "Check notify.url and notify.format.";
  return { kind: "refused", message: `${answered} ${advice}` };
}

/** One try. Resolves with nothing if the server took the message, and never rejects. */
export async function deliver(
  { method, url, json }: Message,
  to: Destination,
  { transport, clock, signal }: Deps,
): Promise<Failure | undefined> {
  const { host } = url;
  if (isMasked(`${to.url} ${to.token}`))
    return { kind: "refused", message: "A backup holds no topic or token. Put them in config.json again." };
  const late = new AbortController();
  const cancel = clock.after(NOTICE_TIMEOUT_MS, () => late.abort());
  try {
    const response = await transport({
      url,
      method,
      headers: { ...authorizationFor(to, url), ...(json && { "content-type": "application/json" }) },
      body: json ? Buffer.from(JSON.stringify(json)) : null,
      // The owner chose this address, and a server of their own is often on their own network.
      allowPrivate: true,
      signal: AbortSignal.any([signal, late.signal]),
    });
    if (response.status >= 300 || to.format !== "ntfy") {
      response.discard();
      return response.status >= 300 ? failureOf(host, response.status) : undefined;
    }
    // Many a web server answers 200 at its root, and a notice that went there is lost.
    const reply = await readSmallBody(response.body, MAX_NOTICE_REPLY_BYTES);
    if (/"event": ?"message/.test(String(reply))) return undefined;
    return { kind: "refused", message: `${host} did not answer as ntfy does. For a webhook, set notify.format.` };
  } catch (error) {
    return late.signal.aborted
      ? { kind: "silent", message: `${host} did not answer in ${NOTICE_TIMEOUT_MS / SECOND} s.` }
      : { kind: "unavailable", message: `${host} cannot be reached (${codeOf(error) ?? "the connection failed"}).` };
  } finally {
    cancel();
  }
}
