import { networksKnownOf } from "../ledger/known-money.ts";
import { least } from "../money/budget.ts";
import { type Address, networkOf, type Token } from "../money/catalog.ts";
import { formatToken } from "../money/usd.ts";
import type { Replacement } from "../payment/withdrawal.ts";
import { priceOf } from "../rails/funds.ts";
import type { Blocker, Parties } from "../rails/withdrawer.ts";
import { messageOf } from "../system/errors.ts";
import {
  EMPTYING_KEEPS_CORE_MS,
  EMPTYING_URGENT_MS,
  LONGEST_EMPTYING_WAIT_MS,
  POLL_BUSY_MS,
  POLL_IDLE_MS,
  POLL_WINDOW_MS,
  WITHDRAWAL_LIFETIME_MS,
} from "../system/limits.ts";
import { ownWallet } from "../wallet/own-wallet.ts";
import type { Withdrawing, WithdrawingDeps } from "./withdrawing.ts";

export interface EmptyingDeps extends WithdrawingDeps {
  withdrawing: Withdrawing;
  enabledNetworks(): readonly string[];
  tokens(): readonly Token[];
}

/** Where one retired wallet stands on one network. While it is `moving`, a withdrawal of its own says more. */
export type Standing = "empty" | "moving" | Blocker[];

const SWITCHED: Standing = [
  {
    problem: "The wallet that replaced it is no longer in use. Take its money with `purser wallet withdraw --from`.",
  },
];

/**
 * Moves what retired wallets hold to their successor: real money before test money, and on each network the tokens, then whatever their open payments give back, and last the
 * gas. It works from the ledger alone, so it goes on after a restart.
 */
export class Emptying {
  readonly #deps: EmptyingDeps;
  /** By wallet and network. */
  readonly #last = new Map<string, { at: number; standing: Standing }>();
  readonly #running = new Set<string>();
  #cancelTick: (() => void) | undefined;

  constructor(deps: EmptyingDeps) {
    this.#deps = deps;
  }

  start(): void {
    const { clock } = this.#deps;
    this.stop();
    const unfinished = this.#unfinished();
    if (unfinished.length > 0) this.#cancelTick = clock.after(POLL_BUSY_MS, () => this.start());
    for (const replacement of unfinished)
      for (const network of this.networksOf(replacement.retired)) void this.#stepIfDue(replacement, network);
  }

  stop(): void {
    this.#cancelTick?.();
  }

  /** Has whatever waits tried at the next tick, as when the owner has picked a relayer. */
  hurry(): void {
    for (const [key, { standing }] of this.#last) if (standing !== "empty") this.#last.delete(key);
  }

  /** Whether a core with no clients should stay for this. */
  get isBusy(): boolean {
    return this.#unfinished().some(({ at }) => this.#deps.clock.now() - at < EMPTYING_KEEPS_CORE_MS);
  }

  /** Retired wallets whose chains are still read. One that a thief emptied stays a while, so that the theft is recorded. */
  watched(): Address[] {
    const { ledger, clock } = this.#deps;
    return ledger.withdrawals
      .replacements()
      .filter(({ emptiedAt }) => emptiedAt === null || Math.abs(clock.now() - emptiedAt) < EMPTYING_URGENT_MS)
      .map(({ retired }) => retired);
  }

  /** Where a wallet is emptied. The policy says only where agents may pay, and a thief does not keep to it. */
  networksOf(retired: Address): string[] {
    const { ledger, wallet, enabledNetworks } = this.#deps;
    const known = networksKnownOf(ledger, (network) => wallet.accountOn(network, retired));
    return [...new Set([...enabledNetworks(), ...known])];
  }

  standings(retired: Address): Standing[] {
    return this.networksOf(retired).map((network) => this.#standing(retired, network));
  }

  #standing(retired: Address, network: string): Standing {
    return this.#last.get(`${retired} ${network}`)?.standing ?? "moving";
  }

  #unfinished(): Replacement[] {
    return this.#deps.ledger.withdrawals.replacements().filter(({ emptiedAt }) => emptiedAt === null);
  }

  async #stepIfDue(replacement: Replacement, network: string): Promise<void> {
    const { ledger, clock } = this.#deps;
    const { retired, at } = replacement;
    const key = `${retired} ${network}`;
    const last = this.#last.get(key);
    const waitMs = clock.now() - at < EMPTYING_URGENT_MS ? POLL_WINDOW_MS : POLL_IDLE_MS;
    if (this.#running.has(key) || (last && last.standing !== "moving" && clock.monotonic() - last.at < waitMs)) return;
    this.#running.add(key);
    try {
      this.#last.set(key, { at: clock.monotonic(), standing: await this.#step(retired, network) });
      const isEmpty = this.standings(retired).every((standing) => standing === "empty");
      if (isEmpty && ledger.withdrawals.replacementOf(retired)?.emptiedAt === null)
        ledger.noteReplacement({ ...replacement, emptiedAt: clock.now() });
    } catch (error) {
      this.#last.set(key, { at: clock.monotonic(), standing: [{ problem: messageOf(error) }] });
    } finally {
      this.#running.delete(key);
    }
  }

