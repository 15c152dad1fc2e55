import { networkOf } from "../money/catalog.ts";
import type { Blocker } from "./withdrawer.ts";

/** The order in which the owner cares about networks. */
export function realFirst(a: string, b: string): number {
  return Number(networkOf(a).test) - Number(networkOf(b).test);
}

/**
 * Says all that holds some transfers up, with each reason once and the gas to send in one sentence. While real money needs gas,
 * the owner is not asked for test money's too. `relayOn` is a network where picking a relayer could help.
 */
export function obstacleOf(blockers: readonly Blocker[]): { problem: string; relayOn: string | null } {
  const reasons = new Set(blockers.flatMap(({ problem }) => problem.split(/(?<=\.) (?=[A-Z])/)));
  const [relayOn = null] = blockers.flatMap((one) => one.relayOn ?? []).sort(realFirst);
  const lacks = blockers.flatMap(({ gas }) => gas ?? []);
  const real = lacks.filter(({ network }) => !networkOf(network).test);
  // The margin on one transfer's gas covers a second token's.
  const needed = [...Map.groupBy(real.length > 0 ? real : lacks, ({ network }) => network).values()].flatMap((all) =>
    all.slice(0, 1),
  );
  const isRelayable = needed.some(({ network }) => blockers.some((one) => one.relayOn === network));
  const lead = isRelayable ? "Without a relayer the wallet needs gas" : "Only gas can move this money";
  const sums = needed.map(({ amount, wallet, network }) => `${amount} to ${wallet} on ${networkOf(network).name}`);
  if (sums.length > 0) reasons.add(`${lead}: send ${sums.join(", and ")}.`);
  return { problem: [...reasons].filter(Boolean).join(" "), relayOn };
}
