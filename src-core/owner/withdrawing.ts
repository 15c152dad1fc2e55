import type { Ledger } from "../ledger/ledger.ts";
import { isFromBackup } from "../ledger/restoration.ts";
import { leftOf } from "../money/budget.ts";
import { type Address, networkOf, type Token } from "../money/catalog.ts";
import { newId } from "../payment/new-id.ts";
import type { Withdrawal } from "../payment/withdrawal.ts";
import { currentBalance } from "../rails/funds.ts";
import { obstacleOf } from "../rails/obstacle.ts";
import type { ConnectedRail } from "../rails/rail.ts";
import type { Chain } from "../rails/reconciler.ts";
import type { Blocker, Dispatch, Route } from "../rails/withdrawer.ts";
import type { Clock } from "../system/clock.ts";
import { messageOf, UserError } from "../system/errors.ts";
import { PLAN_LIFETIME_MS, POLL_BUSY_MS, POLL_IDLE_MS, WITHDRAWAL_LIFETIME_MS } from "../system/limits.ts";
import { signFor } from "../wallet/gate.ts";
import type { Wallet } from "../wallet/wallet.ts";

export interface WithdrawingDeps {
  ledger: Ledger;
  clock: Clock;
  wallet: Pick<Wallet, "signerOf" | "accountOn" | "walletOf">;
  chain: Chain;
  railOn(network: string): ConnectedRail;
}

export type WithdrawalTerms = Pick<Withdrawal, "cause" | "network" | "from" | "to" | "token" | "symbol" | "decimals">;

/** Writes withdrawals down, and takes each open one further until the chain has ended it, after a restart too. */
export class Withdrawing {
  readonly #deps: WithdrawingDeps;
  /** The open withdrawals that are being followed, each with what holds it up. */
  readonly #following = new Map<string, Blocker | undefined>();
  readonly #waits = new Set<() => void>();
  #isStopped = false;

  constructor(deps: WithdrawingDeps) {
    this.#deps = deps;
  }

