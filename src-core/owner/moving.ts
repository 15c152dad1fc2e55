import { Emptying } from "./emptying.ts";
import type { PlanningDeps } from "./plan-withdrawal.ts";
import { Withdrawing } from "./withdrawing.ts";

/** All that takes the owner's money out of a wallet. */
export interface Moving extends PlanningDeps {
  emptying: Emptying;
  /** Takes up what the ledger shows as unfinished. */
  start(): void;
  stop(): void;
}

export function createMoving(parts: Omit<PlanningDeps, "withdrawing">): Moving {
  const deps = { ...parts, withdrawing: new Withdrawing(parts) };
  const workers = [deps.withdrawing, new Emptying(deps)] as const;
  return {
    ...deps,
    emptying: workers[1],
    start() {
      for (const worker of workers) worker.start();
    },
    stop() {
      for (const worker of workers) worker.stop();
    },
  };
}
