import type { StatusView } from "../../ipc/views.ts";
import { networkOf } from "../../money/catalog.ts";
import type { ChainView } from "../../rails/observer.ts";
import type { Core } from "../core.ts";

type Problem = StatusView["problems"][number];

const HOLD_UNDECIDED: Problem = {
  code: "hold_undecided",
  message:
    "A payment has expired and the chain has not shown what became of it, so its amount is still held. The owner can end such holds with `purser count-as-spent`.",
};

function problemOf(name: string, { problem, logsProblem, catchingUp }: ChainView): Problem | undefined {
  const unreadable = (what: string): Problem => ({
    code: "chain_unreadable",
    message: `${name} cannot be read: ${what}. Payments go on, and their holds stay until it can.`,
  });
  if (problem) return unreadable(problem);
  if (logsProblem) return unreadable(`for the logs of some blocks, ${logsProblem}`);
  if (!catchingUp) return undefined;
  return {
    code: "chain_catching_up",
    message: `${name} is still being read for payments that were open while Purser was away. Payments go on.`,
  };
}

/** The last reading of the wallet's account on a network. */
export function viewOn({ reconciler, wallet }: Core, network: string): ChainView | null {
  const account = wallet.accountOn(network);
  return account === null ? null : reconciler.view(network, account);
}

/** What has not been read or decided. None of it stops a payment. */
export function chainProblems(core: Core, networks: string[]): Problem[] {
  const ofNetworks = networks.flatMap((id) => {
    const view = viewOn(core, id);
    return (view && problemOf(networkOf(id).name, view)) ?? [];
  });
  return core.reconciler.undecided(1).length > 0 ? [...ofNetworks, HOLD_UNDECIDED] : ofNetworks;
}
