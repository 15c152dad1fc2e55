import type { MoveView, ReplacementPlan } from "../ipc/withdrawal-methods.ts";
import { leftOf } from "../money/budget.ts";
import { usesSecondKey } from "../money/catalog.ts";
import { obstacleOf, realFirst } from "../rails/obstacle.ts";
import type { Blocker } from "../rails/withdrawer.ts";
import { leavingWarnings } from "../reserve/leaving.ts";
import { UserError } from "../system/errors.ts";
import type { Emptying } from "./emptying.ts";
import { moveView, type Plan, type PlanningDeps } from "./plan-withdrawal.ts";

function explain(error: unknown): { problem: string } {
  if (!(error instanceof UserError)) throw error;
  return { problem: error.message };
}

/**
 * Makes the next key, in memory only, and finds what would move to it. Neither a chain that cannot be read nor a lack of
 * gas stands in the way: a leaked key should stop paying now, and the money follows when it can.
 */
export async function planReplacement(
  deps: PlanningDeps & { emptying: Emptying },
  keyFile: string | undefined,
): Promise<Plan<ReplacementPlan, void>> {
  const { wallet, withdrawing, emptying, railOn } = deps;
  const successor = await wallet.nextKey(keyFile);
  const [warnings, blockers] = [leavingWarnings(deps.ledger), [] as Blocker[]];

  async function movesOn(network: string): Promise<MoveView[]> {
    const [from, to] = [wallet.accountOn(network, successor.retired) as string, successor.accountOn(network)];
    await withdrawing.readBalances(network, from);
    const moves: MoveView[] = [];
    for (const token of deps.tokens().filter((one) => one.network === network)) {
      const { free, held } = withdrawing.fundsOf(token, from);
      if (free + held === 0n) continue;
      const parties = { network, from, to, signsTransactions: true };
      const route = await railOn(network).withdrawer.route(parties, token, free).catch(explain);
      const fee = "problem" in route ? 0n : route.feeInTokenAtomic;
      moves.push(moveView(token, leftOf(free, fee), held, route));
      if ("problem" in route) blockers.push(route);
    }
    return moves;
  }

  const networks = emptying.networksOf(successor.retired);
  const moves = await Promise.all(
    networks.toSorted(realFirst).map((network) =>
      movesOn(network).catch((error: unknown) => {
        warnings.push(`${explain(error).problem} Any money there moves once it can be read.`);
        return [];
      }),
    ),
  );
  const second = networks.find(usesSecondKey);
  if (second) warnings.push(`Its Solana address will be ${successor.accountOn(second)}.`);
  if (wallet.view.source !== "keychain" || keyFile !== undefined)
    warnings.push(
      keyFile === undefined
        ? "The new key goes in the keychain. Remove the old key from each client's settings: a client that names it is refused."
        : "Set PURSER_KEY_FILE to the new file for each client and for the `purser` command: any that names the old key is refused.",
    );
  return {
    view: {
      from: wallet.view.address as string,
      to: successor.shown,
      keyFile: keyFile ?? null,
      moves: moves.flat(),
      warnings,
      obstacle: blockers.length > 0 ? obstacleOf(blockers) : null,
    },
    async carryOut() {
      await successor.takeOver();
      emptying.start();
    },
  };
}
