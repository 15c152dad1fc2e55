import type { ConnectedRail, RailDeps } from "../rail.ts";
import { createAccountHistory } from "./arrivals.ts";
import { auditWallet } from "./audit.ts";
import { Nodes } from "./node.ts";
import { createObserver } from "./observer.ts";
import { createPayeeCheck } from "./payees.ts";
import { createWithdrawer } from "./withdrawer.ts";

export function connect(deps: RailDeps): ConnectedRail {
  const nodes = new Nodes(deps);
  return {
    observer: (network, payer) => createObserver(deps, nodes, network, payer),
    async balances(network, account, tokens) {
      const { balances } = await nodes.onAny(network, (node) => node.state(account, tokens));
      return tokens.map(({ address }) => balances.get(address));
    },
    checkPayees: createPayeeCheck(deps, nodes),
    audit: (payments, wallet, caller) =>
      nodes.onAny(wallet.network, (node) => auditWallet(deps, node, payments, wallet, caller)),
    history: createAccountHistory(deps, nodes),
    withdrawer: createWithdrawer(deps, nodes),
  };
}
