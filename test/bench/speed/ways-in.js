import { join } from "node:path";
import { ROOT } from "../../rig/owner.js";
import { createOfficialFetch } from "../official-fetch.js";

const TOKEN = "a-token-for-the-benchmark";

async function readAll(response) {
  if (response.status !== 200) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
  for await (const _ of response.body);
}

/** The official client, and each way in to the owner's core, as a function that buys a URL and takes the whole answer. */
export async function waysIn(owner) {
  const env = { PURSER_HTTP_TOKEN: TOKEN };
  const { line } = await owner.serve(["--http", "127.0.0.1:0"], { env }, /HTTP is at/);
  const front = line.split(" ").at(-1);
  const agent = await owner.agent({ full: false });
  const { wrapFetchWithPayment } = await import(join(ROOT, "dist/index.js"));
  const [official, library] = [createOfficialFetch(), wrapFetchWithPayment(null, { dataDir: owner.dataDir })];
  const delivered = (result) => {
    if (result.outcome !== "paid_delivered") throw new Error(JSON.stringify(result));
    return result;
  };
  return {
    agent,
    ways: {
      official: async (url, request) => readAll(await official(url, request)),
      MCP: async (url, request) => delivered(await agent.fetch(url, request)),
      Library: async (url, request) => readAll(await library(url, request)),
      async "/pay/"(url, { intentId, headers, ...request } = {}) {
        const own = { "x-api-key": TOKEN, ...(intentId && { "purser-intent": intentId }) };
        await readAll(await fetch(`${front}/pay/${url}`, { ...request, headers: { ...headers, ...own } }));
      },
      async HTTP(url, asked) {
        const request = {
          method: "POST",
          headers: { authorization: `Bearer ${TOKEN}` },
          body: JSON.stringify({ url, ...asked }),
        };
        return delivered(await (await fetch(`${front}/paid-fetch`, request)).json());
      },
    },
  };
}
