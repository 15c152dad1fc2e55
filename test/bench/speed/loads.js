import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { buyOverHttp, buyThroughLibrary, buyThroughPayRoute, CALLERS, libraryOptions } from "../../rig/callers.js";
import { RELAY } from "../../rig/owner.js";
import { connectBridge } from "../../rig/paid-mcp.js";
import { nextUrl, pay, peakMiB, report, richOwner } from "../measure.js";

const MB = 1_000_000;
const MOST_MIB = 600;
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

function expectAll(results, isRight) {
  const wrong = results.filter((result) => !isRight(result));
  if (wrong.length > 0) throw new Error(`${wrong.length} went wrong: ${JSON.stringify(wrong[0]).slice(0, 500)}`);
}

async function uploads(buy, merchant) {
  const body = "x".repeat(15 * MB);
  const calls = [];
  // Encoding one takes this process a while, in which it has to keep the others' connections going.
  for (; calls.length < 100; await sleep(1)) calls.push(buy(nextUrl(merchant), { method: "POST", body }));
  expectAll(await Promise.all(calls), ({ status }) => status === 200);
}

async function answers(front, merchant) {
  const results = await times(200, async () => (await buyOverHttp(front, `${nextUrl(merchant)}&mib=5`)).bytes?.length);
  expectAll(results, (length) => length === 5 * 2 ** 20);
}

/** Resolves with the relay's own peak. */
async function stoppedReader(owner, merchant) {
  const relay = spawn(process.execPath, [RELAY], { env: { ...owner.env, PURSER_AGENT: "stopped" } });
  const send = (message) => relay.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  relay.stdin.on("error", () => {});
  try {
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "stopped", version: "1" } };
    send({ id: 0, method: "initialize", params });
    const lines = createInterface({ input: relay.stdout });
    await once(lines, "line");
    lines.close();
    for (let id = 1; id <= 20_000; id++) {
      const call = { name: "paid_fetch", arguments: { url: `${nextUrl(merchant)}&kib=100` } };
      send({ id, method: "tools/call", params: id % 4 ? call : { name: "list_receipts", arguments: { limit: 200 } } });
      if (id % 20 === 0) await sleep(10);
    }
    await sleep(5000);
    return peakMiB(relay.pid);
  } finally {
    relay.kill("SIGKILL");
  }
}

const viaLibrary = (owner) => (url, request) =>
  buyThroughLibrary({ ...libraryOptions(owner, "uploader"), timeoutMs: 600_000 }, url, request);

/** One that goes through a relay resolves with the relay's peak. */
const LOADS = {
  "100 requests of 15 MB at once, through the library": ({ owner, merchant }) => uploads(viaLibrary(owner), merchant),
  async "  through MCP"({ owner, merchant }) {
    // Node cannot queue all of them on one pipe.
    const agents = await times(4, () => owner.agent());
    let count = 0;
    await uploads((url, request) => agents[count++ % 4].fetch(url, request, { timeout: 600_000 }), merchant);
    return Math.max(...agents.map(({ transport }) => peakMiB(transport.pid)));
  },
  "  over HTTP": ({ http, merchant }) => uploads(http.buy, merchant),
  "  through /pay/": ({ http, merchant }) => uploads((...call) => buyThroughPayRoute(http.front, ...call), merchant),
  async "10 such requests that are JSON of 7 million numbers, through MCP"({ owner, merchant }) {
    const [agent, body] = [await owner.agent(), `[${"1,".repeat(7.5 * MB - 1)}1]`];
    const results = await times(10, () =>
      agent.fetch(nextUrl(merchant), { method: "POST", body }, { timeout: 600_000 }),
    );
    expectAll(results, ({ status }) => status === 200);
  },
  "200 answers of 5 MiB at once, over HTTP": ({ http, merchant }) => answers(http.front, merchant),
  "20,000 calls from an MCP client that has stopped reading": ({ owner, merchant }) => stoppedReader(owner, merchant),
  "The three together, from different agents": ({ owner, http, merchant }) =>
    Promise.all([uploads(viaLibrary(owner), merchant), answers(http.front, merchant), stoppedReader(owner, merchant)]),
};

const PATIENT = { timeout: 600_000 };
const callTool = ({ text }, index) => text({ city: `port ${index}` }, PATIENT);
const listTools = async ({ client }) => (await client.listTools({}, PATIENT)).tools[0].description;

async function startLargeServer(owner, length, start = "") {
  const server = fork(join(import.meta.dirname, "large-mcp-server.js"), [length, start]);
  owner.onClose(() => server.kill());
  const [url] = await once(server, "message");
  return url;
}

/** Asks a free MCP server for 40 results at once, and resolves with the relay's peak. */
const largeResults =
  (query, ask) =>
  async ({ owner }) => {
    const bridge = await connectBridge(owner, (await startLargeServer(owner, 8 * MB)) + query);
    expectAll(await times(40, (_, index) => ask(bridge, index)), (text) => text.length === 8 * MB);
    return peakMiB(bridge.client.transport.pid);
  };

/**
 * One character outside Latin-1 makes Node keep a whole text at two bytes a character.
 * The SDK's client takes no message this long, so the relay is spoken to directly.
 */
const widestResults =
  (query) =>
  async ({ owner }) => {
    const url = (await startLargeServer(owner, 30 * MB, "潮")) + query;
    const relay = spawn(process.execPath, [RELAY, "--server", url], { env: owner.env });
    owner.onClose(() => relay.kill());
    const send = (message) => relay.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
    const lines = createInterface({ input: relay.stdout })[Symbol.asyncIterator]();
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "app", version: "1" } };
    send({ id: 0, method: "initialize", params });
    await lines.next();
    for (let id = 1; id <= 4; id++)
      send({ id, method: "tools/call", params: { name: "forecast", arguments: { city: `port ${id}` } } });
    const texts = await times(4, async () => JSON.parse((await lines.next()).value).result.content[0].text);
    expectAll(texts, (text) => text.length === 30 * MB && text.startsWith("潮"));
    return peakMiB(relay.pid);
  };

const BRIDGE_LOADS = {
  "40 free results of 8 MB at once, through purser-mcp --server": largeResults("", callTool),
  "  as event streams": largeResults("?stream", callTool),
  "  as lists of tools": largeResults("", listTools),
  "4 free results of 30 MB at once, not all Latin-1": widestResults(""),
  "  as event streams, not all Latin-1": widestResults("?stream"),
};

/** Reports the core's peak memory under a load. Afterwards another agent has to be able to pay. */
async function measure({ chain, merchant }, label, load, serve) {
  const owner = await richOwner(chain, { timeouts: { callSeconds: 300 } });
  try {
    const http = await serve?.(owner);
    const other = await owner.agent({ name: "other" });
    const relayMiB = await load({ owner, merchant, http });
    await pay(other, merchant);
    const peak = peakMiB(owner.corePids().at(-1));
    report(label, peak, `MiB at the core's peak  target ${MOST_MIB}: ${peak < MOST_MIB ? "met" : "MISSED"}`);
    if (typeof relayMiB === "number") report("", relayMiB, "MiB at the relay's");
  } finally {
    await owner.close();
  }
}

/** Each load in a new `purser serve`, which has none of the flags that make a core small. */
export async function loads(options) {
  for (const [label, load] of Object.entries(LOADS)) await measure(options, label, load, CALLERS.HTTP);
}

/** Large results from a remote MCP server, each load in a new core that a client started. */
export async function bridge(options) {
  for (const [label, load] of Object.entries(BRIDGE_LOADS)) await measure(options, label, load);
}
