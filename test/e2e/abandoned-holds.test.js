import { toHex } from "viem";
import { TOKENS } from "../../src-core/money/catalog.ts";
import { systemResolver } from "../../src-core/net/address.ts";
import { createHttpTransport } from "../../src-core/net/http-transport.ts";
import { railOf } from "../../src-core/rails/rails.ts";
import { test } from "./fixtures.js";

test("a stalled first endpoint does not keep a fleet's abandoned hold undecided", async ({ rig, newRpc, expect }) => {
  const { network } = rig.chain;
  const live = await newRpc();
  let head;
  const stalled = await newRpc(async (call, forward) => {
    if (call.method !== "eth_getBlockByNumber" || call.params[0] !== "latest") return undefined;
    head ??= await forward(call);
    return head;
  });
  const broken = await newRpc(() => ({ status: 500 }));
  const hold = {
    network,
    token: TOKENS.find((token) => token.network === network && token.symbol === "USDC").address,
    transfer: "eip3009",
    payer: `0x${"aa".repeat(20)}`,
    nonce: toHex(1, { size: 32 }),
    validBefore: Math.floor(Date.now() / 1000) + 600,
  };
  const transport = createHttpTransport(systemResolver);
  const endingBy = (...urls) => railOf(network).readEndings({ transport, endpointUrls: () => urls }, network, [hold]);
  expect(await endingBy(stalled.url, live.url)).toEqual([undefined]);

  // The second block makes the first one deep.
  await live.skip(3600);
  await live.skip(3600);
  expect(await endingBy(stalled.url, broken.url)).toEqual([undefined]);
  expect(await endingBy(stalled.url, broken.url, live.url)).toEqual(["lapsed"]);
  await expect(endingBy(broken.url)).rejects.toThrow("answered HTTP 500");
});
