import { explainFailure } from "../failover.ts";
import type { RailDeps } from "../rail.ts";
import { Relayers } from "../relayers.ts";
import type { Withdrawer } from "../withdrawer.ts";
import { isAddress } from "./address.ts";
import type { Node, Nodes } from "./node.ts";
import { checkDestination, type RouteDetail, routeByRelayer, routeSol, routeToken } from "./withdrawal-route.ts";
import { WithdrawalSteps } from "./withdrawal-step.ts";

/** The text is not repeated: it may be a private key. */
const NO_ADDRESS =
  "That is not a Solana address. One has 32 to 44 letters and digits; names such as .sol are not looked up.";

export function createWithdrawer(deps: RailDeps, nodes: Nodes): Withdrawer {
  const relayers = new Relayers(deps);
  const steps = new WithdrawalSteps(relayers);
  const onAnyNode = <T>(network: string, work: (node: Node) => Promise<T>): Promise<T> =>
    nodes.onAny(network, work).catch(explainFailure(network));

  return {
    async readDestination(given, network) {
      const text = given.trim();
      return isAddress(text) ? onAnyNode(network, (node) => checkDestination(node, text)) : { problem: NO_ADDRESS };
    },
    route: (parties, token) =>
      onAnyNode(parties.network, (node) =>
        routeToken(node, relayers, parties, token, deps.withdrawals(parties.network, parties.from)),
      ),
    routeGas: (parties) => onAnyNode(parties.network, (node) => routeSol(node, parties)),
    async passOn(withdrawal) {
      const { lacks, tried = [] } = withdrawal.detail as RouteDetail;
      const more = { ...(lacks && { lacks }), tried: [...tried, withdrawal.facilitator as string] };
      const route = await routeByRelayer(relayers, withdrawal, more);
      return "problem" in route ? undefined : route;
    },
    excludes: () => false,
    advance: (withdrawal, dispatch) =>
      onAnyNode(withdrawal.network, async (node) => {
        const { id, network, from } = withdrawal;
        // A try on another endpoint may have signed it since, and its blockhash must stay.
        const current = deps.withdrawals(network, from).find((one) => one.id === id) ?? withdrawal;
        const step = await steps.advance(node, current, dispatch);
        if (step && "problem" in step) nodes.demote(network, node);
        return step;
      }),
  };
}
