import type { MoveView, WithdrawalPlan, WithdrawalRequest } from "../ipc/withdrawal-methods.ts";
import { least } from "../money/budget.ts";
import { type Address, findNetwork, lowerAddress, NETWORKS, networkOf, type Token } from "../money/catalog.ts";
import { formatToken, parseToken } from "../money/usd.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";
import type { Draws } from "../purchase/call.ts";
import { obstacleOf } from "../rails/obstacle.ts";
import { railOf } from "../rails/rails.ts";
import type { Relayers } from "../rails/relayers.ts";
import type { Blocker, Route } from "../rails/withdrawer.ts";
import { UserError } from "../system/errors.ts";
import { relayerLabel } from "../system/known-relayers.ts";
import { DAY } from "../system/limits.ts";
import type { Wallet } from "../wallet/wallet.ts";
import type { EmptyingDeps } from "./emptying.ts";

export interface PlanningDeps extends EmptyingDeps {
  wallet: Wallet;
  draws?: Draws;
  /** For any other transfer of the owner's that is already signed. */
  relayers: Relayers;
}

/** What the owner is shown, and what carries out just that. */
export interface Plan<View, Result> {
  view: Omit<View, "planId">;
  carryOut(): Promise<Result>;
}

function unlessBlocked<T extends object>(value: T | Blocker): T {
  if ("problem" in value) throw new UserError(obstacleOf([value]).problem);
  return value;
}

export function moveView(token: Token, amount: bigint, held: bigint, route: Route | Blocker): MoveView {
  const { name: networkName, test } = networkOf(token.network);
  const fee =
    "problem" in route
      ? null
      : route.facilitator === null
        ? `The wallet pays about ${route.fee} for gas.`
        : `The relayer ${relayerLabel(route.facilitator)} pays for the gas. If it fails, any other that you picked is asked.`;
  return {
    networkName,
    test,
    amount: formatToken(amount, token),
    held: held > 0n ? formatToken(held, token) : null,
    fee,
  };
}

function walletOf({ wallet, ledger }: PlanningDeps, named: string | undefined): Address {
  if (named === undefined) {
    if (wallet.address === null) throw new UserError(wallet.missing.message);
    return wallet.address;
  }
  const own = [wallet.address, ...ledger.withdrawals.replacements().map(({ retired }) => retired)];
  const found = own.find((address) => address === wallet.walletOf(lowerAddress(named.trim())));
  if (!found) throw new UserError("The address to withdraw from is neither the wallet nor a retired one.");
  return found;
}

/** The policy's `networks` says where agents may pay. The owner may take money from any that Purser knows. */
function networksOf({ enabledNetworks }: PlanningDeps, named: string | undefined): readonly string[] {
  if (named === undefined) {
    if (enabledNetworks().length === 0)
      throw new UserError("No network is enabled, so name the one that has the money.");
    return enabledNetworks();
  }
  const network = findNetwork(named.trim());
  if (network) return [network.id];
  throw new UserError(`Purser knows no such network. Name one of ${NETWORKS.map(({ slug }) => slug).join(", ")}.`);
}

/** It never guesses between two balances, nor passes over a network that cannot be read. */
async function tokenOf(deps: PlanningDeps, wallet: Address, request: WithdrawalRequest): Promise<Token> {
  const from = (network: string): Address => deps.wallet.accountOn(network, wallet) as Address;
  const networks = networksOf(deps, request.network).filter(from);
  if (networks.length === 0) throw new UserError("This wallet has no account on that network.");
  const all = deps.tokens().filter(({ network }) => networks.includes(network));
  const wanted = request.token?.trim().toLowerCase();
  const named = all.filter(({ symbol, address }) =>
    [undefined, symbol.toLowerCase(), address.toLowerCase()].includes(wanted),
  );
  if (named.length === 0)
    throw new UserError(
      `There is no such token. Name one of ${[...new Set(all.map(({ symbol }) => symbol))].join(", ")}.`,
    );
  await Promise.all(networks.map((network) => deps.withdrawing.readBalances(network, from(network))));
  const funded = named.filter((token) =>
    Object.values(deps.withdrawing.fundsOf(token, from(token.network))).some(Boolean),
  );
  if (funded.length <= 1) return funded[0] ?? (named[0] as Token);
  const choices = funded.map(({ symbol, network }) => `${symbol} on ${networkOf(network).slug}`);
  throw new UserError(`The wallet holds ${choices.join(", and ")}. Name the network and the token.`);
}

