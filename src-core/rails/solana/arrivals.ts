import { ignoreEndpointFailure } from "../failover.ts";
import type { AccountHistory, ArrivalSearch } from "../history.ts";
import type { RailDeps } from "../rail.ts";
import { checkedBalance } from "./cursor.ts";
import { listPages, readMovements } from "./history.ts";
import { accountOf, type TokenAccount } from "./movement.ts";
import type { Node, Nodes } from "./node.ts";

async function findOn(node: Node, account: TokenAccount, search: ArrivalSearch): Promise<void> {
  await node.checkCluster();
  for await (const page of listPages(node, account, search.throughBlock, ({ slot }) => slot > search.afterBlock)) {
    for await (const { id, signature, slot, blockTime, change, from } of readMovements(node, account, page)) {
      if (change > 0n) search.found([{ id, block: slot, time: blockTime, from, txHash: signature, amount: change }]);
      if (search.isOver()) return;
    }
  }
}

export function createAccountHistory({ tokens }: RailDeps, nodes: Nodes): AccountHistory {
  return {
    checked: checkedBalance,
    async findArrivals(search) {
      const token = tokens().find(({ network, address }) => network === search.network && address === search.token);
      if (!token) return;
      const account = await accountOf(search.address, token);
      for (const node of nodes.all(search.network))
        if (!search.isOver()) await findOn(node, account, search).catch(ignoreEndpointFailure);
    },
  };
}
