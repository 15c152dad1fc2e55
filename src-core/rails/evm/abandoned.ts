import { networkOf } from "../../money/catalog.ts";
import { hasLapsed } from "../../payment/lapse.ts";
import { type AbandonedHold, gatherEndings } from "../abandoned.ts";
import { trackEndpoints } from "../endpoints.ts";
import type { Rail } from "../rail.ts";
import { BlockFinder } from "./watch/block-finder.ts";
import type { NonceQuery } from "./watch/chain-reader.ts";
import { createRpcReader } from "./watch/rpc-reader.ts";

function queryOf({ network, token: address, transfer, payer, nonce, validBefore }: AbandonedHold): NonceQuery {
  // Only nonces and raw balances are read, so a token that the policy no longer lists will do.
  const token = { network, address, symbol: "", decimals: 0, name: "", version: "" };
  const id = `${address} ${payer} ${nonce} ${validBefore}`;
  return { id, state: "sent", offer: { transfer, token }, reservation: { payer, nonce, validBefore } };
}

/** Goes by each nonce, in a block that is deep enough to stay. */
export function endingsByNonce(createReader = createRpcReader): Rail["readEndings"] {
  return (access, network, all) =>
    gatherEndings(trackEndpoints(access, createReader)(network), all, async function* (reader, holds) {
      const deep = await new BlockFinder(reader, await reader.head()).deep(networkOf(network).depthSeconds);
      const { timestamp, used } = await reader.state(holds.map(queryOf), deep.number);
      for (const [index, hold] of holds.entries()) {
        if (used[index]) yield [hold, "settled"];
        else if (hasLapsed(hold, used[index], Math.min(timestamp, deep.timestamp))) yield [hold, "lapsed"];
      }
    });
}
