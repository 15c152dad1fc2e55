import { STATE_CHECKS_PER_SEARCH } from "../../system/limits.ts";
import type { CreateReader } from "../evm/watch/endpoints.ts";
import { createRpcReader } from "../evm/watch/rpc-reader.ts";
import { Fates } from "./fates.ts";
import { readTransfers } from "./transfers.ts";

/** Blocks and balances are read as on any EVM chain. No contract says whether a payment was made, so the logs have to. */
export const createTempoReader: CreateReader = (network, name, request) => {
  const reader = {
    ...createRpcReader(network, name, request),
    logs: readTransfers.bind(null, request),
  };
  const fates = new Fates(reader, request);
  return {
    ...reader,
    async state(payments, block, wallet) {
      const state = await reader.state([], block, wallet);
      // A purchase may be waiting for the wallet's balances, and the next pass takes the rest.
      const most = wallet ? STATE_CHECKS_PER_SEARCH : Infinity;
      return { ...state, used: await fates.of(payments, state.timestamp, most) };
    },
  };
};
