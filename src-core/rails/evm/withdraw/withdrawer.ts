import { TOKENS } from "../../../money/catalog.ts";
import { rotated } from "../../failover.ts";
import type { RailDeps } from "../../rail.ts";
import type { Withdrawer } from "../../withdrawer.ts";
import type { Endpoint } from "../watch/chain-reader.ts";
import { readAddress } from "./destination.ts";
import { sharesNonce } from "./detail.ts";
import { Facilitated } from "./facilitated.ts";
import { GAS_DECIMALS, gasCoinOf, hasNoGasCoin } from "./gas-coin.ts";
import { onAnyNode } from "./node.ts";
import { lackOf, OwnGas, quoteGas } from "./own-gas.ts";

const HAS_CODE =
  "There is a contract at this address. Make sure that it can give the money back, as a smart wallet can.";

const SIGNS_NONE = "This wallet's account signs no transactions, so it cannot pay for gas.";

export function createEvmWithdrawer(deps: RailDeps, endpoints: (network: string) => Endpoint[]): Withdrawer {
  const [ownGas, facilitated] = [new OwnGas(), new Facilitated(deps)];
  /** Counts the steps of withdrawals that were blocked, so that the next step asks another endpoint first. */
  let turn = 0;
  const inTurn = (network: string): Endpoint[] => rotated(endpoints(network), turn);

  return {
    async readDestination(text, network) {
      const destination = readAddress(text, [...TOKENS, ...deps.tokens()]);
      if ("problem" in destination) return destination;
      const hasCode = await onAnyNode(network, inTurn, (node) => node.hasCode(destination.address));
      return hasCode ? { ...destination, warnings: [...destination.warnings, HAS_CODE] } : destination;
    },

    route: (parties, token, amountAtomic) =>
      onAnyNode(parties.network, inTurn, async (node) => {
        const { network, from, signsTransactions } = parties;
        const quote = await quoteGas(node, parties, token, amountAtomic, deps.withdrawals(network, from));
        // Where the fee comes out of the token, the plan says how much of it is left to withdraw.
        const isFromToken = hasNoGasCoin(network);
        if (signsTransactions && (isFromToken || quote.balance >= quote.fee)) return quote.route;
        if (signsTransactions)
          return facilitated.route(node, parties, token, lackOf(quote.mostFee - quote.balance, network, from));
        const route = isFromToken ? { problem: "" } : await facilitated.route(node, parties, token);
        return "problem" in route ? { ...route, problem: `${SIGNS_NONE} ${route.problem}`.trim() } : route;
      }),

    routeGas: (parties) =>
      onAnyNode(parties.network, inTurn, async (node) => {
        const { network, from } = parties;
        if ((await node.gasBalance(from, null)) === 0n) return undefined;
        const { route, balance, mostFee } = await quoteGas(node, parties, null, 1n, deps.withdrawals(network, from));
        // What is kept back for a rise in the price is not worth a second transfer.
        if (balance <= 2n * mostFee) return undefined;
        return {
          ...route,
          symbol: gasCoinOf(network),
          decimals: GAS_DECIMALS,
          amountAtomic: String(balance - mostFee),
        };
      }),

    excludes: sharesNonce,

    async advance(withdrawal, dispatch) {
      const { id, network, from } = withdrawal;
      const step = await onAnyNode(network, inTurn, (node) => {
        // A try on another endpoint may have signed it since.
        const all = deps.withdrawals(network, from);
        const current = all.find((one) => one.id === id) ?? withdrawal;
        return current.facilitator === null
          ? ownGas.advance(
              node,
              endpoints(network),
              current,
              all.filter((one) => sharesNonce(one, current)),
              dispatch,
            )
          : facilitated.advance(node, current, dispatch);
      });
      if (step && "problem" in step) turn++;
      return step;
    },
  };
}
