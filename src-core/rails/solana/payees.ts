import { AccountState, getTokenDecoder, getTokenSize } from "@solana-program/token";
import type { Address, Token } from "../../money/catalog.ts";
import { SOLANA_PAYEE_MEMORY } from "../../system/limits.ts";
import { EndpointsFailed } from "../failover.ts";
import type { ConnectedRail, RailDeps } from "../rail.ts";
import { dataOf, type Nodes } from "./node.ts";
import { tokenAccountOf } from "./transaction.ts";

/** A transfer into a token account that is missing or frozen fails, after its signature has tied up the money. */
export function createPayeeCheck({ clock }: RailDeps, nodes: Nodes): NonNullable<ConnectedRail["checkPayees"]> {
  /** Readings under way, and recent ones that found nothing wrong. */
  const known = new Map<string, { at: number; problem: Promise<string | undefined> }>();

  async function readProblem(payee: Address, token: Token): Promise<string | undefined> {
    const account = await tokenAccountOf(payee, token);
    const found = await nodes.onAny(token.network, (node) => node.newestAccount(account));
    const data = dataOf(found, getTokenSize());
    if (!data) return `has no ${token.symbol} account`;
    return getTokenDecoder().decode(data).state === AccountState.Frozen
      ? `has a frozen ${token.symbol} account`
      : undefined;
  }

  async function problemOf(payee: Address, token: Token): Promise<string | undefined> {
    const [key, now] = [`${token.network} ${token.address} ${payee}`, clock.monotonic()];
    const last = known.get(key);
    const isRecent = last !== undefined && now - last.at < SOLANA_PAYEE_MEMORY.ms;
    const reading = isRecent ? last : { at: now, problem: readProblem(payee, token) };
    if (known.size >= SOLANA_PAYEE_MEMORY.most) known.clear();
    known.set(key, reading);
    try {
      const problem = await reading.problem;
      if (problem) known.delete(key);
      return problem;
    } catch (error) {
      known.delete(key);
      // As with a balance, what cannot be read blocks nothing.
      if (error instanceof EndpointsFailed) return undefined;
      throw error;
    }
  }

  return async ({ token, payTo, splits = [] }) => {
    const payees = [payTo, ...splits.filter(({ opensAccount }) => !opensAccount).map((split) => split.payTo)];
    const problems = await Promise.all(payees.map((payee) => problemOf(payee, token)));
    const place = problems.findIndex(Boolean);
    if (place < 0) return undefined;
    return {
      code: "unsupported_terms",
      message: `The payee ${payees[place]} ${problems[place]} on Solana, so no payment can reach it. Only the merchant can put that right.`,
    };
  };
}
