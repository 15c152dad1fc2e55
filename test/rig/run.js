import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request as send } from "node:http";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";

const PRINT_AND_WAIT =
  "console.log(JSON.stringify([process.env.HTTP_PROXY, process.env.NODE_EXTRA_CA_CERTS])); process.stdin.resume()";

/** Starts a `purser run` whose command only prints its environment and waits, so that a test can be the program. */
export async function startRun(owner, flags = [], env = {}) {
  const command = [process.execPath, "-e", PRINT_AND_WAIT];
  const child = owner.spawn(["run", ...flags, "--", ...command], { env });
  const run = { child, said: "" };
  child.stderr.on("data", (chunk) => (run.said += chunk));
  const closed = once(child, "close");
  const [line] = await Promise.race([once(createInterface({ input: child.stdout }), "line"), closed]);
  if (typeof line !== "string") throw new Error(`The run ended: ${run.said}`);
  const [proxy, roots] = JSON.parse(line);
  /** Resolves with all that the run said. */
  async function end() {
    child.stdin.end();
    await closed;
    return run.said;
  }
  owner.onClose(end);
  return Object.assign(run, { proxy, ca: readFileSync(roots, "utf8"), end });
}

/** The head of a request to a proxy, as Node's `request` takes it. */
export function toProxy(proxy, path, { headers, ...options } = {}) {
  const { hostname, port, username, password } = new URL(proxy);
  const authorization = { "proxy-authorization": `Basic ${btoa(`${username}:${password}`)}` };
  const host = URL.parse(path)?.host || path;
  return { hostname, port, path, agent: false, headers: { host, ...authorization, ...headers }, ...options };
}

/** One request through a run's proxy, with a result in the shape of the other callers'. */
export function buyThroughProxy(proxy, url, { method, headers, body, signal } = {}) {
  return resultOfRequest(send(toProxy(proxy, url, { method, headers, signal })), body);
}

/** Sends a request that `purser run` or `/pay/` is to answer. */
export async function resultOfRequest(request, body) {
  const [response] = await once(request.on("error", () => {}).end(body), "response");
  const { statusCode: status, headers } = response;
  const bytes = await buffer(response);
  return {
    status,
    headers,
    receiptId: headers["purser-receipt"],
    denyCode: headers["purser-code"],
    ...(headers["purser-replayed"] === "true" && { replayed: true, ageSeconds: Number(headers.age) }),
    bytes,
    body: bytes.toString(),
  };
}
