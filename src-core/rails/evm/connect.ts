import { trackEndpoints } from "../endpoints.ts";
import { withFailover } from "../failover.ts";
import type { ConnectedRail, RailDeps } from "../rail.ts";
import { createHistory } from "./history.ts";
import { createReserveRail } from "./reserve.ts";
import { auditWallet } from "./watch/audit.ts";
import { EvmObserver } from "./watch/evm-observer.ts";
import { createRpcReader } from "./watch/rpc-reader.ts";
import { createEvmWithdrawer } from "./withdraw/withdrawer.ts";

/** How a chain that is built on the EVM differs in showing a payment. */
export interface Variant {
  /** Its name for the transfer that is found by its own log. */
  transfer: string;
  createReader: typeof createRpcReader;
}

export function connect(deps: RailDeps, variant?: Variant): ConnectedRail {
  const { clock, tokens, withdrawals } = deps;
  const endpoints = trackEndpoints(deps, variant?.createReader ?? createRpcReader);
  return {
    observer: (network, payer) =>
      new EvmObserver({
        network,
        payer,
        clock,
        transfer: variant?.transfer,
        tokens,
        readers: () => endpoints(network),
        withdrawals: () => withdrawals(network, payer),
        reserve: () => deps.reserveOf?.(network, payer),
      }),
    balances: (network, payer, wanted) =>
      withFailover(endpoints(network), async (reader) => {
        const head = await reader.head();
        return (await reader.state([], head.number, { payer, tokens: wanted })).balances;
      }),
    audit(open, wallet, caller) {
      const { network, payer } = wallet;
      const books = { open, tokens: tokens(), withdrawals: () => withdrawals(network, payer) };
      return withFailover(endpoints(network), (reader) => auditWallet(books, reader, wallet, caller));
    },
    history: createHistory(endpoints, tokens),
    reserve: variant ? undefined : createReserveRail(endpoints),
    withdrawer: createEvmWithdrawer(deps, endpoints),
  };
}
