import { STATE_CHECKS_PER_SEARCH } from "../../system/limits.ts";
import type { ChainReader, Endpoint } from "../evm/watch/chain-reader.ts";
import { createRpcReader } from "../evm/watch/rpc-reader.ts";
import type { RpcRequest } from "../rpc-request.ts";
import { Fates } from "./fates.ts";
import { readTransfers } from "./transfers.ts";

/** No contract says whether a payment was made, so the logs have to. */
export function withFates(reader: ChainReader, request: RpcRequest): Endpoint {
  const fates = new Fates(reader, request);
  return {
    ...reader,
    request,
    async state(payments, block, wallet) {
      const state = await reader.state([], block, wallet);
      // A purchase may be waiting for the wallet's balances, and the next pass takes the rest.
      const most = wallet ? STATE_CHECKS_PER_SEARCH : Infinity;
      return { ...state, used: await fates.of(payments, state.timestamp, most) };
    },
  };
}

/** Blocks and balances are read as on any EVM chain. */
export const createTempoReader: typeof createRpcReader = (network, name, request) =>
  withFates({ ...createRpcReader(network, name, request), logs: readTransfers.bind(null, request) }, request);
