import { least } from "../money/budget.ts";
import { formatToken } from "../money/usd.ts";
import {
  allowanceOf,
  DAY_SECONDS,
  dayOf,
  drawsOn,
  nonceOf,
  type Reserve,
  type TransferTerms,
} from "../payment/reserve.ts";
import type { Refusal } from "../policy/refusal.ts";
import type { Drawable } from "../purchase/call.ts";
import type { ReserveReading } from "../rails/reserve-rail.ts";
import { DRAW_MARGIN_SECONDS, DRAW_WAIT_MS, RELAYER_RETRY_MS, RESERVE_POLL_MS, SECOND } from "../system/limits.ts";
import type { ReserveDeps } from "./deps.ts";
import type { Keeper } from "./keeper.ts";

/** Days are the chain's, so no clock on this machine can bring a draw forward or hold one back. */
export function isTakenToday({ used, seconds }: ReserveReading): boolean {
  return used.has(nonceOf("draw", dayOf(seconds)));
}

/** The largest that the balance covers. */
export function todaysDraw(reserve: Reserve, reading: ReserveReading): TransferTerms | undefined {
  if (isTakenToday(reading)) return undefined;
  return drawsOn(reserve, dayOf(reading.seconds)).find(({ amountAtomic }) => BigInt(amountAtomic) <= reading.balance);
}

/** What the last reading allows, and the words for a refusal if that is too little. */
function drawableAt(reserve: Reserve, reading: ReserveReading, now: number): Drawable {
  const [today, draw] = [dayOf(reading.seconds), todaysDraw(reserve, reading)];
  const retryAt = now + ((today + 1) * DAY_SECONDS - reading.seconds) * SECOND;
  if (draw) {
    const amountAtomic = BigInt(draw.amountAtomic);
    return { amountAtomic, why: `The reserve can add only ${formatToken(amountAtomic, reserve.token)} today.` };
  }
  const none = { amountAtomic: 0n };
  if (today + 1 >= reserve.firstDay + reserve.days)
    return { ...none, why: "The reserve's draws have run out, until the owner renews them." };
  if (reading.balance < BigInt(reserve.sizesAtomic.at(-1) as string))
    return { ...none, why: "The reserve is empty, until the owner adds to it." };
  return { ...none, retryAt, why: "Today's allowance has been drawn from the reserve. The next comes at 00:00 UTC." };
}

/** Takes the day's draw for the payments that wait, however many they are. */
export class Drawing {
  readonly #deps: ReserveDeps;
  readonly #keeper: Keeper;
  #underWay: { drawable: Drawable; done: Promise<Refusal | undefined> } | undefined;

  constructor(deps: ReserveDeps, keeper: Keeper) {
    this.#deps = deps;
    this.#keeper = keeper;
  }

  /** A draw that is under way counts until the wallet's balance shows it. */
  get drawable(): Drawable {
    const [reserve, { reading }] = [this.#keeper.reserve as Reserve, this.#keeper];
    if (this.#underWay) return this.#underWay.drawable;
    if (!reading) return { amountAtomic: 0n, why: "The reserve cannot be read now." };
    if (!this.#deps.hasRelayer(reserve.token.network))
      return { amountAtomic: 0n, why: "Nothing can be drawn from the reserve until the owner picks a relayer." };
    const { token, wallet } = reserve;
    const drawable = drawableAt(reserve, reading, this.#deps.clock.now());
    // The wallet may have been read just before a draw landed, and the reserve just after.
    const before = this.#deps.chain.view(token.network, wallet)?.balances.get(token.address)?.reserveBalance ?? 0n;
    return isTakenToday(reading) && before > reading.balance
      ? { ...drawable, amountAtomic: least([before - reading.balance, allowanceOf(reserve)]) }
      : drawable;
  }

  /** Resolves once the balances have changed, so that the payment can be judged again, or else with why they have not. */
  draw(): Promise<Refusal | undefined> {
    this.#underWay ??= {
      drawable: this.drawable,
      done: this.#draw().finally(() => {
        this.#underWay = undefined;
      }),
    };
    return this.#underWay.done;
  }

  async #draw(): Promise<Refusal | undefined> {
    const [{ clock }, keeper] = [this.#deps, this.#keeper];
    const asked = new Set(keeper.waiting.flatMap(({ kind, nonce }) => (kind === "draw" ? nonce : [])));
    const giveUpAt = clock.monotonic() + DRAW_WAIT_MS;
    keeper.tryAgain();
    for (await keeper.step(); clock.monotonic() < giveUpAt; await keeper.step()) {
      const [reserve, { reading, problem, relayProblem }] = [keeper.reserve as Reserve, keeper];
      if (problem || !reading) return this.#fail(problem);
      const draw = reserve.state === "open" ? todaysDraw(reserve, reading) : undefined;
      // Yesterday's may have landed in its last second. Today's is then left for a payment that needs it.
      const hasLanded = [...asked].some((nonce) => this.#isUsed(nonce, reading));
      if (!draw || hasLanded) {
        if (await this.#walletShows(reserve, reading)) return undefined;
      } else if (asked.has(draw.nonce) && relayProblem) return this.#fail(relayProblem);
      else if (draw.validBefore - reading.seconds > DRAW_MARGIN_SECONDS) {
        const stored = keeper.open.find(({ nonce }) => nonce === draw.nonce);
        if (stored?.amountAtomic !== draw.amountAtomic) keeper.note(draw, reading);
        const isNew = keeper.drawsUntil !== giveUpAt;
        asked.add(draw.nonce);
        keeper.drawsUntil = giveUpAt;
        if (isNew) continue;
      }
      await new Promise<void>((resolve) => clock.after(RESERVE_POLL_MS, resolve));
    }
    keeper.relayProblem ??= "The chain has not shown the draw that a relayer was given.";
    return this.#fail(keeper.relayProblem);
  }

  #isUsed(nonce: string, { used }: ReserveReading): boolean {
    return used.has(nonce) || this.#deps.ledger.reserves.transfer(this.#keeper.address, nonce)?.state === "settled";
  }

  /** The wallet may be read from an endpoint that is a block behind. A balance that cannot be read blocks no payment. */
  async #walletShows({ token, wallet }: Reserve, { seconds }: ReserveReading): Promise<boolean> {
    const { chain } = this.#deps;
    await chain.refresh(token.network, wallet);
    const view = chain.view(token.network, wallet);
    return Boolean(view?.problem) || (view?.head?.timestamp ?? 0) >= seconds;
  }

  #fail(cause: string | null): Refusal {
    this.#keeper.drawsUntil = -Infinity;
    return {
      code: "reserve_unavailable",
      message: `The wallet cannot cover this, and today's allowance could not be drawn from the reserve. ${cause} Nothing was paid. Try again in a minute, or tell the owner.`,
      retryAt: this.#deps.clock.now() + RELAYER_RETRY_MS,
    };
  }
}
