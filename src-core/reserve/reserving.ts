import type { Address, Token } from "../money/catalog.ts";
import type { Reserve } from "../payment/reserve.ts";
import { dayOf } from "../payment/reserve.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Drawable, Draws } from "../purchase/call.ts";
import { waitAtMost } from "../system/clock.ts";
import { UserError } from "../system/errors.ts";
import {
  CHAIN_WAIT_MS,
  EMPTYING_KEEPS_CORE_MS,
  EMPTYING_URGENT_MS,
  POLL_BUSY_MS,
  POLL_IDLE_MS,
  RESERVE_IDLE_MS,
} from "../system/limits.ts";
import type { ReserveDeps } from "./deps.ts";
import { Drawing } from "./drawing.ts";
import { Keeper } from "./keeper.ts";

/** Every reserve that the ledger knows: when each is read, what a payment may draw, and sending one home. */
export class Reserving implements Draws {
  readonly deps: ReserveDeps;
  /** Reserves whose draws are written, but might not survive a power cut yet. They are shown to nobody. */
  readonly unsynced = new Set<Address>();
  readonly #keepers = new Map<Address, Keeper>();
  readonly #drawings = new Map<Address, Drawing>();
  readonly #polling = new Set<Keeper>();
  #cancelTick: (() => void) | undefined;

  constructor(deps: ReserveDeps) {
    this.deps = deps;
  }

  start(): void {
    this.#cancelTick?.();
    this.#cancelTick = this.deps.clock.after(POLL_BUSY_MS, () => this.start());
    // A ledger that cannot be read already stops payments, and says so there.
    this.poll().catch(() => {});
  }

  stop(): void {
    this.#cancelTick?.();
    for (const keeper of this.#keepers.values()) keeper.isStopped = true;
  }

  keeperOf({ address, token }: { address: Address; token: Token }): Keeper {
    const keeper = this.#keepers.get(address);
    if (keeper?.token.network === token.network) return keeper;
    return this.#keepers.set(address, new Keeper(this.deps, address, token)).get(address) as Keeper;
  }

  /** Oldest first. */
  get keepers(): Keeper[] {
    const { reserves } = this.deps.ledger;
    const withdrawn = reserves.transfers().filter(({ state, from }) => state === "sent" && !reserves.get(from));
    const all = [...reserves.all(), ...withdrawn.map(({ from, token }) => ({ address: from, token }))];
    return [...new Set(all.map((one) => this.keeperOf(one)))];
  }

  /** One step for each reserve that is due one. */
  async poll(): Promise<void> {
    const due = this.keepers.filter((keeper) => !this.#polling.has(keeper) && this.#isDue(keeper));
    for (const keeper of due) this.#polling.add(keeper);
    await Promise.all(due.map((keeper) => keeper.step().then(() => this.#polling.delete(keeper))));
  }

  /** Reads them now, but gives up waiting after a few seconds. */
  read(keepers: readonly Keeper[] = this.keepers): Promise<void> {
    return waitAtMost(this.deps.clock, CHAIN_WAIT_MS, Promise.all(keepers.map((keeper) => keeper.step())));
  }

  /** Whether a core with no clients should stay for this. */
  get isBusy(): boolean {
    return this.keepers.some((keeper) => this.#isMoving(keeper, EMPTYING_KEEPS_CORE_MS));
  }

  /** Wallets that a reserve can still pay. One that was replaced is watched for as long. */
  watched(network: string): Address[] {
    return this.deps.ledger.reserves
      .all()
      .filter((one) => one.token.network === network && (one.state !== "emptied" || !this.keeperOf(one).isEmpty))
      .map(({ wallet }) => wallet);
  }

  async refresh(network: string): Promise<void> {
    const reserve = this.deps.ledger.reserves.open();
    if (reserve?.token.network === network) await this.read([this.keeperOf(reserve)]);
  }

  drawable(token: Token, payer: Address): Drawable | undefined {
    return this.#drawingOf(token, payer)?.drawable;
  }

  async draw(token: Token, payer: Address): Promise<Refusal | undefined> {
    return this.#drawingOf(token, payer)?.draw();
  }

  /** Resolves once it is on disk. The money follows, after a restart too. It needs no key, and no pause stops it. */
  async sendHome(reserve: Reserve): Promise<void> {
    const { ledger } = this.deps;
    if (reserve.home === null)
      throw new UserError("This reserve has no home address. Open its phrase in a wallet app on another device.");
    if (reserve.state !== "going_home") ledger.noteReserve({ type: "going_home", address: reserve.address });
    await ledger.durable();
    this.keeperOf(reserve).tryAgain();
    await this.read([this.keeperOf(reserve)]);
  }

  #drawingOf({ network, address }: Token, payer: Address): Drawing | undefined {
    const reserve = this.deps.ledger.reserves.open();
    if (reserve?.wallet !== payer || reserve.token.network !== network || reserve.token.address !== address)
      return undefined;
    const drawing = this.#drawings.get(reserve.address) ?? new Drawing(this.deps, this.keeperOf(reserve));
    this.#drawings.set(reserve.address, drawing);
    return drawing;
  }

  /** The owner began to take its money out, no longer ago than this. */
  #isMoving({ reserve, open }: Keeper, withinMs: number): boolean {
    const starts = open.flatMap(({ kind, createdAt }) => (kind === "draw" ? [] : createdAt));
    if (reserve?.state === "going_home") starts.push(reserve.changedAt);
    return starts.some((at) => Math.abs(this.deps.clock.now() - at) < withinMs);
  }

  #isDue(keeper: Keeper): boolean {
    const { clock, chain, enabledNetworks } = this.deps;
    const { reserve, reading, open, waiting, token } = keeper;
    const age = clock.monotonic() - keeper.readAt;
    if (keeper.mustGoHome) return true;
    if (keeper.problem && !this.#isMoving(keeper, EMPTYING_URGENT_MS)) return age >= POLL_IDLE_MS;
    if (keeper.isOver) return true;
    // A network that the owner has turned off is not asked about a reserve that is over.
    if (reserve?.state === "emptied" && open.length === 0 && !enabledNetworks().includes(token.network)) return false;
    const isDrawing = waiting.length > 0 && clock.monotonic() < keeper.drawsUntil;
    if (!reading || isDrawing || open.length > waiting.length || this.#isMoving(keeper, EMPTYING_URGENT_MS))
      return true;
    if (open.length > 0 || reserve?.state === "going_home") return age >= POLL_IDLE_MS;
    // The wallet's watcher reads the reserve's balance anyway, so an idle reserve costs hardly a request.
    const view = reserve && reserve.state !== "emptied" ? chain.view(token.network, reserve.wallet) : null;
    const [seconds, balance] = [view?.head?.timestamp ?? 0, view?.balances.get(token.address)?.reserveBalance];
    const differs = (balance ?? reading.balance) !== reading.balance || dayOf(seconds) > dayOf(reading.seconds);
    return (differs && seconds >= reading.seconds) || age >= RESERVE_IDLE_MS;
  }
}
