import { connect as connectEvm } from "../evm/connect.ts";
import type { ConnectedRail, RailDeps } from "../rail.ts";
import { TRANSFER } from "./detail.ts";
import { createTempoReader } from "./reader.ts";
import { isSystemAddress } from "./system-addresses.ts";

/** The EVM rail's observer, audit and withdrawer, over a reader that knows Tempo's logs. */
export function connect(deps: RailDeps): ConnectedRail {
  const connected = connectEvm(deps, { transfer: TRANSFER, createReader: createTempoReader });
  const { withdrawer } = connected;
  return {
    ...connected,
    withdrawer: {
      ...withdrawer,
      async readDestination(text, network) {
        const destination = await withdrawer.readDestination(text, network);
        return "problem" in destination || !isSystemAddress(destination.address)
          ? destination
          : { problem: "That is one of Tempo's own contracts, not a wallet. Money that is sent there is lost." };
      },
      // Tempo has no gas coin, though its nodes report a balance of one to please wallet apps.
      routeGas: async () => undefined,
    },
  };
}
