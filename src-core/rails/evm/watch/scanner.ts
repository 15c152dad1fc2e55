import { hasExpired, hasLapsed } from "../../../payment/lapse.ts";
import type { ReservedPayment } from "../../../payment/payment.ts";
import type { Clock } from "../../../system/clock.ts";
import { DEEP_REORG_SECONDS, LIVE_SECONDS, NONCES_PER_PASS } from "../../../system/limits.ts";
import { describeFailure } from "../../failover.ts";
import { RpcError } from "../../rpc-error.ts";
import { checkBalances, type Newest, wasAway, withStrays } from "./balance-check.ts";
import type { Block, ChainState, EvmTokenBalance } from "./chain-reader.ts";
import { type Balances, type Cursor, hasChanged, reserveFall, unknownAt } from "./cursor.ts";
import { type Evidence, isTransferOf, NO_EVIDENCE } from "./evidence.ts";
import { findUndone } from "./find-undone.ts";
import { LogSearch } from "./log-search.ts";
import { FOREVER, type Pass } from "./pass.ts";
import type { NonceCheck, Scan } from "./scan.ts";

export interface Latest extends Newest {
  balances: EvmTokenBalance[];
  /** Nothing had happened, so only the contracts' state was read. */
  isQuiet: boolean;
  /** Something is under way that the next pass will take further. */
  isBusy: boolean;
  /** Why the newest logs could not be read. The rest of a pass does without them. */
  logsProblem: string | null;
}

function withoutThoseIn(found: { payment: ReservedPayment }[]): (payment: ReservedPayment) => boolean {
  const ids = new Set(found.map(({ payment }) => payment.id));
  return ({ id }) => !ids.has(id);
}

/** With no answer about its nonce, an expired payment may have been made as well. */
function mayBeSpent({ payment, used }: NonceCheck, head: Block): boolean {
  return used ?? hasExpired(payment.reservation, head.timestamp);
}

function balancesOf(
  { tokens, head, reserve }: Pass,
  { balances, reserveTotal }: ChainState,
  checks: NonceCheck[],
): Balances {
  const amounts = tokens.flatMap(({ address }, index) => {
    const balance = balances[index]?.balance;
    return balance == null ? [] : [[address, String(balance)]];
  });
  const spent = checks.filter((check) => mayBeSpent(check, head)).map(({ payment }) => payment.id);
  const ofWallet = { block: head, amounts: Object.fromEntries(amounts), spent };
  if (!reserve || reserveTotal === undefined) return ofWallet;
  const balance = balances.find((one) => one.reserveBalance !== undefined)?.reserveBalance?.toString();
  return {
    ...ofWallet,
    reserve: { address: reserve.address, token: reserve.token.address, total: String(reserveTotal), balance },
  };
}

/** Only a fall is urgent. A rise, or a token's first balance, can wait for the next idle pass. */
function isUrgent({ checked, pending }: Cursor): boolean {
  if (!pending) return false;
  const fell = Object.entries(pending.amounts).some(
    ([token, now]) => BigInt(now) < BigInt(checked.amounts[token] ?? 0) + reserveFall(checked, pending, token),
  );
  return fell || wasAway(checked, pending);
}

/**
 * Gathers what the chain says of one wallet's payments on one network. Each pass asks the contracts for the balances and
 * the open payments' nonces, and reads blocks and logs only if those show that something has happened.
 */
