import type { ConnectedRail, RailDeps } from "../rail.ts";
import { auditOnAnyEndpoint } from "./watch/audit.ts";
import { createEndpoints } from "./watch/endpoints.ts";
import { createEvmObserver } from "./watch/evm-observer.ts";
import { createEvmWithdrawer } from "./withdraw/withdrawer.ts";

export function connect(deps: RailDeps): ConnectedRail {
  const { clock, tokens, withdrawals } = deps;
  const endpoints = createEndpoints(deps.transport, deps.endpointUrls);
  return {
    observer: (network, payer) =>
      createEvmObserver({
        network,
        payer,
        clock,
        tokens,
        readers: () => endpoints(network),
        withdrawals: () => withdrawals(network, payer),
      }),
    audit(open, wallet, caller) {
      const { network, payer } = wallet;
      const books = { open, tokens: tokens(), withdrawals: () => withdrawals(network, payer) };
      return auditOnAnyEndpoint(books, endpoints(network), wallet, caller);
    },
    withdrawer: createEvmWithdrawer(deps, endpoints),
  };
}
