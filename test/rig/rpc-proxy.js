import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listen } from "./listen.js";

/** An RPC endpoint in front of the chain. `proxy.intercept` may answer in its place: with a status, an error or a result. */
export async function startRpcProxy(chainUrl, intercept) {
  const proxy = { calls: [], intercept };
  const forward = async (call, url = chainUrl) =>
    (
      await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(call) })
    ).json();
  const server = createServer(async (request, response) => {
    try {
      const call = await json(request);
      proxy.calls.push(call);
      const { status = 200, ...answer } = (await proxy.intercept?.(call, forward)) ?? (await forward(call));
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id: call.id, ...answer }));
    } catch {
      response.destroy();
    }
  });
  return Object.assign(proxy, await listen(server));
}