export class Scanner {
  readonly search: LogSearch;
  readonly #clock: Clock;
  /** How far below the head the deep block was last time, which is the best guess for the next. */
  #depthInBlocks = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.search = new LogSearch(clock);
  }

  async latest(pass: Pass, stored: Cursor | undefined): Promise<Latest> {
    const { reader, head, payer, tokens, network } = pass;
    if (stored && head.number < stored.deep.number && head.timestamp <= stored.deep.timestamp)
      throw new RpcError("unreachable", "is behind blocks that were already read");
    const lost = this.search.lost;
    const expired = pass.held(pass.transfer, head.timestamp);
    const oldest = expired.length < NONCES_PER_PASS ? pass.held(pass.transfer, FOREVER, NONCES_PER_PASS) : expired;
    const asked = [...oldest, ...pass.held("permit2"), ...lost.filter(({ state }) => state === "settled")];
    const state = await reader.state(asked, head.number, { payer, tokens, reserve: pass.reserve });
    const deepTime = head.timestamp - network.depthSeconds;
    if (state.timestamp < deepTime) throw new RpcError("unreachable", "answers from old blocks");
    const checks = asked.map((payment, index) => ({ payment, used: state.used[index] ?? null }));
    const current = balancesOf(pass, state, checks);

    let last = stored ? await this.#withBalances(pass, stored) : undefined;
    const isMoving =
      last !== undefined &&
      (hasChanged(last.pending ?? last.checked, current) ||
        (last.pending?.block.number ?? -1) > last.deep.number ||
        this.#inDoubt(pass, last.deep.number).length > 0);
    const mayLapse = checks.some(({ payment, used }) => hasLapsed(payment.reservation, used, deepTime));
    const isWaiting = mayLapse || lost.length > 0 || this.search.isDue;
    const isQuiet = last !== undefined && !isMoving && !isWaiting && !last.pending && !wasAway(last.checked, current);
    const deep = last && isQuiet ? last.deep : await this.#deep(pass);
    last ??= { deep, tip: head, watchedFrom: head.number, checked: current, strays: [] };

    const isReorganised = !isQuiet && (await pass.blocks.isReplaced(last.deep));
    if (isReorganised) last = await this.#beforeReorganisation(pass, last, deep);
    let [evidence, logsProblem]: [Evidence, string | null] = [NO_EVIDENCE, null];
    const inDoubt = isQuiet ? [] : this.#inDoubt(pass, last.deep.number, isReorganised ? FOREVER : head.number);
    const holdingRest = pass.holdingRest(deep.number);
    if (isMoving || isReorganised) {
      // Older blocks are read only for a payment or a fall that these do not explain.
      const reach = Math.ceil(((head.number - deep.number) * LIVE_SECONDS) / network.depthSeconds);
      const live = Math.max(Math.min(last.deep.number, deep.number) + 1, deep.number - reach);
      const from = (isReorganised ? inDoubt : []).reduce(
        (min, { finding }) => Math.min(min, finding?.block ?? min),
        live,
      );
      try {
        evidence = await pass.readAll([from, head.number]);
      } catch (error) {
        logsProblem = describeFailure(reader, error);
      }
    }

    const isUnpaid = withoutThoseIn(evidence.paid);
    const isUnlogged = withoutThoseIn([...evidence.paid, ...evidence.voided]);
    const undone = await findUndone(pass, inDoubt.filter(isUnpaid), last.tip);
    const due = [...checks, ...undone].filter(({ payment }) => isUnlogged(payment));
    const unconfirmed = holdingRest.filter(isUnpaid);
    const spent = due.filter((check) => mayBeSpent(check, head)).map(({ payment }) => payment);
    const hasTransfer = (payment: ReservedPayment): boolean =>
      payment.offer.transfer === "permit2" && evidence.unexplained.some((transfer) => isTransferOf(payment, transfer));
    this.search.seek([...spent.filter((payment) => !hasTransfer(payment)), ...unconfirmed]);

    const tip = head.number < last.tip.number && !isReorganised ? last.tip : head;
    const cursor = withStrays({ ...last, deep, tip, ...this.#balances(last, current, isMoving) }, evidence);
    const latest = {
      checkedAt: state.timestamp,
      undone: undone.map(({ payment }) => payment),
      due,
      lost: due.filter(({ payment }) => lost.some(({ id }) => id === payment.id)),
    };
    // One that was counted as spent without a transfer may still come upon it.
    const counted = isQuiet
      ? []
      : pass.settled(last.checked.block.number + 1).filter(({ finding }) => !finding?.txHash);
    const used = [...new Map([...spent, ...unconfirmed, ...counted].map((one) => [one.id, one])).values()].filter(
      ({ offer }) => offer.transfer === "permit2",
    );
    const isBusy = mayLapse || isUrgent(cursor) || inDoubt.length + evidence.paid.length > 0 || this.search.isDue;
    const scan = { payer, tokens, cursor, evidence, used, latest };
    return { scan, current, balances: state.balances, isQuiet, isBusy, logsProblem };
  }

  /** Reads older blocks: first for open payments, and then for the balance. */
  async *backlog(pass: Pass, latest: Latest, inVain: () => void): AsyncGenerator<Scan> {
    if (latest.isQuiet) return;
    let { cursor } = latest.scan;
    for await (const evidence of this.search.read(pass, cursor.deep, inVain)) {
      cursor = withStrays(cursor, evidence);
      yield { ...latest.scan, cursor, evidence, latest: undefined };
    }
    yield* checkBalances(pass, latest, cursor, this.search.unsearched.length > 0, this.#clock);
  }

  async #deep({ blocks, head, network }: Pass): Promise<Block> {
    await blocks.block(Math.max(0, head.number - this.#depthInBlocks));
    const deep = await blocks.deep(network.depthSeconds);
    this.#depthInBlocks = head.number - deep.number;
    return deep;
  }

  /** Settlements that a reorganisation could still undo. What the owner counted as spent was never seen in a block. */
  #inDoubt(pass: Pass, afterBlock: number, toBlock = pass.head.number): ReservedPayment[] {
    return pass.settled(afterBlock + 1, toBlock).filter(({ finding }) => finding?.kind !== "counted");
  }

  /** A reading becomes the checked one at once if nothing has happened, and otherwise waits to be compared. */
  #balances({ checked, pending }: Cursor, current: Balances, isMoving: boolean): Pick<Cursor, "checked" | "pending"> {
    if (pending || current.block.number <= checked.block.number) return { checked, pending };
    if (hasChanged(checked, current) || wasAway(checked, current)) return { checked, pending: current };
    return { checked: isMoving ? checked : current };
  }

  /** A cursor with no balance gets it from an endpoint that has old state. */
  async #withBalances(pass: Pass, cursor: Cursor): Promise<Cursor> {
    const { block, amounts } = cursor.checked;
    if (cursor.pending || Object.keys(amounts).length > 0 || block.number >= pass.head.number) return cursor;
    const then = await pass.reader.state([], block.number, pass);
    return then.timestamp === block.timestamp
      ? { ...cursor, checked: { ...balancesOf(pass, then, []), block } }
      : cursor;
  }

  /** A reorganisation went deeper than the catalog expects, so nothing that was read since well before it is relied on. */
  async #beforeReorganisation({ blocks, head }: Pass, last: Cursor, deep: Block): Promise<Cursor> {
    const number = await blocks.at(Math.min(last.deep.timestamp, deep.timestamp) - DEEP_REORG_SECONDS);
    const before = (await blocks.block(number)) ?? (await blocks.block(number + 1)) ?? deep;
    const watchedFrom = Math.min(last.watchedFrom, head.number);
    return { deep: before, tip: last.tip, watchedFrom, checked: unknownAt(before), strays: [], unread: last.unread };
  }
}