  async #step(retired: Address, network: string): Promise<Standing> {
    const { ledger, wallet, withdrawing, railOn, chain, enabledNetworks } = this.#deps;
    const successor = ledger.withdrawals.successorOf(retired);
    // A wallet's second account is known once its key has been read.
    for (const one of [retired, successor]) if (!wallet.accountOn(network, one)) await wallet.signerOf(one);
    const [from, to] = [retired, successor].map((one) => wallet.accountOn(network, one)) as [Address, Address];
    // One that is on its way to this wallet will have to be passed on.
    if (ledger.withdrawals.open().some((one) => one.network === network && [one.from, one.to].includes(from)))
      return "moving";
    // Nothing else reads the new wallet there, and both the statement and its own replacement must know of its money.
    if (!enabledNetworks().includes(network)) void chain.refresh(network, to);
    await withdrawing.readBalances(network, from);
    const parties = { network, from, to, signsTransactions: true };
    const waits: Blocker[] = [];
    for (const token of this.#dearestFirst(network, from)) {
      const standing = await this.#moveToken(parties, token).catch((error: unknown) => [{ problem: messageOf(error) }]);
      if (standing === "moving") return standing;
      if (standing !== "empty") waits.push(...standing);
    }
    if (waits.length > 0) return waits;

    const gas = await railOn(network).withdrawer.routeGas(parties);
    if (!gas) return "empty";
    if (this.#isAbandoned(parties.to)) return SWITCHED;
    const terms = { cause: "replacement", network, from, to: parties.to, token: null } as const;
    withdrawing.reserve({ ...terms, symbol: gas.symbol, decimals: gas.decimals }, BigInt(gas.amountAtomic), gas);
    return "moving";
  }

  /** Test money waits for this, since a relayer's free transfers may run out. It does not wait for real money that is held up. */
  #isRealMoneyMoving(retired: Address): boolean {
    const { wallet, withdrawing } = this.#deps;
    return this.networksOf(retired).some((network) => {
      if (networkOf(network).test || this.#standing(retired, network) !== "moving") return false;
      const open = withdrawing.underWay(network, wallet.accountOn(network, retired) as Address);
      return open.every(({ id }) => withdrawing.blockerOf(id) === null);
    });
  }

  /** The owner may have left the successor because its key was lost. */
  #isAbandoned(successor: Address): boolean {
    const own = ownWallet(this.#deps.ledger);
    return own !== undefined && own !== this.#deps.wallet.walletOf(successor);
  }

  /** Someone else may have the key, and may be faster with the second token than with the first. */
  #dearestFirst(network: string, from: Address): Token[] {
    const { tokens, withdrawing, chain, clock } = this.#deps;
    const worth = (token: Token): bigint =>
      priceOf({ token, amountAtomic: withdrawing.fundsOf(token, from).free }, chain.view(network, from), clock.now()) ??
      0n;
    return tokens()
      .filter((token) => token.network === network)
      .sort((a, b) => Number(worth(b) - worth(a)));
  }

  async #moveToken(parties: Parties, token: Token): Promise<Standing> {
    const { withdrawing, railOn } = this.#deps;
    const { network, from, to } = parties;
    const { free, held } = withdrawing.fundsOf(token, from);
    const rest: Standing =
      held > 0n
        ? [{ problem: `Open payments hold ${formatToken(held, token)}. What they do not take follows when they end.` }]
        : "empty";
    if (free === 0n) return rest;
    if (networkOf(network).test && this.#isRealMoneyMoving(this.#deps.wallet.walletOf(from))) return "moving";
    if (this.#isAbandoned(to)) return SWITCHED;
    const route = await railOn(network).withdrawer.route(parties, token, free);
    if ("problem" in route) return [route];
    const failure = this.#recentFailure(parties, token, route.facilitator);
    if (failure)
      return [{ problem: `${failure} Purser will try again.`, ...(route.facilitator && { relayOn: network }) }];
    const amount = least([free, withdrawing.fundsOf(token, from).free]) - route.feeInTokenAtomic;
    if (amount <= route.feeInTokenAtomic) return rest;
    const { symbol, decimals } = token;
    withdrawing.reserve({ cause: "replacement", network, from, to, token, symbol, decimals }, amount, route);
    return "moving";
  }

  /** A way that has failed twice in a row waits longer each time, so that it neither fills the ledger nor burns the gas. */
  #recentFailure({ network, from }: Parties, token: Token, facilitator: string | null): string | null {
    const { ledger, clock } = this.#deps;
    const tries = ledger.withdrawals
      .from(network, from)
      .filter((one) => one.token?.address === token.address && one.facilitator === facilitator);
    const failures = tries.length - 1 - tries.findLastIndex(({ state }) => state !== "failed");
    const last = tries.at(-1);
    const waitMs = Math.min(WITHDRAWAL_LIFETIME_MS * 2 ** (failures - 1), LONGEST_EMPTYING_WAIT_MS);
    return last && failures > 1 && Math.abs(clock.now() - last.createdAt) < waitMs ? last.failure : null;
  }
}