  start(): void {
    for (const { id } of this.#deps.ledger.withdrawals.open()) {
      if (this.#following.has(id)) continue;
      this.#following.set(id, undefined);
      void this.#follow(id);
    }
  }

  stop(): void {
    this.#isStopped = true;
    for (const cancel of this.#waits) cancel();
  }

  blockerOf(id: string): string | null {
    const blocker = this.#following.get(id);
    return (blocker && obstacleOf([blocker]).problem) || null;
  }

  /** Its network, if what holds it up is that no relayer sends it. */
  relayOn(id: string): string | null {
    return this.#following.get(id)?.relayOn ?? null;
  }

  /** A wallet makes one at a time on a network, so a command that is repeated after a crash finds the first. */
  underWay(network: string, from: Address): Withdrawal[] {
    return this.#deps.ledger.withdrawals.open().filter((one) => one.network === network && one.from === from);
  }

  /** On most chains a signed transaction never expires, so one that does not go through can only be ended by another that excludes it. */
  isStalled({ id, network, state, facilitator, createdAt }: Withdrawal): boolean {
    if (this.#deps.railOn(network).withdrawer.expires) return false;
    const isLate = Math.abs(this.#deps.clock.now() - createdAt) > WITHDRAWAL_LIFETIME_MS;
    return state === "sent" && facilitator === null && (isLate || this.blockerOf(id) !== null);
  }

  /** Reads the balances anew. Unlike a payment, a withdrawal does not go ahead without them. */
  async readBalances(network: string, from: Address): Promise<void> {
    const { chain } = this.#deps;
    const problem = (await chain.refresh(network, from)) ? chain.view(network, from)?.problem : "it took too long";
    if (problem) throw new UserError(`${networkOf(network).name} cannot be read: ${problem}.`);
  }

  /**
   * From the last reading. The watcher ends a hold in the same step in which it shows the lower balance.
   * A withdrawal that is `inPlaceOfOpen` ones may use what they hold.
   */
  fundsOf(token: Token, from: Address, inPlaceOfOpen = false): { free: bigint; held: bigint } {
    const { chain, ledger } = this.#deps;
    const ofToken = currentBalance(token, chain.view(token.network, from));
    if (!ofToken)
      throw new UserError(
        `${networkOf(token.network).name}'s balances are out of date. Check its endpoint, and this machine's clock.`,
      );
    const balance = ofToken.balance ?? 0n;
    const held = ledger.held("token", token, from) - (inPlaceOfOpen ? ledger.withdrawals.held(token, from) : 0n);
    return { free: leftOf(balance, held), held };
  }

  /** Call it with no wait since `fundsOf`, so that no payment can have taken the same money. */
  reserve(terms: WithdrawalTerms, amount: bigint, route: Route): Withdrawal {
    const { ledger, clock, railOn } = this.#deps;
    const { facilitator, detail, feeInTokenAtomic } = route;
    const { withdrawer } = railOn(terms.network);
    if (!this.underWay(terms.network, terms.from).every((other) => withdrawer.excludes(route, other)))
      throw new UserError("Another withdrawal has just begun.");
    const withdrawal: Withdrawal = {
      id: newId(),
      state: "reserved",
      createdAt: clock.now(),
      ...terms,
      amountAtomic: String(amount),
      heldAtomic: String(amount + feeInTokenAtomic),
      facilitator,
      detail,
      finding: null,
      failure: null,
    };
    ledger.noteWithdrawal(withdrawal);
    this.start();
    return withdrawal;
  }

  async #follow(id: string): Promise<void> {
    const { ledger, clock } = this.#deps;
    const startedAt = clock.monotonic();
    while (!this.#isStopped) {
      try {
        await this.#step(ledger.withdrawals.get(id) as Withdrawal);
        if (!this.#following.has(id)) return;
      } catch (error) {
        this.#following.set(id, { problem: messageOf(error).split("\n")[0] as string });
      }
      if (this.#isStopped) return;
      const { promise, resolve } = Promise.withResolvers<void>();
      const isSlow = clock.monotonic() - startedAt > 2 * WITHDRAWAL_LIFETIME_MS;
      const cancel = clock.after(isSlow ? POLL_IDLE_MS : POLL_BUSY_MS, resolve);
      this.#waits.add(cancel);
      await promise;
      this.#waits.delete(cancel);
    }
  }

  async #step(withdrawal: Withdrawal): Promise<void> {
    const { ledger, chain, railOn } = this.#deps;
    const { id, network, from, state } = withdrawal;
    const failure = state === "reserved" && this.#whyNotToSign(withdrawal);
    if (failure) {
      ledger.changeWithdrawal(id, { type: "failed", failure, finding: null });
      return void this.#following.delete(id);
    }
    const step = await railOn(network).withdrawer.advance(withdrawal, this.#dispatch(withdrawal));
    if (!step || "problem" in step) return void this.#following.set(id, step);
    // Payments must see the lower balance before the hold on it ends.
    await chain.refresh(network, from);
    const next = step.type === "failed" ? await this.#nextRoute(withdrawal) : undefined;
    ledger.changeWithdrawal(id, step);
    this.#following.delete(id);
    if (next) this.#passOn(withdrawal, next);
  }

  #whyNotToSign({ id, createdAt }: Withdrawal): string | undefined {
    const { ledger, clock } = this.#deps;
    if (isFromBackup(ledger, id))
      return "It had only begun when the backup was made, so it is not sent from here. The old machine may have sent it.";
    // Nobody expects money to move days after the command that a crash cut short.
    if (Math.abs(clock.now() - createdAt) <= WITHDRAWAL_LIFETIME_MS) return undefined;
    return `It could not be signed in time, so nothing was sent. ${this.blockerOf(id) ?? ""}`.trim();
  }

  /** A replacement tries again by itself. The owner's own transfer is passed on only while they can still be expecting it. */
  async #nextRoute(withdrawal: Withdrawal): Promise<Route | undefined> {
    const { id, cause, facilitator, createdAt, network } = withdrawal;
    const isRecent = Math.abs(this.#deps.clock.now() - createdAt) < PLAN_LIFETIME_MS;
    if (cause !== "owner" || facilitator === null || !isRecent) return undefined;
    // The machine that made the backup may have passed it on already.
    if (isFromBackup(this.#deps.ledger, id)) return undefined;
    return this.#deps.railOn(network).withdrawer.passOn?.(withdrawal);
  }

  /** Call it with no wait since the first one ended, so that the amount stays held. */
  #passOn({ cause, network, from, to, token, symbol, decimals, amountAtomic }: Withdrawal, route: Route): void {
    this.reserve({ cause, network, from, to, token, symbol, decimals }, BigInt(amountAtomic), route);
  }

  /** The one place where a withdrawal is signed. */
  #dispatch({ id, from }: Withdrawal): Dispatch {
    const { ledger, clock, wallet } = this.#deps;
    return {
      async sign(what) {
        await ledger.durable();
        return signFor({ kind: "withdrawal", id }, await wallet.signerOf(from), { ledger, clock })(what as never);
      },
      async markAsSent(detail) {
        const stored = ledger.withdrawals.get(id);
        if (stored?.state !== "sent" || JSON.stringify(stored.detail) !== JSON.stringify(detail))
          ledger.changeWithdrawal(id, { type: "sent", detail });
        await ledger.durable();
      },
    };
  }
}