/** Checks a request against the chain, and finds its route. It writes nothing. */
export async function planWithdrawal(
  deps: PlanningDeps,
  request: WithdrawalRequest,
): Promise<Plan<WithdrawalPlan, Withdrawal>> {
  const { ledger, wallet, clock, withdrawing, railOn } = deps;
  const named = walletOf(deps, request.from);
  // Its accounts are known once its key has been read.
  await wallet.signerOf(named);
  const token = await tokenOf(deps, named, request);
  const { network, symbol, decimals } = token;
  const from = wallet.accountOn(network, named) as Address;
  const [{ withdrawer }, { showAddress }] = [railOn(network), railOf(network)];
  const isAll = request.amount.trim().toLowerCase() === "all";
  const asked = isAll ? undefined : parseToken(request.amount, token);
  if (!isAll && !asked)
    throw new UserError(`The amount must be "all", or a number above 0 with at most ${decimals} decimals, like 12.50.`);
  const { address: to, warnings } = unlessBlocked(await withdrawer.readDestination(request.to, network));

  const stalled = withdrawing.underWay(network, from).filter((one) => withdrawing.isStalled(one));
  const inWallet = (): { free: bigint; held: bigint } => withdrawing.fundsOf(token, from, stalled.length > 0);
  // An amount that the wallet cannot cover may count on today's draw from the reserve, until that has been taken.
  const isShort = asked !== undefined && asked > inWallet().free;
  if (isShort) await deps.draws?.refresh(network);
  let toDraw = (isShort && deps.draws?.drawable(token, from)?.amountAtomic) || 0n;
  const fundsNow = (): { free: bigint; held: bigint } => ({ ...inWallet(), free: inWallet().free + toDraw });

  /** The most that may go now, up to `limit`. */
  function amountWithin(limit: bigint | undefined, fee: bigint): bigint {
    if (to === from) throw new UserError(`${showAddress(to)} is the wallet itself.`);
    if (ledger.withdrawals.replacementOf(wallet.walletOf(to)))
      throw new UserError(`${showAddress(to)} is a retired wallet, whose key may have leaked.`);
    if ((ledger.reserves.get(to)?.state ?? "open") !== "open")
      throw new UserError(`${showAddress(to)} is an emptied reserve, whose old draws a deposit would revive.`);
    const other = withdrawing.underWay(network, from).find(({ id }) => !stalled.some((one) => one.id === id));
    if (other)
      throw new UserError(
        `A withdrawal to ${showAddress(other.to)} is still under way, and will finish by itself. \`purser wallet withdrawals\` shows it.`,
      );
    const { free, held } = fundsNow();
    const most = free - fee;
    if (most >= (asked ?? 1n)) return limit !== undefined && limit < most ? limit : most;
    const ofHolds = held > 0n ? ` Open payments hold ${formatToken(held, token)} until they end.` : "";
    const ofFee = fee > 0n ? ` Up to ${formatToken(fee, token)} is needed for gas.` : "";
    const what = most > 0n ? `Only ${formatToken(most, token)}` : `No ${symbol}`;
    throw new UserError(`${what} can be withdrawn on ${networkOf(network).name}.${ofHolds}${ofFee}`);
  }

  async function findRoute(limit: bigint | undefined): Promise<Route | Blocker> {
    const { signsTransactions } = await wallet.signerOf(from);
    const parties = { network, from, to, signsTransactions };
    const route = await withdrawer.route(parties, token, least([amountWithin(limit, 0n), inWallet().free]));
    // Also once they have ended: the owner was told that only one would go.
    if (stalled.every((one) => !("problem" in route) && withdrawer.excludes(route, one))) return route;
    throw new UserError(
      "facilitator" in route && route.facilitator === null
        ? "The chain has just decided the earlier withdrawal, so this one was not sent. `purser wallet withdrawals` shows how."
        : "An earlier withdrawal is still under way. The wallet needs more gas to send another in its place.",
    );
  }

  const shownRoute = await findRoute(asked);
  const shown = amountWithin(asked, "problem" in shownRoute ? 0n : shownRoute.feeInTokenAtomic);
  const isRepeat = ledger.withdrawals
    .from(network, from)
    .some(
      (one) =>
        one.state === "settled" &&
        one.to === to &&
        one.amountAtomic === String(shown) &&
        clock.now() - one.createdAt < DAY,
    );
  return {
    view: {
      ...moveView(token, shown, fundsNow().held, shownRoute),
      from: showAddress(from),
      to: showAddress(to),
      obstacle: "problem" in shownRoute ? obstacleOf([shownRoute]) : null,
      warnings: [
        ...warnings,
        ...(toDraw > 0n ? [`Today's ${formatToken(toDraw, token)} is drawn from the reserve first.`] : []),
        ...(isRepeat ? ["The same amount already went to this address in the last day."] : []),
        ...stalled.map(
          (one) =>
            `This is in place of the ${formatToken(BigInt(one.amountAtomic), one)} to ${showAddress(one.to)}, which has not gone through. Only one of them can go, and it may still be that one.`,
        ),
      ],
    },
    // Payments have gone on meanwhile, so "all" may have become less. It never becomes more than was shown.
    async carryOut() {
      const wasRelayed = unlessBlocked(shownRoute).facilitator !== null;
      const undrawn = toDraw > 0n ? await deps.draws?.draw(token, from) : undefined;
      if (undrawn)
        throw new UserError(
          "Today's allowance could not be drawn, so nothing was sent. `purser reserve show` says why.",
        );
      toDraw = 0n;
      await withdrawing.readBalances(network, from);
      const route = unlessBlocked(await findRoute(shown));
      if (wasRelayed !== (route.facilitator !== null))
        throw new UserError("Who pays for the gas has changed since this was shown. Nothing was sent; start again.");
      const terms = { cause: "owner", network, from, to, token, symbol, decimals } as const;
      const withdrawal = withdrawing.reserve(terms, amountWithin(shown, route.feeInTokenAtomic), route);
      await ledger.durable();
      return withdrawal;
    },
  };
}
