import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { toHex } from "viem";
import { listen } from "./listen.js";

/** As on Base. Start the chain with `blockTime: 0.2` for the blocks between skips to match. */
const BLOCKS_A_SECOND = 5;

const refusal = (message) => ({ error: { code: -32000, message } });

/** anvil would take hours to mine months of blocks, so the endpoint numbers its blocks as if it had. */
function createTimeline(send) {
  /** Each stands for `count` empty blocks after the real block `after`. */
  const skips = [];
  const shown = (real) => skips.reduce((number, { after, count }) => number + (real > after ? count : 0), Number(real));
  /** The real block that a shown one is, or follows. */
  function locate(number) {
    let real = number;
    for (const { after, count } of skips) {
      if (real <= after) break;
      if (real <= after + count) return { real: after, past: real - after };
      real -= count;
    }
    return { real, past: 0 };
  }

  async function block(tag) {
    const { real, past } = tag === "latest" ? {} : locate(Number(tag));
    const { result } = await send("eth_getBlockByNumber", tag === "latest" ? tag : toHex(real), false);
    if (!result || !past) return result && { ...result, number: toHex(shown(result.number)) };
    const timestamp = toHex(Number(result.timestamp) + Math.floor(past / BLOCKS_A_SECOND));
    return { number: tag, timestamp, hash: toHex(Number(tag), { size: 32 }) };
  }

  return {
    block,
    call: (call, tag) => send("eth_call", call, tag === "latest" ? tag : toHex(locate(Number(tag)).real)),
    async logs(filter) {
      const [from, to] = [locate(Number(filter.fromBlock)), locate(Number(filter.toBlock))];
      const first = from.real + (from.past ? 1 : 0);
      if (first > to.real) return [];
      const { result } = await send("eth_getLogs", { ...filter, fromBlock: toHex(first), toBlock: toHex(to.real) });
      return result.map((log) => ({ ...log, blockNumber: toHex(shown(log.blockNumber)) }));
    },
    async skip(seconds) {
      const after = Number((await send("eth_blockNumber")).result);
      skips.push({ after, count: seconds * BLOCKS_A_SECOND });
      await send("evm_increaseTime", seconds);
      await send("evm_mine");
    },
  };
}

/**
 * An RPC endpoint in front of the chain. `proxy.calls` is what it was asked. `proxy.intercept` may answer in its place:
 * with a status, an error or a result. Once `proxy.habits` is set, `proxy.skip(seconds)` lets time pass. The habits:
 *
 * - `logRange`: the most blocks in one eth_getLogs.
 * - `keepsBlocks`, `keepsLogs`, `keepsState`: how many blocks back it still has each. The first is the others' default.
 * - `lagEvery`: one request in this many reaches a backend that is two blocks behind.
 * - `latestOnly`: eth_call "refuses" a block's number, or "ignores" it.
 */
export async function startRpcProxy(chainUrl, intercept) {
  const forward = async (call, url = chainUrl) =>
    (
      await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(call) })
    ).json();
  const timeline = createTimeline((method, ...params) => forward({ jsonrpc: "2.0", id: 1, method, params }));
  const proxy = { calls: [], intercept, habits: undefined, skip: timeline.skip };

  async function withHabits(call, lags) {
    const { logRange, keepsBlocks, keepsLogs = keepsBlocks, keepsState = keepsBlocks, latestOnly } = proxy.habits;
    const newest = Number((await timeline.block("latest")).number) - (lags ? 2 : 0);
    const lacks = (tag, kept) => Number(tag) > newest || Number(tag) < newest - kept;
    const [first, second] = call.params ?? [];
    switch (call.method) {
      case "eth_getBlockByNumber":
        return {
          result: lacks(first, keepsBlocks) ? null : await timeline.block(first === "latest" ? toHex(newest) : first),
        };
      case "eth_call":
        if (second === "latest" || latestOnly === "ignores") return timeline.call(first, toHex(newest));
        if (latestOnly) return refusal("only the latest block is supported");
        return lacks(second, keepsState) ? refusal("header not found") : timeline.call(first, second);
      case "eth_getLogs":
        if (first.toBlock - first.fromBlock >= logRange) return refusal(`the range is limited to ${logRange} blocks`);
        if (lacks(first.fromBlock, keepsLogs) || lacks(first.toBlock)) return refusal("invalid block range");
        return { result: await timeline.logs(first) };
      default:
        return forward(call);
    }
  }

  const server = createServer(async (request, response) => {
    try {
      const call = await json(request);
      const lags = proxy.calls.push(call) % proxy.habits?.lagEvery === 0;
      const { status = 200, ...answer } =
        (await proxy.intercept?.(call, forward)) ?? (await (proxy.habits ? withHabits(call, lags) : forward(call)));
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", ...answer, id: call.id }));
    } catch {
      response.destroy();
    }
  });
  return Object.assign(proxy, await listen(server));
}
