import { type Hex, pad } from "viem";
import { lowerAddress } from "../../../money/catalog.ts";
import type { RpcRequest } from "../../rpc-request.ts";
import type { ChainReader } from "./chain-reader.ts";
import { LogRanges } from "./log-ranges.ts";
import { askForLogs, TRANSFER, toChainLog } from "./rpc-reader.ts";

/** Reads the transfers to a wallet, or anybody's, as if they were from it. So each one's `to` is its sender. */
export function transferRanges(reader: ChainReader, request: RpcRequest, whose: "incoming" | "anybody's"): LogRanges {
  const logs: ChainReader["logs"] = async (wallet, address, from, to) => {
    const topics = whose === "incoming" ? [TRANSFER, null, pad(wallet as Hex)] : [TRANSFER];
    const found = await askForLogs(request, { address, topics }, from, to);
    return found.map((log) => ({ ...toChainLog(log), to: lowerAddress(`0x${log.topics[1].slice(-40)}`) }));
  };
  return new LogRanges({ ...reader, logs });
}
